// What an operator has a thread do: compact, rebuild and recap.
import { Refusal, storageUnavailable } from "../../base/errors.ts";
import { type Checkpoint, isLedgerOnly, ledgerOnlyNotice } from "../../compaction/checkpoint/checkpoint.ts";
import { limitsFor } from "../../compaction/decide/limits.ts";
import { decide, type MachineEvent } from "../../compaction/decide/machine.ts";
import type { Policy } from "../../policy/schema.ts";
import { causeOf } from "../../summarizer/failures.ts";
import { audit } from "../../tenants/access.ts";
import type { AuditEvent } from "../../tenants/types.ts";
import { findCheckpoint, loadCheckpoint, markCancelled } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { loadJob, pendingJobs } from "../db/jobs.ts";
import { findOrder, saveOrder } from "../db/orders.ts";
import { type Latest, newestTurn } from "../db/turns.ts";
import type { JobResult, PlacedJob } from "../folding/jobs.ts";
import { settingsOf } from "../folding/services.ts";
import { archivedLatest, latestState, type ThreadState } from "../folding/state.ts";
import { Branch } from "../history/branch.ts";
import type { OpenThread } from "../lifecycle.ts";
import type { CheckpointText } from "./shapes.ts";

export function requireLatest(db: Database): Latest {
  const latest = archivedLatest(db);
  if (latest) return latest;
  const message = "This thread has no archived history. None is kept with retention_days 0, or while mode is not on.";
  throw new Refusal(409, "no_archive", message);
}

function nothingToFold(): Refusal {
  return new Refusal(409, "nothing_to_fold", "This thread has no finished step that is not folded already.");
}

function requireMade({ checkpoint, calls, refusal }: JobResult): Checkpoint {
  if (checkpoint) return checkpoint;
  if (refusal) throw refusal;
  const causes = calls.flatMap(({ model, failure }) => (failure ? `${model}: ${causeOf(failure)}.` : [])).join(" ");
  if (!causes) throw storageUnavailable();
  throw new Refusal(502, "summarizer_failed", `No summary could be written, and nothing changed. ${causes}`);
}

/** Whether the thread's last use was a client's request for compaction, after which it goes on from the summary item. */
function endsInHandover(db: Database, { tip }: Latest): boolean {
  return newestTurn(db, tip)?.hash !== tip.hash;
}

/** A command's job for the newest history, at the trigger that it ran with and with the budgets of today's policy. */
function jobFor(db: Database, policy: Policy, event: MachineEvent): { placed?: PlacedJob; state: ThreadState } {
  const latest = requireLatest(db);
  const { tail, ledger, summary, set } = limitsFor(
    { ...policy, models: [], trigger_tokens: latest.limits.trigger },
    "",
  );
  const { history, state } = latestState(db, { ...latest, limits: { ...latest.limits, tail, ledger, summary, set } });
  // Only a checkpoint with the same cut can take the place of the one that the client now holds.
  const isHeld = event.type === "compact" && !!state.prepared && endsInHandover(db, latest);
  const decision = decide(state, isHeld ? { ...event, type: "rebuild" } : event);
  return {
    state,
    placed: decision.type === "prepare" ? { job: decision.job, history, dialect: latest.dialect } : undefined,
  };
}

function refuseCancelled(db: Database, order: string | undefined): void {
  if (findOrder(db, order)?.cancelled) throw new Refusal(409, "cancelled", "This was cancelled. Nothing changed.");
}

/** Makes a checkpoint for the next request, and returns its id. `entry` is written just before it is stored. */
export async function compactNow(
  { db, jobs }: OpenThread,
  event: MachineEvent,
  entry: AuditEvent,
  order?: string,
): Promise<string> {
  const { policy } = await settingsOf(db.identity);
  if (policy.mode !== "on") {
    throw new Refusal(409, "not_folding", `The policy's mode is ${policy.mode}, so no checkpoint would be swapped in.`);
  }
  // A job under way would end with a checkpoint that knows nothing of this command, and take its place.
  while (pendingJobs(db).length > 0) await Promise.all(pendingJobs(db).map((row) => jobs.run(row)));
  refuseCancelled(db, order);
  const { placed } = jobFor(db, policy, event);
  if (!placed) throw nothingToFold();
  const row = jobs.add(placed, entry);
  if (order) saveOrder(db, { id: order, checkpoint: loadJob(db, row).id });
  const result = await jobs.run(row);
  refuseCancelled(db, order);
  return requireMade(result).id;
}

/** Bars an order, stops it, or takes its checkpoint back. `entry` is written only for that, which undoes a change. */
export async function cancelOrder({ db, jobs }: OpenThread, id: string, entry: AuditEvent): Promise<void> {
  const { checkpoint } = findOrder(db, id) ?? {};
  const row = pendingJobs(db).find((each) => loadJob(db, each).id === checkpoint);
  saveOrder(db, { id, checkpoint, cancelled: true });
  if (row) await jobs.cancel(row);
  const made = checkpoint && findCheckpoint(db, checkpoint);
  if (!made || made.cancelled) return;
  // A client that asked for compaction meanwhile may have been handed it, which leaves no swap.
  const latest = requireLatest(db);
  const mayBeHanded = latest.at >= made.createdAt && endsInHandover(db, latest);
  if (mayBeHanded || !markCancelled(db, made.id))
    throw new Refusal(409, "already_in_use", "It is too late to cancel: the thread has taken the checkpoint up.");
  const details = { ...entry.details, checkpoint };
  await audit({ name: db.identity.tenant, id: db.identity.tenantId }, { ...entry, details });
}

/** Summarizes up to the newest step, and stores nothing but what that cost. */
export async function recap({ db, jobs }: OpenThread, focus?: string): Promise<CheckpointText> {
  const settings = await settingsOf(db.identity);
  const { placed, state } = jobFor(db, settings.policy, { type: "recap", focus });
  const newest = state.prepared ?? state.active;
  const existing = (): Checkpoint | undefined =>
    newest ? loadCheckpoint(db, newest.id) : new Branch(db, requireLatest(db)).returned(state.outline.head);
  const checkpoint = placed ? requireMade(await jobs.preview(settings, placed)) : existing();
  if (!checkpoint) throw nothingToFold();
  const notice = isLedgerOnly(checkpoint) ? ledgerOnlyNotice(checkpoint) : "";
  return { summary: [notice, checkpoint.summary].filter(Boolean).join("\n\n"), ledger: checkpoint.facts };
}
