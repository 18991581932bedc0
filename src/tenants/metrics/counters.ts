// The counters behind /metrics. They are stored with the tenant, so every isolate adds to the same ones.

export type CounterName =
  | "requests"
  | "duration_bucket"
  | "duration_seconds"
  | "waits"
  | "wait_seconds"
  | "folds"
  | "swaps"
  | "tokens"
  | "cost_usd"
  | "summarizer_failures"
  | "upstream_failures"
  | "webhooks_dropped";

/** By name, and then by the value of the counter's one label. A caller's text is never such a value. */
export type Counters = Map<CounterName, Map<string, number>>;

export interface Count {
  name: CounterName;
  label?: string;
  /** 1 unless given. */
  amount?: number;
}

/** The upper bounds of the latency histogram's buckets. A change to them misreads the stored counts. */
export const BUCKET_SECONDS = [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, Infinity];

export function readCounters(storage: DurableObjectStorage): Counters {
  return storage.kv.get<Counters>("counters") ?? new Map();
}

export function addCounts(storage: DurableObjectStorage, counts: Count[]): void {
  if (counts.length === 0) return;
  const counters = readCounters(storage);
  for (const { name, label = "", amount = 1 } of counts) {
    const series = counters.get(name) ?? new Map<string, number>();
    counters.set(name, series.set(label, (series.get(label) ?? 0) + amount));
  }
  storage.kv.put("counters", counters);
}
