// What was spent today and this month, which the caps and the summarizer budget are held against.
import { layerOf } from "../../policy/overlay.ts";
import { resolvePolicy } from "../../policy/schema.ts";
import { priceAt, ruledRates, type Tokens } from "../../providers/models.ts";
import { isoTime, type Store } from "../db/store.ts";
import { currentPolicies } from "../policies.ts";
import type { Cap } from "../types.ts";

/** US dollars per million tokens for a model that has no price. Few models cost more. */
const ASSUMED_RATES = { input: 15, output: 75, cache_read: 1.5, cache_write: 18.75 };
const AMOUNTS = ["usd", "input", "cached", "cacheWrite", "output"] as const;

export type Period = Cap["period"];

/** One call to a model. `usd` is absent where the model has no price. */
export interface Charge extends Tokens {
  at: number;
  model: string;
  summarizer: boolean;
  usd: number | undefined;
}

export interface Spent {
  owner: string;
  summarizer: boolean;
  usd: number;
  /** The model, where `usd` comes from the assumed rates. */
  assumed: string | undefined;
}

type Row = Record<(typeof AMOUNTS)[number] | "summarizer", number> & { owner: string; unpriced_model: string };

/** The day or the month, in UTC. */
export function periodAt(period: Period, at: number): string {
  return isoTime(at).slice(0, period === "daily" ? 10 : 7);
}

/** A model with no price keeps its tokens, so that a price which it is given later takes the assumed one's place. */
export function addSpending(store: Store, owner: string, charges: Charge[]): void {
  const sql = `INSERT INTO spending (period, owner, summarizer, unpriced_model, ${AMOUNTS})
    VALUES (?, ?, ?, ?, ${AMOUNTS.map(() => "?")})
    ON CONFLICT DO UPDATE SET ${AMOUNTS.map((amount) => `${amount} = ${amount} + excluded.${amount}`)}`;
  for (const period of ["daily", "monthly"] as const) {
    const keyOf = ({ at, summarizer, usd, model }: Charge): string =>
      JSON.stringify([periodAt(period, at), owner, Number(summarizer), usd === undefined ? model : ""]);
    for (const [key, group] of Map.groupBy(charges, keyOf)) {
      const sums = AMOUNTS.map((amount) => group.reduce((sum, charge) => sum + (charge[amount] ?? 0), 0));
      store.run(sql, ...JSON.parse(key), ...sums);
    }
  }
  store.run("DELETE FROM spending WHERE period < ?", periodAt("monthly", Date.now()));
}

/** The present day's or month's spending. */
export function spendingIn(store: Store, period: Period): Spent[] {
  const { policy, overrides } = currentPolicies(store);
  return store.run<Row>("SELECT * FROM spending WHERE period = ?", periodAt(period, Date.now())).map((row) => {
    const { owner, unpriced_model: model } = row;
    const spent = { owner, summarizer: !!row.summarizer, usd: row.usd, assumed: undefined };
    if (!model) return spent;
    const rates = ruledRates(resolvePolicy(policy, layerOf({ policy, overrides }, owner)), model);
    return { ...spent, usd: priceAt(rates ?? ASSUMED_RATES)(row), assumed: rates ? undefined : model };
  });
}

/** Rounded, so that ten requests of $0.10 reach a limit of $1. */
export function totalOf(spending: Spent[]): number {
  return Number(spending.reduce((sum, { usd }) => sum + usd, 0).toFixed(9));
}
