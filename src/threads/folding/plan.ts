// A thread as the state machine's host: it carries out the decisions, and tells the Worker the result.

import type { ModelCall } from "../../compaction/checkpoint/compact.ts";
import type { Fold } from "../../compaction/decide/cut.ts";
import { type Decision, type Final, type MachineEvent, run } from "../../compaction/decide/machine.ts";
import type { RequestFacts } from "../../compaction/decide/state.ts";
import type { DialectName } from "../../dialects/dialect.ts";
import { addSwap, checkpointItem, findCheckpoint, markPrompted, type StoredCheckpoint } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { findJob, type JobRow } from "../db/jobs.ts";
import { previousTurn } from "../db/turns.ts";
import type { History, MatchedOutline } from "../history/history.ts";
import type { OpenThread } from "../lifecycle.ts";
import { withCurrentPins } from "./copies.ts";
import { settingsOf } from "./services.ts";
import { readState, type ThreadState } from "./state.ts";

/** A request as its thread sees it. */
export interface PlanRequest extends RequestFacts {
  dialect: DialectName;
  outline: MatchedOutline;
  /** The key of the thread that it may have been forked from, and the id of the checkpoint that it sent back. */
  parent?: string;
  returned?: string;
  /** Its digests are taken as they are, with no allowance for edits. */
  exact?: boolean;
  /** Its client keeps rewriting it, so nothing is prepared for it. */
  rewritten?: boolean;
  /** Where it has fallbacks: all the models that may answer it. */
  models?: string[];
}

/** `item` stands for the checkpoint in a history. */
export type Applied = { id: string; fold: Fold; item: Uint8Array };

/** How a request goes on: with its whole history, folded as the one before it was, or as the swap. */
export type Plan = ({ type: "whole"; checkpoint?: undefined } | { type: "folded" | "swap"; checkpoint: Applied }) & {
  /** Thinking before this item is taken out. */
  unbindBefore: number;
  /** The reply is to make the client compact. */
  prompt: boolean;
  /** What the summarizer was called for while the request waited. */
  calls: ModelCall[];
};

export const WHOLE: Plan = { type: "whole", unbindBefore: 0, prompt: false, calls: [] };

function planWith(db: Database, type: "folded" | "swap", stored: StoredCheckpoint | undefined): Plan {
  if (!stored) return WHOLE;
  const { id, at, controls, requests, tokens } = stored;
  return { ...WHOLE, type, checkpoint: { id, fold: { at, controls, requests, tokens }, item: checkpointItem(db, id) } };
}

/** Whether `carryOut` has nothing to store. A swap that is sent again may be, for its pins. */
export function onlyReads(history: History, state: ThreadState, decision: Decision): boolean {
  return decision.type === "forward" && !decision.rebind && state.swap?.end !== history.length;
}

/** A tight fold for an unexplained refusal serves that one request. It is swapped in only if the request before needed one too. */
function isOnTrial(db: Database, history: History, event: MachineEvent, { span }: StoredCheckpoint): boolean {
  if (event.type !== "overflow" || !event.guess || !span.tight) return false;
  const previous = previousTurn(db, history)?.checkpoint;
  return !(previous && findCheckpoint(db, previous)?.span.tight);
}

/** `open` creates the thread if need be. Most decisions write nothing. */
export function carryOut(
  open: () => Database,
  history: History,
  state: ThreadState,
  event: MachineEvent,
  decision: Final<StoredCheckpoint>,
): Plan {
  if (decision.type === "prepare") return WHOLE;
  if (decision.type === "answer")
    return decision.checkpoint ? planWith(open(), "folded", withCurrentPins(open(), decision.checkpoint)) : WHOLE;
  const swaps = decision.type === "swap";
  if (swaps && isOnTrial(open(), history, event, decision.checkpoint))
    return {
      ...planWith(open(), "folded", withCurrentPins(open(), decision.checkpoint)),
      unbindBefore: history.length,
    };
  const binds = swaps || decision.rebind;
  // A client that sends the swap again gets the same reply, but for pins that have changed since.
  const resent = !binds && event.type === "request" && state.swap?.end === history.length;
  const chosen = swaps ? decision.checkpoint : state.active;
  const checkpoint = chosen && (swaps || resent) ? withCurrentPins(open(), chosen) : chosen;
  const prompt = swaps ? decision.prompt : decision.type === "prompt";
  const promptedFrom = decision.type === "prompt" ? decision.from : checkpoint;
  if (prompt && promptedFrom) markPrompted(open(), promptedFrom.id);
  if (binds || checkpoint !== chosen) addSwap(open(), history, { ...history.tip, checkpoint: checkpoint?.id ?? null });
  const plan = checkpoint ? planWith(open(), swaps || resent ? "swap" : "folded", checkpoint) : WHOLE;
  return { ...plan, prompt, unbindBefore: binds ? history.length : (state.swap?.end ?? 0) };
}

/** The plan for a request that needs a checkpoint first. Its history is archived. */
export async function waitForPlan(
  { db, jobs }: OpenThread,
  history: History,
  request: PlanRequest,
  event: MachineEvent,
  seconds: number,
): Promise<Plan> {
  const settings = await settingsOf(db.identity);
  const deadline = Date.now() + seconds * 1000;
  const place = { history, dialect: request.dialect };
  const calls: ModelCall[] = [];
  return run<StoredCheckpoint, Plan>(
    {
      state: () => readState(db, history, request),
      async wait(job) {
        const row = job ? jobs.add({ job, ...place }) : (findJob(db, history) as JobRow);
        const result = await jobs.waitFor(row, deadline, event.type === "ask");
        calls.push(...(result?.calls ?? []));
        return !!result;
      },
      fallback: (job) => jobs.fallback(settings, { job, ...place }),
      finish: (decision, state) => ({ ...carryOut(() => db, history, state, event, decision), calls }),
    },
    event,
  );
}
