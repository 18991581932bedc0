import { PRESET_NAMES, PRESET_TRIGGERS, type Preset, SUMMARIZER_TIMEOUT_SECONDS } from "../../../policy/defaults.ts";
import type { PolicyFields } from "../../../policy/schema.ts";

export interface FieldSpec {
  label: string;
  help?: string;
  /** Default: a number, though other text is passed on for the gateway to judge. */
  kind?: "text" | "long" | "boolean";
  /** Each value with its title. */
  choices?: [string, string][];
  unit?: string;
  /** What holds while it is not set. */
  unset?: string;
  /** Where it can be set, if not in both. */
  only?: "tenant" | "override";
}

type Lists = "summarizers" | "models";
type Auxiliary = `auxiliary.${keyof NonNullable<PolicyFields["auxiliary"]>}`;
export type FieldPath = Exclude<keyof PolicyFields, Lists | "auxiliary"> | Auxiliary;

const scaled = { unit: "tokens", unset: "Scales with the trigger" };
const cap = { unset: "No limit", help: "On all models, in UTC. Past it, requests are refused." };
const sameModel = { kind: "text", unset: "The client's choice" } as const;

/** The types make sure that no field of the policy is missing from the form. */
export const FIELDS: Record<FieldPath, FieldSpec> = {
  preset: { label: "Preset", kind: "text" },
  mode: {
    label: "Mode",
    help: "Shadow changes nothing, and reports what it would save.",
    choices: [
      ["on", "On"],
      ["shadow", "Shadow"],
      ["off", "Off"],
    ],
  },
  trigger_tokens: { label: "Trigger", unit: "tokens", help: "Capped at 80% of the model's window." },
  prepare_ratio: { label: "Prepare from", unit: "× trigger", help: "Where work starts in the background." },
  max_wait_seconds: { label: "Longest wait", unit: "seconds", help: "For a request that must be folded first." },
  min_trigger_tokens: { label: "Lowest trigger a request may ask for", unit: "tokens", unset: "No limit" },
  max_trigger_tokens: { label: "Highest trigger a request may ask for", unit: "tokens", unset: "No limit" },
  idle_minutes: { label: "Fold when idle for", unit: "minutes", unset: "Never" },
  daily_hour: { label: "Fold every day at", unit: "h UTC", unset: "Never" },
  strategy: {
    label: "Strategy",
    unset: "Fold",
    choices: [
      ["fold", "Fold: keep the newest steps"],
      ["handoff", "Handoff: keep no tail"],
    ],
  },
  tail_tokens: { label: "Tail", ...scaled },
  ledger_tokens: { label: "Ledger", ...scaled },
  summary_tokens: { label: "Summary", ...scaled },
  instructions: {
    label: "Instructions",
    kind: "long",
    unset: "The built-in prompt",
    help: "Replaces the summary prompt.",
  },
  reminder: { label: "Reminder", kind: "long", unset: "None", help: "Added to every checkpoint." },
  "auxiliary.title": { label: "Model for titles", ...sameModel },
  "auxiliary.subagent": { label: "Model for sub-agents", ...sameModel },
  "auxiliary.vision": { label: "Model for images", ...sameModel },
  notify_codex: {
    label: "Have Codex compact",
    kind: "boolean",
    help: "It then sheds its own history at each swap.",
    choices: [
      ["true", "Yes"],
      ["false", "No"],
    ],
  },
  retention_days: { label: "Keep threads for", unit: "days", help: "From their last use. 0 keeps no text." },
  requests_per_minute: { label: "Rate limit", unit: "a minute", unset: "No limit", help: "Requests, for each key." },
  summarizer_daily_usd: {
    label: "Summarizer budget",
    unit: "USD a day",
    unset: "No limit",
    only: "tenant",
    help: "For the tenant. Past it, checkpoints are ledger-only.",
  },
  merge: {
    label: "The tenant's rules and side models",
    kind: "boolean",
    only: "override",
    unset: "Merge",
    help: "With Replace, any rule or side model here hides all of the tenant's, and a rule's trigger beats this owner's.",
    choices: [
      ["true", "Merge"],
      ["false", "Replace"],
    ],
  },
  daily_usd: { label: "Daily cap", unit: "USD", ...cap },
  monthly_usd: { label: "Monthly cap", unit: "USD", ...cap },
};

/** What a policy holds, or a row of one of its lists. */
export interface Shape {
  columns: Record<string, FieldSpec>;
  lists?: Record<string, ListSpec>;
}

export interface ListSpec extends Shape {
  /** What one row is called. */
  noun: string;
  /** The label of the choice of an empty list, where that differs from a list that is not set. */
  none?: string;
}

const price = { unit: "$/M" };

export const LISTS: Record<Lists, ListSpec> = {
  summarizers: {
    noun: "Summarizer",
    none: "Use no summarizer",
    columns: {
      model: { label: "Model", kind: "text" },
      upstream: { label: "Upstream", kind: "text", unset: "First that matches" },
      window_tokens: { label: "Window", unit: "tokens" },
      timeout_seconds: { label: "Time-out", unit: "seconds", unset: String(SUMMARIZER_TIMEOUT_SECONDS) },
    },
  },
  models: {
    noun: "Rule",
    columns: {
      match: { label: "Model", kind: "text", unset: "* stands for anything" },
      trigger: { label: "Trigger", unset: "Tokens, 50% or off" },
      window_tokens: { label: "Window", unit: "tokens" },
      timeout_seconds: { label: "Time-out", unit: "seconds" },
      "price.input": { label: "Input", ...price },
      "price.output": { label: "Output", ...price },
      "price.cache_read": { label: "Cache read", ...price },
      "price.cache_write": { label: "Cache write", ...price },
    },
    lists: {
      fallbacks: {
        noun: "Fallback",
        none: "Never fall back",
        columns: {
          upstream: { label: "Fall back to upstream", kind: "text" },
          model: { label: "With model", kind: "text", unset: "The one asked for" },
        },
      },
    },
  },
};

export const POLICY: Shape = { columns: FIELDS, lists: LISTS };

const PRESET_TEXTS: Record<Preset, { title: string; about: string }> = {
  economy: { title: "Economy", about: "Folds early, to keep requests small." },
  balanced: { title: "Balanced", about: "Suits most coding agents." },
  roomy: { title: "Roomy", about: "Folds late, for very large windows." },
};

export const PRESETS = PRESET_NAMES.map((name) => ({ name, trigger: PRESET_TRIGGERS[name], ...PRESET_TEXTS[name] }));

interface Section {
  title: string;
  about: string;
  fields: FieldPath[];
  list?: Lists;
}

export const SECTIONS: Section[] = [
  {
    title: "When to fold",
    about: "A preset sets the trigger, unless you give one of your own.",
    fields: ["preset", "trigger_tokens", "mode", "prepare_ratio", "max_wait_seconds", "idle_minutes", "daily_hour"],
  },
  {
    title: "Summarizers",
    about: "The cheap models that write summaries, tried in order.",
    fields: [],
    list: "summarizers",
  },
  {
    title: "What to keep",
    about: "The tail stays verbatim. The ledger and the summary stand in for the rest.",
    fields: ["strategy", "tail_tokens", "ledger_tokens", "summary_tokens", "instructions", "reminder"],
  },
  {
    title: "Model rules",
    about: "For the models that match. Of each setting, the first rule that has it counts.",
    fields: ["merge"],
    list: "models",
  },
  {
    title: "Clients",
    about: "What a client may ask for, and which models do its side work.",
    fields: [
      "min_trigger_tokens",
      "max_trigger_tokens",
      "notify_codex",
      "auxiliary.title",
      "auxiliary.subagent",
      "auxiliary.vision",
    ],
  },
  {
    title: "Limits",
    about: "On storage, traffic and spending.",
    fields: ["retention_days", "requests_per_minute", "summarizer_daily_usd", "daily_usd", "monthly_usd"],
  },
];
