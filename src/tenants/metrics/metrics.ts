// What the Tenant object counts for /metrics, and what it gives to a scrape.

import type { Store } from "../db/store.ts";
import type { Cap, MetricsTally, RequestResult } from "../types.ts";
import { capsOf } from "../usage/caps.ts";
import type { UsageCounts } from "../usage/counts.ts";
import { addUsage, dayOf } from "../usage/usage.ts";
import { addCounts, BUCKET_SECONDS, type Count, type Counters, readCounters } from "./counters.ts";
import { healthOf, recordAttempts } from "./upstream-health.ts";

export interface TenantMetrics {
  counters: Counters;
  upstreams: { name: string; failing: boolean }[];
  /** The whole tenant's. */
  caps: Cap[];
}

export function countRequests(storage: DurableObjectStorage, requests: RequestResult[]): void {
  const counts = requests.flatMap(({ outcome, ms }): Count[] => [
    { name: "requests", label: outcome },
    { name: "duration_bucket", label: String(BUCKET_SECONDS.find((bound) => ms <= bound * 1000)) },
    { name: "duration_seconds", amount: ms / 1000 },
  ]);
  addCounts(storage, counts);
}

export function recordTally(store: Store, tally: MetricsTally): void {
  // An earlier tenant may have had this name.
  const requests = tally.requests.filter(({ at }) => at >= Date.parse(store.record.createdAt));
  countRequests(store.storage, requests);
  const errors = requests.filter(({ outcome }) => outcome !== "ok" && outcome !== "cancelled");
  addUsage(
    store,
    errors.map(({ at, owner = "", model = "" }) => ({ key: { day: dayOf(at), owner, model }, counts: { errors: 1 } })),
  );
  recordAttempts(store, tally.attempts);
}

/** What an addition to the usage adds to the counters. */
export function countsIn(usage: UsageCounts): Count[] {
  const counts: Count[] = [
    { name: "waits", amount: usage.waits },
    { name: "wait_seconds", amount: usage.waited_ms / 1000 },
    { name: "folds", label: "summarized", amount: usage.compactions - usage.ledger_only },
    { name: "folds", label: "ledger_only", amount: usage.ledger_only },
    { name: "swaps", amount: usage.swaps },
    { name: "tokens", label: "input", amount: usage.input_tokens },
    { name: "tokens", label: "cached", amount: usage.cached_tokens },
    { name: "tokens", label: "output", amount: usage.output_tokens },
    { name: "cost_usd", label: "requests", amount: usage.cost_usd },
    { name: "cost_usd", label: "summarizer", amount: usage.summarizer_cost_usd },
    { name: "summarizer_failures", amount: usage.summarizer_failures },
  ];
  return counts.filter(({ amount }) => amount);
}

export function metricsOf(store: Store): TenantMetrics {
  return {
    counters: readCounters(store.storage),
    upstreams: [...healthOf(store)].map(([name, { failing }]) => ({ name, failing })),
    caps: capsOf(store).filter(({ owner }) => owner === null),
  };
}
