// `summarizer_daily_usd`, which is the whole tenant's.
import { log } from "../../base/log.ts";
import { append } from "../audit/log.ts";
import type { Store } from "../db/store.ts";
import { currentPolicies } from "../policies.ts";
import { enqueue } from "../webhooks/deliveries.ts";
import { periodAt, spendingIn, totalOf } from "./spending.ts";

export interface Budget {
  daily_usd: number | null;
  spent_today_usd: number;
  /** Given where `spent_today_usd` is one owner's. */
  tenant_spent_today_usd?: number;
  exhausted: boolean;
}

export function budgetOf(store: Store, owner?: string): Budget {
  const daily_usd = currentPolicies(store).policy.summarizer_daily_usd ?? null;
  // An assumed price serves only to keep a limit.
  const spending = spendingIn(store, "daily").filter((one) => one.summarizer && (daily_usd !== null || !one.assumed));
  const spent = totalOf(spending);
  const budget = { daily_usd, spent_today_usd: spent, exhausted: spent >= (daily_usd ?? Infinity) };
  if (owner === undefined) return budget;
  const own = totalOf(spending.filter((one) => one.owner === owner));
  return { ...budget, spent_today_usd: own, tenant_spent_today_usd: spent };
}

/** Tells the operator of a spent budget, once for each day and budget. */
export function checkBudget(store: Store): Budget {
  const budget = budgetOf(store);
  const { daily_usd, spent_today_usd, exhausted } = budget;
  const mark = `${periodAt("daily", Date.now())} ${daily_usd}`;
  if (exhausted && store.storage.kv.get("budget-told") !== mark) {
    store.storage.kv.put("budget-told", mark);
    const details = { daily_usd, spent_today_usd };
    append(store, { actor: "foldgate", action: "budget.exhausted", details });
    enqueue(store, "budget.exhausted", details);
    log("budget_exhausted", { tenant: store.record.name, ...details });
  }
  return budget;
}
