import { type Page, type PageQuery, pageOf, where } from "../db/paging.ts";
import { isoTime, type Store } from "../db/store.ts";
import type { Cap } from "../types.ts";
import { type Budget, budgetOf } from "./budget.ts";
import { capsOf } from "./caps.ts";
import { sumOf, USAGE_FIELDS, type UsageCounts } from "./counts.ts";

export const DAY_MS = 86_400_000;
const SUMS = USAGE_FIELDS.map((field) => `total(${field}) AS ${field}`).join();
const DIMENSIONS = ["day", "owner", "model"] as const;
/** What rows can be grouped by, as SQL. */
const GROUPS = { month: "substr(day, 1, 7)", day: "day", owner: "owner", model: "model" };

export type UsageKey = Record<(typeof DIMENSIONS)[number], string>;
export type UsageRow = UsageCounts & Record<keyof typeof GROUPS, string | null>;

export interface UsageRange {
  from: string;
  to: string;
  owner?: string;
  model?: string;
}

export type UsageQuery = UsageRange & PageQuery & { by: string[] };

interface Summary {
  totals: UsageCounts;
  unpriced_models: string[];
}

export type Usage = Summary & Page<UsageRow>;

export interface Overview extends Summary {
  days: (UsageCounts & { day: string })[];
  threads: number;
  api_keys: number;
  budget: Budget;
  caps: Cap[];
}

export function dayOf(at: number): string {
  return isoTime(at).slice(0, 10);
}

/** Adds to the usage, with one write for each day, owner and model. */
export function addUsage(store: Store, additions: { key: UsageKey; counts: Partial<UsageCounts> }[]): void {
  const sql = `INSERT INTO usage (${DIMENSIONS}, ${USAGE_FIELDS}) VALUES (?, ?, ?, ${USAGE_FIELDS.map(() => "?")})
    ON CONFLICT DO UPDATE SET ${USAGE_FIELDS.map((field) => `${field} = ${field} + excluded.${field}`)}`;
  for (const [key, group] of Map.groupBy(additions, (one) => JSON.stringify(DIMENSIONS.map((name) => one.key[name])))) {
    store.run(sql, ...JSON.parse(key), ...Object.values(sumOf(group.map(({ counts }) => counts))));
  }
}

function within({ from, to, owner, model }: UsageRange): [string, ...SqlStorageValue[]] {
  return where({ "day >= ?": from, "day <= ?": to, "owner = ?": owner, "model = ?": model });
}

function grouped(store: Store, range: UsageRange, by: string[], limit = -1, offset = 0): UsageRow[] {
  const [clause, ...values] = within(range);
  const columns = Object.entries(GROUPS).map(([name, sql]) => `${by.includes(name) ? sql : "NULL"} AS ${name}`);
  const groups =
    Object.keys(GROUPS)
      .filter((name) => by.includes(name))
      .join() || "NULL";
  const sql = `SELECT ${columns}, ${SUMS} FROM usage ${clause} GROUP BY ${groups} ORDER BY ${groups} LIMIT ? OFFSET ?`;
  return store.run<UsageRow>(sql, ...values, limit, offset);
}

function summaryOf(store: Store, range: UsageRange): Summary {
  const models = grouped(store, range, ["model"]);
  return { totals: sumOf(models), unpriced_models: models.flatMap((row) => (row.unpriced_calls && row.model) || []) };
}

export function listUsage(store: Store, query: UsageQuery): Usage {
  const offset = Number(query.cursor ?? 0);
  const rows = grouped(store, query, query.by, query.limit + 1, offset);
  return { ...summaryOf(store, query), ...pageOf(rows, query.limit, () => offset + query.limit) };
}

/** Every row, for a sum over tenants or an export. */
export function allUsage(store: Store, query: UsageRange & { by: string[] }): Summary & { data: UsageRow[] } {
  return { ...summaryOf(store, query), data: grouped(store, query, query.by) };
}

export function overview(store: Store, range: UsageRange): Overview {
  const used = new Map(grouped(store, range, ["day"]).map((row) => [row.day, row]));
  const days: Overview["days"] = [];
  for (let at = Date.parse(range.from); at <= Date.parse(range.to); at += DAY_MS) {
    days.push({ day: dayOf(at), ...sumOf([used.get(dayOf(at)) ?? {}]) });
  }
  const { owner } = range;
  const count = (table: string, conditions: Parameters<typeof where>[0]): number => {
    const [clause, ...values] = where(conditions);
    return store.run<{ n: number }>(`SELECT count(*) AS n FROM ${table} ${clause}`, ...values)[0]?.n ?? 0;
  };
  return {
    ...summaryOf(store, range),
    days,
    threads: count("threads", { "listed = ?": 1, "owner = ?": owner }),
    api_keys: count("keys", { "role = ?": "api", "name = ?": owner, "(expires_at <= ?) IS NOT 1": isoTime() }),
    budget: budgetOf(store, owner),
    caps: capsOf(store).filter((cap) => owner === undefined || cap.owner === null || cap.owner === owner),
  };
}
