import { RpcTarget } from "cloudflare:workers";
import { Refusal } from "../../base/errors.ts";
import { renderCheckpoint } from "../../compaction/checkpoint.ts";
import { isoTime } from "../../tenants/store.ts";
import { Branch, isArchived } from "../archive.ts";
import { findCheckpoint, loadCheckpoint } from "../checkpoints.ts";
import { type Pin, pinsOf, setPins } from "../pins.ts";
import type { Workings } from "../settle.ts";
import { type Latest, latestOf } from "../turns.ts";
import { fold, noArchive, recap } from "./commands.ts";
import { describeCheckpoint, factsOf } from "./facts.ts";
import { type FoldedPage, foldedItems, type ItemPage, laterItems, openingItems, type ShownOpening } from "./items.ts";
import type { CheckpointInfo, CheckpointText, Revealed, ShownPin, ThreadFacts, Trace } from "./shapes.ts";
import { trace } from "./trace.ts";

/** Pins are in every checkpoint, beyond its budgets. */
const PINNED_CHARACTERS = 16_000;

function shown({ id, at, text }: Pin): ShownPin {
  return { id, created_at: isoTime(at), text };
}

/** The admin API's handle on one thread. It audits nothing: whoever calls it does, before any text leaves. */
export class Operator extends RpcTarget {
  readonly #held: Workings;

  constructor(held: Workings) {
    super();
    this.#held = held;
  }

  facts(): Promise<ThreadFacts> {
    return factsOf(this.#held.store);
  }

  async checkpoint(id: string): Promise<Omit<Revealed, "items" | "incomplete" | "next_cursor">> {
    const { store } = this.#held;
    const stored = findCheckpoint(store, id);
    if (!stored) throw new Refusal(404, "unknown_checkpoint", "This thread has no checkpoint with this id.");
    const loaded = loadCheckpoint(store, id);
    const checkpoint = await describeCheckpoint(store, stored);
    return { checkpoint, summary: loaded.summary, ledger: loaded.facts, text: renderCheckpoint(loaded) };
  }

  folded(id: string, from: number, limit: number): FoldedPage {
    return foldedItems(this.#held.store, id, from, limit);
  }

  latest(): Latest {
    const latest = latestOf(this.#held.store);
    if (!latest?.tip.end || !isArchived(this.#held.store, latest.tip)) throw noArchive();
    return latest;
  }

  opening({ dialect, tip }: Latest): ShownOpening {
    return openingItems(new Branch(this.#held.store, dialect, tip));
  }

  rest({ dialect, tip }: Latest, from: number): ItemPage {
    return laterItems(this.#held.store, new Branch(this.#held.store, dialect, tip), from);
  }

  trace(phrase: string): Trace {
    // With nothing archived, "it never entered the thread" would be a guess.
    this.latest();
    return trace(this.#held.store, phrase);
  }

  async fold(kind: "now" | "rebuild", focus?: string): Promise<CheckpointInfo> {
    return describeCheckpoint(this.#held.store, await fold(this.#held, kind, focus));
  }

  recap(focus?: string): Promise<CheckpointText> {
    return recap(this.#held, focus);
  }

  pins(): ShownPin[] {
    return pinsOf(this.#held.store).map(shown);
  }

  addPin(pin: Pin): ShownPin {
    // A thread that keeps no text keeps no pin.
    this.latest();
    const pins = [...pinsOf(this.#held.store), pin];
    if (pins.reduce((length, { text }) => length + text.length, 0) > PINNED_CHARACTERS) {
      throw new Refusal(
        409,
        "too_many_pins",
        `A thread's pins hold at most ${PINNED_CHARACTERS} characters. Remove one.`,
      );
    }
    setPins(this.#held.store, pins);
    return shown(pin);
  }

  removePin(id: string): void {
    const pins = pinsOf(this.#held.store);
    const others = pins.filter((pin) => pin.id !== id);
    if (others.length === pins.length) throw new Refusal(404, "unknown_pin", "This thread has no pin with this id.");
    setPins(this.#held.store, others);
  }
}
