import * as z from "zod";
import { DEFAULT_POLICY, PRESET_NAMES, SUMMARIZER_TIMEOUT_SECONDS } from "./defaults.ts";
import { overlay } from "./overlay.ts";

const trigger = z.int().min(1_000).max(10_000_000);
const tokens = z.int().min(0).max(10_000_000);
const name = z.string().min(1).max(200);
const usdPerMillion = z.number().min(0);

const cheapModel = z.strictObject({
  upstream: name.optional().describe("An upstream's name. Default: the first whose patterns match the model"),
  model: name,
  window_tokens: z.int().min(1_000).optional().describe("Spans larger than this are summarized in parts"),
  timeout_seconds: z
    .number()
    .positive()
    .max(600)
    .optional()
    .describe(`For one call. Default ${SUMMARIZER_TIMEOUT_SECONDS}`),
});

const fallback = z.strictObject({
  upstream: name.describe("An upstream's name"),
  model: name.optional().describe("Default: the model that was asked for"),
});

const RULE_TRIGGER = 'expected 1000 to 10000000 tokens, a share of the window from "1%" to "80%", or "off"';
const share = z.string().regex(/^([1-9]|[1-7]\d|80)%$/, RULE_TRIGGER);

const modelRule = z.strictObject({
  match: name.describe("A model name in which * stands for anything"),
  trigger: z.union([trigger, z.literal("off"), share], RULE_TRIGGER).optional(),
  window_tokens: z.int().min(1_000).optional(),
  price: z
    .strictObject({
      input: usdPerMillion,
      output: usdPerMillion,
      cache_read: usdPerMillion.optional(),
      cache_write: usdPerMillion.optional(),
    })
    .optional()
    .describe("US dollars per million tokens"),
  fallbacks: z.array(fallback).max(10).optional().describe("Tried in order when the model's upstream fails"),
  timeout_seconds: z
    .number()
    .positive()
    .max(3600)
    .optional()
    .describe("How long an upstream may take until its first content"),
});

/** A policy as it is written and stored: only the fields that were set. */
export const policySchema = z
  .strictObject({
    mode: z.enum(["on", "shadow", "off"]),
    preset: z.enum(PRESET_NAMES).describe("Sets the trigger unless trigger_tokens does"),
    trigger_tokens: trigger,
    min_trigger_tokens: trigger.describe("Lowest trigger that a request may ask for"),
    max_trigger_tokens: trigger.describe("Highest trigger that a request may ask for"),
    prepare_ratio: z.number().min(0.1).max(1),
    max_wait_seconds: z.number().min(0).max(600),
    retention_days: z.number().min(0).max(3650),
    notify_codex: z.boolean(),
    strategy: z.enum(["fold", "handoff"]),
    tail_tokens: tokens,
    ledger_tokens: tokens.min(200),
    summary_tokens: tokens.min(100),
    instructions: z.string().min(1).max(16_384).describe("Replaces the summary prompt"),
    reminder: z.string().min(1).max(4_000).describe("Added to every checkpoint"),
    idle_minutes: z.number().positive().max(10_080),
    daily_hour: z.int().min(0).max(23).describe("UTC"),
    summarizers: z.array(cheapModel).max(10),
    auxiliary: z.strictObject({ title: name, subagent: name, vision: name }).partial(),
    models: z.array(modelRule).max(100),
    requests_per_minute: z.int().min(1).describe("For each key"),
    summarizer_daily_usd: z.number().min(0).describe("For the tenant, by UTC day"),
    daily_usd: z
      .number()
      .min(0)
      .describe("Caps spending by UTC day: the whole tenant's, or in an override the owner's"),
    monthly_usd: z.number().min(0).describe("The same, by calendar month in UTC"),
    merge: z
      .boolean()
      .describe("In an override. With false, each field replaces the tenant's whole and changes no other"),
  })
  .partial();

export type PolicyFields = z.infer<typeof policySchema>;
export type CheapModel = z.infer<typeof cheapModel>;
export type Fallback = z.infer<typeof fallback>;
export type ModelRule = z.infer<typeof modelRule>;

/** A policy in force. */
export type Policy = PolicyFields & Required<Pick<PolicyFields, keyof typeof DEFAULT_POLICY>>;

/** Lays policies over the defaults, the last one on top: the tenant's, then a key's. */
export function resolvePolicy(...layers: PolicyFields[]): Policy {
  return layers.reduce<Policy>(overlay, { ...DEFAULT_POLICY });
}

export function changedFields(before: PolicyFields, after: PolicyFields): (keyof PolicyFields)[] {
  const fields = Object.keys({ ...before, ...after }) as (keyof PolicyFields)[];
  return fields.filter((field) => JSON.stringify(before[field]) !== JSON.stringify(after[field]));
}

/** The tenant's policy and the overrides for its owners, which are versioned as one. */
export interface Policies {
  policy: PolicyFields;
  overrides: { owner: string; policy: PolicyFields }[];
}
