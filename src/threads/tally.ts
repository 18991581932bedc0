// What folding has done for a thread lately, by the measure of the usage.
import { countTurn, startComparison } from "../tenants/usage/saving.ts";
import type { Access } from "./access.ts";
import { turnsSince } from "./db/turns.ts";
import type { Lifecycle } from "./lifecycle.ts";

export interface Tally {
  requests: number;
  folds: number;
  /** Input tokens, against a client that compacts by itself. */
  saved_tokens: number;
}

/** It reports to the tenant first, since a gateway on one machine may stop before the alarm. */
export async function tally(lifecycle: Lifecycle, access: Access, since: number): Promise<Tally> {
  const db = lifecycle.find(access)?.db;
  const total = { requests: 0, folds: 0, saved_tokens: 0 };
  if (!db) return total;
  const comparison = startComparison();
  for (const turn of turnsSince(db)) {
    const { baseline_input_tokens = turn.input } = countTurn(comparison, turn, {});
    if (turn.at < since) continue;
    total.requests++;
    total.folds += Number(turn.swap);
    total.saved_tokens += baseline_input_tokens - turn.input;
  }
  await lifecycle.report(db);
  return total;
}
