import * as z from "zod";

const count = z.number();

/** What is added up by day, owner and model. Every amount of money is an estimate, in US dollars. */
export const usageCountsSchema = z.object({
  requests: count.describe("Requests that a model answered"),
  errors: count.describe("Requests that ended in an error, the upstream's or the gateway's own"),
  input_tokens: count.describe("What went upstream, cached tokens included"),
  cached_tokens: count,
  cache_write_tokens: count,
  output_tokens: count,
  baseline_input_tokens: count.describe("What a client that compacts by itself, at 90% of its window, would have sent"),
  cost_usd: count.describe("Of the requests, without the summarizer"),
  baseline_cost_usd: count.describe("Of that client's requests and of its own compactions"),
  summarizer_input_tokens: count,
  summarizer_output_tokens: count,
  summarizer_cost_usd: count,
  net_saving_usd: count.describe("baseline_cost_usd less cost_usd and summarizer_cost_usd. It can be negative"),
  shadow_requests: count,
  shadow_compactions: count.describe("Compactions that shadow mode would have made"),
  shadow_saved_tokens: count.describe("Input tokens that shadow mode would have saved"),
  shadow_saving_usd: count.describe("The net saving that shadow mode would have made"),
  compactions: count.describe("Checkpoints made, the ledger-only ones included"),
  ledger_only: count,
  summarizer_failures: count.describe("Calls to a cheap model that failed"),
  swaps: count,
  waits: count.describe("Requests that were held for a compaction"),
  waited_ms: count,
  unpriced_calls: count.describe(
    "Calls whose model has no price, shadow mode's summaries too. No amount includes them",
  ),
});

export type UsageCounts = z.infer<typeof usageCountsSchema>;

export const USAGE_FIELDS = usageCountsSchema.keyof().options;

export function sumOf(parts: Partial<UsageCounts>[]): UsageCounts {
  const totals = USAGE_FIELDS.map((field) => [field, parts.reduce((total, part) => total + (part[field] ?? 0), 0)]);
  return Object.fromEntries(totals);
}
