// What an operator has a thread do: compact, rebuild and recap.
import { Refusal } from "../../base/errors.ts";
import { type Checkpoint, isLedgerOnly, ledgerOnlyNotice } from "../../compaction/checkpoint.ts";
import { limitsFor } from "../../compaction/limits.ts";
import type { Policy } from "../../compaction/policy.ts";
import type { Compaction } from "../../tenants/types.ts";
import { allCheckpoints, loadCheckpoint, type StoredCheckpoint } from "../checkpoints.ts";
import { eagerOrder, type LatestHistory, latestHistory } from "../latest.ts";
import { draftOrder, settingsOf } from "../orders.ts";
import type { Workings } from "../settle.ts";
import type { Store } from "../store.ts";
import { summarize } from "../summarize.ts";
import { addCompaction, compactionsSince } from "../turns.ts";
import { openingOf } from "./items.ts";
import type { CheckpointText } from "./shapes.ts";

export function noArchive(): Refusal {
  const message = "This thread has no archived history. None is kept with retention_days 0, or while mode is not on.";
  return new Refusal(409, "no_archive", message);
}

function nothingToFold(): Refusal {
  return new Refusal(409, "nothing_to_fold", "This thread has no finished step that is not folded already.");
}

function summarizerFailed(calls: Compaction["calls"]): Refusal {
  const causes = calls.flatMap(({ model, failure }) => (failure ? `${model}: ${failure}` : [])).join(", ");
  return new Refusal(
    502,
    "summarizer_failed",
    `No summary could be written${causes && ` (${causes})`}. Nothing changed.`,
  );
}

/** The newest history at the trigger that it ran with, and with the budgets of today's policy. */
function newest(store: Store, policy: Policy): LatestHistory {
  const latest = latestHistory(store);
  if (!latest) throw noArchive();
  const { tail, ledger, summary } = limitsFor({ ...policy, models: [], trigger_tokens: latest.limits.trigger }, "");
  return { ...latest, limits: { ...latest.limits, tail, ledger, summary } };
}

export async function fold(
  { store, jobs, wake }: Workings,
  kind: "now" | "rebuild",
  focus?: string,
): Promise<StoredCheckpoint> {
  const { policy } = await settingsOf(store.identity);
  if (policy.mode !== "on") {
    throw new Refusal(409, "not_folding", `The policy's mode is ${policy.mode}, so no checkpoint would be swapped in.`);
  }
  // A job under way would end with a checkpoint that knows nothing of this order, and take its place.
  while (jobs.pending().length > 0) await Promise.all(jobs.pending().map((job) => jobs.run(job)));
  const latest = newest(store, policy);
  const { prepared } = latest.known;
  // A checkpoint that is only prepared waits for the trigger, so it is made again as one that does not.
  const order = eagerOrder(latest, kind) ?? (prepared && eagerOrder(latest, "rebuild"));
  if (!order) throw nothingToFold();

  const seq = allCheckpoints(store).at(-1)?.seq ?? 0;
  const attempts = compactionsSince(store).at(-1)?.id;
  const job = jobs.add({ ...order, focus });
  wake();
  await jobs.run(job);
  const made = allCheckpoints(store).find((stored) => stored.seq > seq && stored.tip.hash === job.hash);
  if (made) return made;
  throw summarizerFailed(compactionsSince(store, attempts).flatMap(({ calls }) => calls));
}

function textOf(checkpoint: Checkpoint): CheckpointText {
  const notice = isLedgerOnly(checkpoint) ? ledgerOnlyNotice(checkpoint) : "";
  return { summary: [notice, checkpoint.summary].filter(Boolean).join("\n\n"), ledger: checkpoint.facts };
}

/** Summarizes up to the newest step, and stores nothing but what that cost. */
export async function recap({ store, wake }: Workings, focus?: string): Promise<CheckpointText> {
  const { tenant, policy } = await settingsOf(store.identity);
  const latest = newest(store, policy);
  const order = eagerOrder({ ...latest, limits: { ...latest.limits, tail: 0 } }, "now");
  if (!order) {
    const standing = latest.known.prepared ?? latest.known.applied;
    const checkpoint = standing ? loadCheckpoint(store, standing.id) : openingOf(latest.branch).returned;
    if (!checkpoint) throw nothingToFold();
    return textOf(checkpoint);
  }
  const began = Date.now();
  const { outcome, calls, checkpoint } = await summarize(tenant, policy, draftOrder(store, policy, order), {
    ...order,
    focus,
  });
  if (calls.length > 0) addCompaction(store, { outcome, checkpoint: null, calls, durationMs: Date.now() - began });
  wake();
  if (outcome === "failed") throw summarizerFailed(calls);
  return textOf(checkpoint);
}
