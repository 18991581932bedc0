import { matches } from "../../base/patterns.ts";
import type { Policy } from "../../policy/schema.ts";

/** What each part of a fold may take, in tokens. */
export interface Budgets {
  tail: number;
  ledger: number;
  summary: number;
}

/** The sizes, in tokens, that govern one request. Its budgets are those for a room as large as the trigger. */
export interface Limits extends Budgets {
  prepare: number;
  trigger: number;
  ceiling: number;
  /** The budgets that the policy sets. The others follow the room. */
  set?: Partial<Budgets>;
  /** The policy's own limits, where these are tighter ones for a request that the upstream has refused. */
  roomy?: Limits;
}

function clamp(value: number, low: number, high: number): number {
  return Math.round(Math.min(Math.max(value, low), high));
}

function ruleTrigger(policy: Policy, model: string): number | string | undefined {
  return policy.models?.find((rule) => rule.trigger !== undefined && matches(rule.match, model))?.trigger;
}

/** Whether the gateway compacts for this model, or leaves that to the client and the provider. */
export function folds(policy: Policy, model: string): boolean {
  return policy.mode === "on" && ruleTrigger(policy, model) !== "off";
}

/** `window` is the model's, where it is known. `asked` is the trigger that the request names. */
export function limitsFor(policy: Policy, model: string, window = Infinity, asked?: number): Limits {
  const rule = ruleTrigger(policy, model);
  const ruled = typeof rule === "string" ? (window * Number.parseInt(rule, 10)) / 100 : rule;
  let wanted = ruled !== undefined && Number.isFinite(ruled) ? ruled : policy.trigger_tokens;
  if (asked !== undefined) {
    wanted = clamp(asked, policy.min_trigger_tokens ?? 1_000, policy.max_trigger_tokens ?? 10_000_000);
  }
  const trigger = Math.round(Math.min(wanted, window * 0.8));
  const tail = policy.strategy === "handoff" ? 0 : policy.tail_tokens;
  const set = { tail, ledger: policy.ledger_tokens, summary: policy.summary_tokens };
  return {
    prepare: Math.round(trigger * policy.prepare_ratio),
    trigger,
    ceiling: Math.round(Math.min(trigger * 2, window * 0.9)),
    ...budgetsFor(set, trigger, trigger),
    set,
  };
}

/** `room` is what the trigger leaves for the history. A budget that is set must still leave some of it free. */
export function budgetsFor(set: Partial<Budgets>, trigger: number, room: number): Budgets {
  // Every token of a ledger is paid for on every turn, and a low trigger is chosen to save money.
  const ledgerShare = Math.min(Math.max(trigger / 300_000, 1 / 5), 1 / 3);
  const budget = (chosen: number | undefined, scaled: number): number => clamp(chosen ?? scaled, 0, room * 0.5);
  return {
    tail: budget(set.tail, room * 0.04),
    ledger: budget(set.ledger, clamp(room * ledgerShare, 300, 60_000)),
    summary: budget(set.summary, clamp(room * 0.05, 200, 4_000)),
  };
}

/** The budget for standing instructions, beside the ledger's. */
export function standingTokens({ trigger }: Limits): number {
  return clamp(trigger * 0.25, Math.min(4_000, trigger * 0.5), 40_000);
}
