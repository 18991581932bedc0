// Tells the operator when an upstream starts to fail, and when it answers again.
import { isRecent } from "../../base/clock.ts";
import { log } from "../../base/log.ts";
import type { Store } from "../db/store.ts";
import type { AttemptResult } from "../types.ts";
import { enqueue } from "../webhooks/deliveries.ts";
import { addCounts, type Count } from "./counters.ts";

const FAILURES_IN_A_ROW = 3;
/** An upstream that goes down and up is reported no more often than this. */
const QUIET_MS = 300_000;

interface Health {
  /** Since its last answer. */
  failures: number;
  failing: boolean;
  /** Whether the operator was last told that it fails. */
  told: boolean;
  toldAt: number;
}

/** For each upstream that the tenant has now. */
export function healthOf(store: Store): Map<string, Health> {
  const stored = store.storage.kv.get<Map<string, Health>>("upstream-health");
  const healthy = { failures: 0, failing: false, told: false, toldAt: 0 };
  return new Map(store.sealed("upstreams").map(({ name }) => [name, stored?.get(name) ?? { ...healthy }]));
}

function announce(store: Store, upstream: string, health: Health, cause: string | undefined): void {
  const { failing, failures, told, toldAt } = health;
  if (failing === told || (failing && isRecent(toldAt, QUIET_MS))) return;
  health.told = failing;
  if (failing) health.toldAt = Date.now();
  const type = failing ? "upstream.failing" : "upstream.recovered";
  const data = failing ? { upstream, cause, failures } : { upstream };
  enqueue(store, type, data);
  log(type.replace(".", "_"), { tenant: store.record.name, ...data });
}

export function recordAttempts(store: Store, attempts: AttemptResult[]): void {
  const all = healthOf(store);
  const counts: Count[] = [];
  let changed = false;
  for (const { upstream, failure, hasFallback } of attempts) {
    const health = all.get(upstream);
    if (!health || (!failure && health.failures === 0)) continue;
    changed = true;
    health.failures = failure ? health.failures + 1 : 0;
    health.failing = !!failure && (health.failing || !!hasFallback || health.failures >= FAILURES_IN_A_ROW);
    if (failure) counts.push({ name: "upstream_failures", label: upstream });
    announce(store, upstream, health, failure);
  }
  addCounts(store.storage, counts);
  if (changed) store.storage.kv.put("upstream-health", all);
}
