// `daily_usd` and `monthly_usd`. The Tenant object works out which are reached, and requests read that from its cache.
import { Refusal } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { append } from "../audit/log.ts";
import { isoTime, type Store } from "../db/store.ts";
import { currentPolicies } from "../policies.ts";
import type { Caller, Cap, TenantConfig } from "../types.ts";
import { enqueue } from "../webhooks/deliveries.ts";
import { type Period, spendingIn, totalOf } from "./spending.ts";

const WARNING_SHARE = 0.8;
const MAX_NAMED_MODELS = 10;
/** The events that have been sent for the caps and periods that are in force. */
const TOLD = "caps-told";

/** The OpenAI API's code for the same thing, which its clients do not retry. */
export const CAP_REACHED = "insufficient_quota";

function endOf(period: Period): string {
  const now = new Date(Date.now());
  const [year, month, day] = [now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate()];
  return isoTime(period === "daily" ? Date.UTC(year, month, day + 1) : Date.UTC(year, month + 1));
}

/** The tenant's caps and each owner's own. */
export function capsOf(store: Store): Cap[] {
  const { policy, overrides } = currentPolicies(store);
  return (["daily", "monthly"] as const).flatMap((period) => {
    const limits = [{ owner: null, policy }, ...overrides].flatMap(({ owner, policy }) => {
      const limit_usd = policy[`${period}_usd`];
      return limit_usd === undefined ? [] : { owner, limit_usd };
    });
    const all = limits.length > 0 ? spendingIn(store, period) : [];
    const byOwner = Map.groupBy(all, ({ owner }) => owner);
    return limits.map(({ owner, limit_usd }): Cap => {
      const spending = owner === null ? all : (byOwner.get(owner) ?? []);
      const spent_usd = totalOf(spending);
      const unpriced_models = [...new Set(spending.flatMap(({ assumed }) => assumed ?? []))].slice(0, MAX_NAMED_MODELS);
      const reached = spent_usd >= limit_usd;
      return { owner, period, limit_usd, spent_usd, reached, resets_at: endOf(period), unpriced_models };
    });
  });
}

function eventsFor({ spent_usd, limit_usd, reached }: Cap): ("cap.warning" | "cap.reached")[] {
  if (reached) return ["cap.warning", "cap.reached"];
  return spent_usd >= Number((limit_usd * WARNING_SHARE).toFixed(9)) ? ["cap.warning"] : [];
}

/** Tells the operator, once for each period and limit. Returns whether there was news. */
export function announceCaps(store: Store): boolean {
  const due = capsOf(store).flatMap((cap) =>
    eventsFor(cap).map((type) => {
      const mark = JSON.stringify([type, cap.owner, cap.period, cap.limit_usd, cap.resets_at]);
      return { type, cap, mark };
    }),
  );
  const told = store.storage.kv.get<string[]>(TOLD) ?? [];
  const news = due.filter(({ mark }) => !told.includes(mark));
  if (news.length > 0)
    store.storage.kv.put(
      TOLD,
      due.map(({ mark }) => mark),
    );
  for (const { type, cap } of news) {
    const { reached: _, unpriced_models, ...details } = cap;
    append(store, { actor: "foldgate", action: type, details });
    enqueue(store, type, { ...details, unpriced_models });
    log(type.replace(".", "_"), { tenant: store.record.name, ...details });
  }
  return news.length > 0;
}

/** Of the caps that stop an owner now, the one that lasts longest. */
export function stoppedBy({ reachedCaps = [] }: TenantConfig, owner: string | undefined): Cap | undefined {
  const now = isoTime();
  return reachedCaps.findLast((cap) => (cap.owner === null || cap.owner === owner) && now < cap.resets_at);
}

function dollars(amount: number): string {
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 6 });
}

/** Refuses a request that would spend, once a cap is reached. It calls no object. */
export function requireUnderCap({ tenant, owner }: Caller): void {
  const cap = stoppedBy(tenant, owner);
  if (!cap) return;
  const { period, limit_usd, spent_usd, resets_at, unpriced_models } = cap;
  const who = cap.owner === null ? `The tenant ${tenant.name}` : `The owner ${owner}`;
  const assumed = ` Models with no price are counted at an assumed one: ${unpriced_models.join(", ")}.`;
  const message =
    `${who} has spent ${dollars(spent_usd)} and reached its ${period} spending cap of ${dollars(limit_usd)}. ` +
    `The cap resets at ${resets_at.slice(0, 10)} 00:00 UTC. An admin can raise ${period}_usd in Foldgate's policy.` +
    (unpriced_models.length > 0 ? assumed : "");
  const retryAfter = Math.ceil((Date.parse(resets_at) - Date.now()) / 1000);
  throw new Refusal(429, CAP_REACHED, message, { retryAfter });
}
