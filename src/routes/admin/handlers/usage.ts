import { invalid } from "../../../base/errors.ts";
import { DAY_MS, dayOf } from "../../../tenants/usage.ts";
import type { Handlers } from "../call.ts";
import type { usageOperations } from "../schemas/usage.ts";

function rangeOf(query: { from?: string; to?: string }): { from: string; to: string } {
  const to = query.to ?? dayOf(Date.now());
  const from = query.from ?? dayOf(Date.parse(to) - 29 * DAY_MS);
  if (from > to) throw invalid(`from: must not be after ${to}`, "from");
  if (Date.parse(to) - Date.parse(from) > 3_660 * DAY_MS) throw invalid("from: a range is at most ten years", "from");
  return { from, to };
}

export const usageHandlers: Handlers<keyof typeof usageOperations> = {
  async getUsage({ tenant, query }) {
    const range = rangeOf(query);
    return { ...range, estimate: true, ...(await tenant.usage({ ...query, ...range, by: query.by.split(",") })) };
  },

  async getOverview({ tenant, query }) {
    const range = rangeOf(query);
    return { ...range, estimate: true, ...(await tenant.overview({ ...query, ...range })) };
  },
};
