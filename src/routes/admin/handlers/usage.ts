import { invalid, isRefusal } from "../../../base/errors.ts";
import { pageOf } from "../../../tenants/db/paging.ts";
import { tenantNames, tenantObject } from "../../../tenants/objects.ts";
import { sumOf, USAGE_FIELDS } from "../../../tenants/usage/counts.ts";
import { DAY_MS, dayOf, type UsageRange, type UsageRow } from "../../../tenants/usage/usage.ts";
import type { Handlers } from "../call.ts";
import { csv } from "../csv.ts";
import { download } from "../download.ts";
import { ALL_GROUPS, type usageOperations } from "../schemas/usage.ts";

type Query = Partial<UsageRange> & { month?: string; by?: string };
type Row = UsageRow & { tenant: string | null };

function monthStart(day: string, monthsLater: number): number {
  const start = new Date(`${day.slice(0, 7)}-01`);
  return start.setUTCMonth(start.getUTCMonth() + monthsLater);
}

function groupsOf({ by = "" }: Query): (typeof ALL_GROUPS)[number][] {
  return ALL_GROUPS.filter((group) => by.split(",").includes(group));
}

function rangeOf(query: Query): { from: string; to: string } {
  const { month } = query;
  if (month && (query.from || query.to)) throw invalid("month: give either this or from and to", "month");
  if (month) return { from: `${month}-01`, to: dayOf(monthStart(month, 1) - DAY_MS) };
  const to = query.to ?? dayOf(Date.now());
  // The last 30 days would show part of a month as if it were all of it.
  const from =
    query.from ?? dayOf(groupsOf(query).includes("month") ? monthStart(to, -11) : Date.parse(to) - 29 * DAY_MS);
  if (from > to) throw invalid(`from: must not be after ${to}`, "from");
  if (Date.parse(to) - Date.parse(from) > 3_660 * DAY_MS) throw invalid("from: a range is at most ten years", "from");
  return { from, to };
}

/** Fails when any tenant cannot be read: a sum that silently lacks one is worse than none. */
async function acrossTenants(query: Query & UsageRange): Promise<{ rows: Row[]; unpriced_models: string[] }> {
  const by = groupsOf(query);
  const read = async (tenant: string): Promise<{ rows: Row[]; unpriced: string[] }> => {
    try {
      const { data, unpriced_models } = await tenantObject(tenant).allUsage({ ...query, by });
      const rows = data.map((row) => ({ tenant: by.includes("tenant") ? tenant : null, ...row }));
      return { rows, unpriced: unpriced_models };
    } catch (error) {
      // It is being made or deleted.
      if (isRefusal(error) && error.code === "unknown_tenant") return { rows: [], unpriced: [] };
      throw error;
    }
  };
  const all = await Promise.all((await tenantNames()).map(read));
  const groups = Map.groupBy(
    all.flatMap(({ rows }) => rows),
    (row) => by.map((group) => row[group]).join("\0"),
  );
  const sorted = [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    rows: sorted.map(([, rows]) => ({ ...(rows[0] as Row), ...sumOf(rows) })),
    unpriced_models: [...new Set(all.flatMap(({ unpriced }) => unpriced))].sort(),
  };
}

function csvFile(name: string, query: Query & UsageRange, rows: Partial<Row>[]): Response {
  const text = csv(rows, [...groupsOf(query), ...USAGE_FIELDS]);
  return download(`${name}-${query.from}-to-${query.to}.csv`, "text/csv", [text]);
}

export const usageHandlers: Handlers<keyof typeof usageOperations> = {
  async getUsage({ tenant, query }) {
    const range = rangeOf(query);
    return { ...range, estimate: true, ...(await tenant.usage({ ...query, ...range, by: groupsOf(query) })) };
  },

  async exportUsage({ tenant, params, query }) {
    const asked = { ...query, ...rangeOf(query) };
    return csvFile(`${params.tenant}-usage`, asked, (await tenant.allUsage({ ...asked, by: groupsOf(query) })).data);
  },

  async getAllUsage({ query }) {
    const range = rangeOf(query);
    const { rows, unpriced_models } = await acrossTenants({ ...query, ...range });
    const offset = Number(query.cursor ?? 0);
    const page = pageOf(rows.slice(offset), query.limit, () => offset + query.limit);
    return { ...range, estimate: true, totals: sumOf(rows), unpriced_models, ...page };
  },

  async exportAllUsage({ query }) {
    const asked = { ...query, ...rangeOf(query) };
    return csvFile("usage", asked, (await acrossTenants(asked)).rows);
  },

  async getOverview({ tenant, query }) {
    const range = rangeOf(query);
    return { ...range, estimate: true, ...(await tenant.overview({ ...query, ...range })) };
  },
};
