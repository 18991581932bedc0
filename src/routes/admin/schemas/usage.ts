import * as z from "zod";
import { usageCountsSchema } from "../../../tenants/usage/counts.ts";
import { numberCursor, type Operation, page, pageQuery, time } from "./common.ts";

const GROUPS = ["month", "day", "owner", "model"] as const;
export const ALL_GROUPS = ["tenant", ...GROUPS] as const;

function by(groups: readonly string[], usual: string): z.ZodDefault<z.ZodString> {
  const allowed = `any of ${groups.join(", ")}, separated by commas`;
  const isList = (text: string): boolean => text.split(",").every((group) => groups.includes(group));
  return z.string().refine(isList, `expected ${allowed}`).default(usual).describe(`What a row is for: ${allowed}`);
}

const range = z.strictObject({
  from: z.iso
    .date()
    .optional()
    .describe("The first UTC day. Default: 29 days before `to`, or by month the last 12 months"),
  to: z.iso.date().optional().describe("The last UTC day, included. Default: today"),
  month: z
    .string()
    .regex(/^\d{4}-(0[1-9]|1[0-2])$/, "expected a month such as 2027-01")
    .optional()
    .describe("A calendar month in UTC, in place of `from` and `to`"),
  owner: z.string().min(1).optional().describe("The name of an API key"),
  model: z.string().min(1).optional(),
});

const summary = z.object({
  from: z.iso.date(),
  to: z.iso.date(),
  estimate: z.literal(true),
  totals: usageCountsSchema,
  unpriced_models: z.array(z.string()).describe("No amount includes these. Give them a price in the policy's `models`"),
});

const tenantQuery = range.extend({ by: by(GROUPS, "day,owner,model") });
const allQuery = range.extend({ by: by(ALL_GROUPS, "tenant") });
const paging = { ...pageQuery.shape, cursor: numberCursor };

const row = usageCountsSchema.extend({
  month: z.string().nullable().describe("Null unless `by` names it, as are the other groups"),
  day: z.iso.date().nullable(),
  owner: z.string().nullable(),
  model: z.string().nullable(),
});

const cap = z.object({
  owner: z.string().nullable().describe("Null for the whole tenant's"),
  period: z.enum(["daily", "monthly"]),
  limit_usd: z.number(),
  spent_usd: z.number(),
  reached: z.boolean(),
  resets_at: time,
  unpriced_models: z.array(z.string()).describe("`spent_usd` counts these at an assumed price"),
});

export const usageOperations = {
  getUsage: {
    method: "get",
    path: "/admin/tenants/{tenant}/usage",
    summary: "Usage and net saving by month, day, owner and model",
    access: "admin",
    query: tenantQuery.extend(paging),
    reply: summary.extend(page(row).shape),
  },
  exportUsage: {
    method: "get",
    path: "/admin/tenants/{tenant}/usage/export",
    summary: "Download the usage as CSV",
    access: "admin",
    query: tenantQuery,
    reply: ["text/csv"],
  },
  getAllUsage: {
    method: "get",
    path: "/admin/usage",
    summary: "Usage and net saving of all tenants",
    access: "operator",
    query: allQuery.extend(paging),
    reply: summary.extend(page(row.extend({ tenant: z.string().nullable() })).shape),
  },
  exportAllUsage: {
    method: "get",
    path: "/admin/usage/export",
    summary: "Download the usage of all tenants as CSV",
    access: "operator",
    query: allQuery,
    reply: ["text/csv"],
  },
  getOverview: {
    method: "get",
    path: "/admin/tenants/{tenant}/overview",
    summary: "Totals, a series by day, and the state of the caps and the summarizer budget",
    access: "admin",
    query: range,
    reply: summary.extend({
      days: z.array(usageCountsSchema.extend({ day: z.iso.date() })).describe("Every day of the range, oldest first"),
      threads: z.int().describe("Threads that the tenant, or the owner, has now"),
      api_keys: z.int().describe("The same, without those that have expired"),
      budget: z.object({
        daily_usd: z.number().nullable().describe("The whole tenant's summarizer budget"),
        spent_today_usd: z.number().describe("On summaries. With `owner`, that owner's part"),
        tenant_spent_today_usd: z.number().optional().describe("With `owner`, what all owners have spent"),
        exhausted: z.boolean(),
      }),
      caps: z.array(cap).describe("The tenant's and the owners'. With `owner`, those that hold for that owner"),
    }),
  },
} as const satisfies Record<string, Operation>;
