// The alarm's work: reporting to the tenant, folding a quiet thread, running jobs, expiry.
import type { Policy } from "../compaction/policy.ts";
import { report } from "../tenants/access.ts";
import { isDesk } from "./ids.ts";
import type { Jobs } from "./jobs.ts";
import { eagerOrder, latestHistory } from "./latest.ts";
import type { Store } from "./store.ts";
import { compactionsSince, latestOf, turnsSince, usedAt } from "./turns.ts";

export const DAY_MS = 86_400_000;
const REPORT_BATCH = 1_000;

/** Tells the tenant what is new. False when the tenant is gone. */
export async function reportNews(store: Store): Promise<boolean> {
  const { tenant, tenantId, key, name, owner, createdAt } = store.identity;
  for (;;) {
    const told = store.storage.kv.get<{ turn: number; compaction: number; usedAt: number }>("reported");
    const turns = turnsSince(store, told?.turn, REPORT_BATCH);
    const compactions = compactionsSince(store, told?.compaction, REPORT_BATCH);
    const used = usedAt(store);
    if (turns.length + compactions.length === 0 && told?.usedAt === used) return true;
    const news = { tenantId, key, name, owner, listed: !isDesk(key), createdAt, usedAt: used, turns, compactions };
    if ((await report(tenant, news)) === "gone") return false;
    const turn = turns.at(-1)?.id ?? told?.turn ?? 0;
    store.storage.kv.put("reported", {
      turn,
      compaction: compactions.at(-1)?.id ?? told?.compaction ?? 0,
      usedAt: used,
    });
    // The newest row stays, so that ids go on rising.
    if (isDesk(key)) store.rows("DELETE FROM turns WHERE id < ?", turn);
    if (turns.length < REPORT_BATCH && compactions.length < REPORT_BATCH) return true;
  }
}

/** When the thread is to be folded for being quiet, unless that has been done since its last turn. */
export function quietAt(store: Store, { idle_minutes, daily_hour, mode }: Policy): number {
  const at = latestOf(store)?.at;
  if (at === undefined || mode !== "on" || store.storage.kv.get("quiet") === at) return Infinity;
  const idle = idle_minutes === undefined ? Infinity : at + idle_minutes * 60_000;
  const today = daily_hour === undefined ? Infinity : at - (at % DAY_MS) + daily_hour * 3_600_000;
  return Math.min(idle, today > at ? today : today + DAY_MS);
}

export function foldIfQuiet(store: Store, jobs: Jobs, policy: Policy): void {
  if (quietAt(store, policy) > Date.now()) return;
  store.storage.kv.put("quiet", latestOf(store)?.at);
  const latest = latestHistory(store);
  const order = latest && !latest.known.ready && eagerOrder(latest, "quiet");
  const job = latest && jobs.find(latest.history);
  if (order && job?.state !== "pending") jobs.add(order, job);
}

/** With a retention of 0 a thread holds hashes and counts, for a day. Text from before that policy goes at once. */
export function expiresAt(store: Store, { retention_days }: Policy): number {
  if (retention_days > 0) return usedAt(store) + retention_days * DAY_MS;
  return store.first("SELECT 1 FROM blobs LIMIT 1") ? 0 : usedAt(store) + DAY_MS;
}
