// A checkpoint that a client holds is out of an operator's reach until it comes back. It is brought up to date then.

import { Buffer } from "node:buffer";
import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { spanOf } from "../../compaction/checkpoint/draft.ts";
import { cutAt } from "../../compaction/decide/cut.ts";
import type { Decision } from "../../compaction/decide/machine.ts";
import { checkpointIn } from "../../items/item.ts";
import { findCheckpoint, findSuccessor, loadCheckpoint } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import type { History } from "../history/history.ts";
import { repinned, saveCopy } from "./copies.ts";
import { keepingSummary } from "./keep-summary.ts";
import type { PlanRequest } from "./plan.ts";
import type { ThreadState } from "./state.ts";

/** What is to stand in the place of a returned checkpoint. */
export type Renewal = { checkpoint: Checkpoint; policyVersion: number };

/**
 * Whether the decision would take up a returned checkpoint that an operator has overtaken. A first request with it gets
 * what has been ordered since. One that is handed out again is a new checkpoint to the client, and so gets today's pins.
 */
export function isOutdated(db: Database, state: ThreadState, { type }: Decision): boolean {
  const { returned, holder, active, prepared, sent } = state;
  if (!returned || holder === "client" || active || prepared) return false;
  if (type === "answer" && db.has("pins")) return true;
  return (type === "answer" || (type === "forward" && !sent)) && !!findSuccessor(db, returned);
}

/** `sent` is the checkpoint as the client sent it, where that is at hand. */
export function renewalOf(db: Database, id: string, sent?: Checkpoint): Renewal | undefined {
  const successor = findSuccessor(db, id);
  if (!successor) return undefined;
  const checkpoint = keepingSummary(loadCheckpoint(db, successor.id), sent ?? loadCheckpoint(db, id));
  return { checkpoint, policyVersion: successor.policyVersion };
}

/** Prepares a copy with today's pins that folds nothing more. The state machine then treats it like any other. */
export function prepareRenewal(
  db: Database,
  history: History,
  { dialect, returned }: PlanRequest,
  renewal: Renewal,
): void {
  const { checkpoint, policyVersion } = renewal;
  const facts = repinned(db, checkpoint);
  if (checkpoint.id === returned && facts === checkpoint.facts) return;
  const { outline, root, tip } = history;
  const span = spanOf(outline, cutAt(outline, outline.start));
  const place = { dialect, root, tip, cut: history.at(outline.start), span };
  saveCopy(db, checkpoint, { facts }, { ...place, eager: true, policyVersion });
}

/** `item` is the checkpoint as the client sent it, which may have been edited. It stays unless it has been rebuilt. */
export function renewReturned(db: Database, history: History, request: PlanRequest, item: Uint8Array): void {
  const checkpoint = checkpointIn(JSON.parse(Buffer.from(item).toString())) as Checkpoint;
  const renewal = renewalOf(db, checkpoint.id, checkpoint);
  const own = { checkpoint, policyVersion: findCheckpoint(db, checkpoint.id)?.policyVersion ?? 0 };
  prepareRenewal(db, history, request, renewal && renewal.checkpoint.id !== checkpoint.id ? renewal : own);
}
