import { type Checkpoint, isLedgerOnly } from "../checkpoint/checkpoint.ts";
import { compact, type Material, type Services } from "../checkpoint/compact.ts";
import { fits, weigh } from "./cut.ts";
import type { Final, Host, Job } from "./machine.ts";
import type { Outline } from "./outline.ts";
import type { CheckpointFacts, State } from "./state.ts";

export type MadeCheckpoint = CheckpointFacts & { checkpoint: Checkpoint };

interface Setup extends Pick<Material, "source" | "policy" | "pins"> {
  services: Services;
  newId(): string;
  tokensOf(checkpoint: Checkpoint): number;
}

/** Keeps one history's checkpoints in memory: for a request whose text may not be stored, and for replay. */
export class MemoryHost implements Host<MadeCheckpoint, Final<MadeCheckpoint>> {
  #state: State<MadeCheckpoint>;
  readonly #setup: Setup;

  constructor(state: State<MadeCheckpoint>, setup: Setup) {
    this.#state = state;
    this.#setup = setup;
  }

  state(): State<MadeCheckpoint> {
    return this.#state;
  }

  /** Goes on to the history's next request. */
  advance(outline: Outline): void {
    const { active, prepared: ready } = this.#state;
    const prepared = ready && fits(outline, ready) ? ready : undefined;
    this.#state = { ...this.#state, outline, prepared, size: weigh(outline, active).tokens, sent: true, seen: true };
  }

  /** No job is ever under way here, so there is none to join. */
  async wait(job?: Job, fallback = false): Promise<boolean> {
    if (!job) return false;
    const { services, newId, tokensOf, ...material } = this.#setup;
    const base = [this.#state.prepared, this.#state.active].find((made) => made?.id === job.base)?.checkpoint;
    const { checkpoint } = await compact(job, { ...material, id: newId(), base }, services, fallback);
    if (!checkpoint) return true;
    const facts = { id: checkpoint.id, tokens: tokensOf(checkpoint), ledgerOnly: isLedgerOnly(checkpoint) };
    this.#state = {
      ...this.#state,
      prepared: { ...job.span, ...facts, eager: job.eager, prompted: false, checkpoint },
    };
    return true;
  }

  fallback(job: Job): Promise<boolean> {
    return this.wait(job, true);
  }

  finish(decision: Final<MadeCheckpoint>): Final<MadeCheckpoint> {
    if (decision.type === "swap") {
      const active = decision.checkpoint;
      this.#state = { ...this.#state, active, prepared: undefined, size: weigh(this.#state.outline, active).tokens };
    }
    return decision;
  }
}
