import * as z from "zod";
import { usageCountsSchema } from "../../../tenants/usage-counts.ts";
import { numberCursor, type Operation, pageQuery } from "./common.ts";

const range = z.strictObject({
  from: z.iso.date().optional().describe("The first UTC day. Default: 29 days before `to`"),
  to: z.iso.date().optional().describe("The last UTC day, included. Default: today"),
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

export const usageOperations = {
  getUsage: {
    method: "get",
    path: "/admin/tenants/{tenant}/usage",
    summary: "Usage and net saving by day, owner and model",
    access: "admin",
    query: pageQuery.extend({
      ...range.shape,
      cursor: numberCursor,
      by: z
        .string()
        .regex(/^(day|owner|model)(,(day|owner|model))*$/, "expected day, owner or model, separated by commas")
        .default("day,owner,model"),
    }),
    reply: summary.extend({
      data: z.array(
        usageCountsSchema.extend({
          day: z.iso.date().nullable().describe("Null unless `by` names it, as are owner and model"),
          owner: z.string().nullable(),
          model: z.string().nullable(),
        }),
      ),
      next_cursor: z.string().nullable(),
    }),
  },
  getOverview: {
    method: "get",
    path: "/admin/tenants/{tenant}/overview",
    summary: "Totals, a series by day, and the state of the summarizer budget",
    access: "admin",
    query: range,
    reply: summary.extend({
      days: z.array(usageCountsSchema.extend({ day: z.iso.date() })).describe("Every day of the range, oldest first"),
      threads: z.int().describe("Threads that the tenant has now"),
      api_keys: z.int(),
      budget: z.object({ daily_usd: z.number().nullable(), spent_today_usd: z.number(), exhausted: z.boolean() }),
    }),
  },
} as const satisfies Record<string, Operation>;
