// The one state machine: from a history's state and what has happened, what to do. Whoever calls it does the doing.

import { type Span, spanOf } from "../checkpoint/draft.ts";
import { type Cut, cutAt, weigh } from "./cut.ts";
import type { Limits } from "./limits.ts";
import { cutLeaving, forcedCut, nextCut, overflowCut } from "./next-cut.ts";
import { SYSTEM, sum, USER } from "./outline.ts";
import { isNearlyFull, limitsIn, mostFor, overflowLimits } from "./room.ts";
import { type CheckpointFacts, isHeavy, isOverCeiling, type State } from "./state.ts";

/** A checkpoint answers a client's request for one while less than this share of the context has come since. */
const LITTLE = 0.35;
const FIRST_BACK_OFF_MS = 30_000;
export const MAX_BACK_OFF_MS = 15 * 60_000;

export type MachineEvent =
  /** A request has come, or is only being counted. The upstream has refused it, or replied. The thread has gone quiet. */
  | { type: "request" | "count" | "binding" | "reply" | "quiet" }
  /** The upstream found the request too large. That is only a `guess` where it gave no reason. */
  | { type: "overflow"; guess: boolean }
  /** The client asks for compaction, or an operator gives a command. */
  | { type: "ask" | "compact" | "rebuild" | "recap"; focus?: string };

/** A checkpoint that is to be made. Threads store these: a change needs a migration. */
export interface Job {
  span: Span;
  limits: Limits;
  /** Its ledger gives up some of its budget to keep the checkpoint within this many tokens. */
  most?: number;
  /** The id of the checkpoint of the same history that it continues. */
  base?: string;
  /** Estimated tokens of the upstream request without it. */
  before: number;
  /** A webhook may put it off, and the request may go on without it. */
  canVeto: boolean;
  eager: boolean;
  /** Start again from the archive, with no earlier summary or ledger. */
  rebuild: boolean;
  instructions?: string;
  focus?: string;
}

export type Final<Checkpoint = CheckpointFacts> =
  /** With the active checkpoint, if any. `rebind` takes all thinking so far out, from now on. */
  | { type: "forward"; rebind: boolean }
  /** Forward, and have the reply make the client compact. */
  | { type: "prompt"; rebind: boolean; from?: Checkpoint }
  | { type: "swap"; checkpoint: Checkpoint; prompt: boolean }
  /** Give the client a summary item. */
  | { type: "answer"; checkpoint?: Checkpoint }
  /** Start the job, for which nothing waits. */
  | { type: "prepare"; job: Job };

export type Decision<Checkpoint = CheckpointFacts> =
  | Final<Checkpoint>
  /** Start the job, or with none join the one under way, and then decide again. */
  | { type: "wait"; job?: Job }
  /** Make the checkpoint at once, from the ledger alone, and then decide again. */
  | { type: "fallback"; job: Job };

/** How far a request has got: a job under way may be enough, then it makes one attempt of its own, then falls back. */
export type Progress = "arrived" | "joined" | "failed" | "done";

const FORWARD: Final<never> = { type: "forward", rebind: false };

/** How long a history is left alone after a job for it has failed or was vetoed. `retryAfter` is in seconds. */
export function backOffMs(earlierAttempts: number, retryAfter = 0): number {
  return Math.min(Math.max(retryAfter * 1000, FIRST_BACK_OFF_MS * 2 ** earlierAttempts), MAX_BACK_OFF_MS);
}

/** Whether the prepared checkpoint, if any, leaves at most half of the request. */
function halves({ outline, active, prepared }: State): boolean {
  return !!prepared && weigh(outline, prepared).tokens <= weigh(outline, active).tokens / 2;
}

/** So much has come since the prepared checkpoint that a second swap would soon follow, and a later one can be had. */
function isOutgrown(state: State): boolean {
  const { outline, limits, prepared } = state;
  if (!prepared || prepared.eager || sum(outline.tokens, prepared.end) <= LITTLE * limits.trigger) return false;
  return !halves(state) && !!nextCut(state) && !isResting(state);
}

function isResting({ job }: State): boolean {
  return !!job?.backedOff && job.state !== "refused";
}

/** A history that was refused folded too is left alone, unless it is too large, has gone on, and can be halved again. */
function backsOff(state: State, guess: boolean): boolean {
  const { outline, job, active, prepared } = state;
  if (job?.state !== "refused" || !job.backedOff) return false;
  return guess || job.end === outline.tokens.length || !cutLeaving(state, prepared ?? active, 0.5);
}

/** What the history's size calls for. */
function urgency(state: State): "none" | "prepare" | "swap" | "wait" {
  const { outline, limits, size, prepared } = state;
  const over = isOverCeiling(state);
  const due = over || size >= limits.trigger;
  // An outgrown checkpoint is still better than a wait, and costs nothing where there is no cache to break.
  if (prepared && (over || state.cold || !state.seen || !isOutgrown(state))) {
    const staysOver = weigh(outline, prepared).tokens >= limits.ceiling || isHeavy(outline, prepared);
    if (over && staysOver && nextCut(state)) return "wait";
    const startsUserTurn = (outline.flags.subarray(0, -1).findLast((flags) => !(flags & SYSTEM)) ?? 0) & USER;
    const goodMoment = isNearlyFull(state) && (state.cold || startsUserTurn);
    return due || goodMoment || prepared.eager ? "swap" : "none";
  }
  if ((!due && !isNearlyFull(state)) || !nextCut(state)) return "none";
  return over || (due && !state.seen) ? "wait" : "prepare";
}

/** A client that was handed a compaction and goes on without it is not handed another on every turn. */
function isClientsTurn(state: State): boolean {
  if ((state.size < state.limits.trigger && state.prompt !== "also") || !nextCut(state)) return false;
  return state.job?.state !== "handed" || state.job.end === state.outline.tokens.length;
}

function answersAsk({ outline, limits, instructions, active, prepared }: State, focus?: string): boolean {
  const checkpoint = prepared ?? active;
  if (!checkpoint || focus || instructions) return false;
  if (checkpoint.prompted && weigh(outline, checkpoint).tokens < limits.trigger) return true;
  // The active checkpoint is left out, since another fold would not free it.
  const context = Math.min(limits.trigger, weigh(outline, active).tokens - (active?.tokens ?? 0));
  return !checkpoint.ledgerOnly && sum(outline.tokens, checkpoint.end) <= LITTLE * context;
}

/** Where the event wants a checkpoint that there is not yet. */
function wantedCut(state: State, event: MachineEvent): Cut | undefined {
  const { outline, active, prepared } = state;
  const newest = prepared ?? active;
  switch (event.type) {
    case "request":
      if (state.holder === "gateway") return urgency(state) === "wait" ? nextCut(state) : undefined;
      return state.takesItem && isClientsTurn(state) ? forcedCut(state) : undefined;
    case "overflow":
      if (state.holder === "client") return undefined;
      // The checkpoint that was refused too would be refused again.
      if (!event.guess && state.job?.state === "refused") return overflowCut(state, newest);
      return halves(state) ? undefined : overflowCut(state, active);
    case "ask": {
      const cut = answersAsk(state, event.focus) ? undefined : forcedCut(state, active);
      // A prepared checkpoint that will not do is made again where it is, and its tail stays.
      return cut && prepared && cut.at < prepared.at ? cutAt(outline, prepared.at) : cut;
    }
    case "reply":
      return ["prepare", "wait"].includes(urgency(state)) && !isResting(state) ? nextCut(state) : undefined;
    case "quiet":
      return prepared && !isOutgrown(state) ? undefined : nextCut(state);
    case "compact":
      return forcedCut(state, newest);
    case "recap":
      return forcedCut(state, newest, 0);
    case "rebuild":
      return newest || outline.start > outline.head ? cutAt(outline, newest?.at ?? outline.start) : forcedCut(state);
    default:
      return undefined;
  }
}

function jobFor(state: State, event: MachineEvent, cut: Cut): Job {
  const { outline, limits, instructions, active, prepared } = state;
  const bySize = event.type === "request" || event.type === "reply";
  const own = event.type === "overflow" ? overflowLimits(state) : limitsIn(state);
  const roomy = limits.roomy && limitsIn({ ...state, limits: limits.roomy });
  const tight = roomy && (own.ledger < roomy.ledger || own.summary < roomy.summary);
  return {
    span: { ...spanOf(outline, cut), ...(tight && { tight }) },
    limits: { ...own, roomy: tight ? roomy : undefined },
    most: bySize && limits.set?.ledger === undefined ? mostFor(state, cut) : undefined,
    base: (prepared && prepared.at < cut.at ? prepared : active)?.id,
    before: weigh(outline, active).tokens,
    canVeto: event.type === "quiet" || (bySize && !isOverCeiling(state)),
    eager: ["quiet", "compact", "rebuild"].includes(event.type),
    rebuild: event.type === "rebuild",
    instructions,
    focus: "focus" in event ? event.focus : undefined,
  };
}

/** The next step towards a checkpoint that a request needs. Undefined when it goes on without. */
function obtain(
  { job: status }: State,
  event: MachineEvent,
  job: Job,
  progress: Progress,
): Decision<never> | undefined {
  if (progress === "arrived" || progress === "joined") {
    if (status?.state === "pending") return { type: "wait" };
    const rests =
      event.type !== "ask" &&
      status?.backedOff &&
      (status.state === "failed" || (status.state === "vetoed" && job.canVeto));
    if (!rests) return { type: "wait", job };
  }
  return job.canVeto ? undefined : { type: "fallback", job };
}

/** How a request goes upstream. A `pressed` one has waited or was refused, and takes any checkpoint that is ready. */
function proceed<Checkpoint extends CheckpointFacts>(state: State<Checkpoint>, pressed: boolean): Final<Checkpoint> {
  const { active, prepared } = state;
  if (state.holder === "client" && !prepared) {
    return state.prompt && !state.takesItem && isClientsTurn(state) ? { type: "prompt", rebind: false } : FORWARD;
  }
  const swaps = pressed || urgency(state) === "swap";
  const from = swaps ? prepared : state.prompt === "also" ? (prepared ?? active) : undefined;
  const prompt = state.holder === "gateway" && !!state.prompt && !!from && !from.prompted;
  // A client that is about to compact would break the prompt cache a second time. An eager checkpoint is due now.
  const deferred = prompt && state.prompt === "instead" && !from?.eager && !pressed && !isOverCeiling(state);
  if (swaps && prepared && !deferred) return { type: "swap", checkpoint: prepared, prompt };
  const rebind = !!state.staleThinking && !state.sent;
  return prompt ? { type: "prompt", rebind, from } : { type: "forward", rebind };
}

export function decide<Checkpoint extends CheckpointFacts>(
  state: State<Checkpoint>,
  event: MachineEvent,
  progress: Progress = "arrived",
): Decision<Checkpoint> {
  if (event.type === "overflow" && progress === "arrived" && backsOff(state, event.guess)) return FORWARD;
  const cut = progress === "done" ? undefined : wantedCut(state, event);
  const job = cut && jobFor(state, event, cut);
  switch (event.type) {
    case "request":
    case "overflow":
    case "ask": {
      const step = job && obtain(state, event, job, progress);
      if (step) return step;
      if (event.type === "ask") return { type: "answer", checkpoint: state.prepared ?? state.active };
      return proceed(state, event.type === "overflow" || progress !== "arrived");
    }
    case "binding":
      return { type: "forward", rebind: true };
    case "compact":
      // A checkpoint that is only prepared waits for the trigger, so it is made again as one that does not.
      if (!job && state.prepared) return decide(state, { ...event, type: "rebuild" });
  }
  return job && (event.type === "recap" || state.job?.state !== "pending") ? { type: "prepare", job } : FORWARD;
}

/** Where a history's checkpoints are made and kept. */
export interface Host<Checkpoint extends CheckpointFacts, Result> {
  state(): State<Checkpoint>;
  /** Starts the job, or joins the one under way. False when that did not end in time. */
  wait(job?: Job): Promise<boolean>;
  fallback(job: Job): Promise<unknown>;
  /** Carries out the decision, before anything else can change the state. */
  finish(decision: Final<Checkpoint>, state: State<Checkpoint>): Result;
}

/** Takes an event through any waiting, to its final decision. */
export async function run<Checkpoint extends CheckpointFacts, Result>(
  host: Host<Checkpoint, Result>,
  event: MachineEvent,
): Promise<Result> {
  let progress: Progress = "arrived";
  for (let state = host.state(); ; ) {
    const decision: Decision<Checkpoint> = decide(state, event, progress);
    if (decision.type !== "wait" && decision.type !== "fallback") return host.finish(decision, state);
    const before = state.prepared?.id;
    const ended: unknown = await (decision.type === "wait" ? host.wait(decision.job) : host.fallback(decision.job));
    state = host.state();
    const made = state.prepared && state.prepared.id !== before;
    if (decision.type === "fallback" || (ended && decision.job && made)) progress = "done";
    else progress = ended && !decision.job ? "joined" : "failed";
  }
}
