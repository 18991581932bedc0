import { type Price, priceOf } from "../../providers/models.ts";
import { upstreamFor } from "../../providers/upstream.ts";
import { summarizersOf } from "../../summarizer/chain.ts";
import { isoTime, type Store } from "../db/store.ts";
import { addCounts } from "../metrics/counters.ts";
import { countsIn } from "../metrics/metrics.ts";
import { policyFor } from "../policies.ts";
import { type Activity, activityAfter } from "../threads/activity.ts";
import type { ThreadRow } from "../threads/list.ts";
import type { Compaction, TenantConfig, ThreadReport, Turn } from "../types.ts";
import { sumOf, type UsageCounts } from "./counts.ts";
import { type Comparison, countTurn, type Prices, startComparison } from "./saving.ts";
import { addSpending, type Charge } from "./spending.ts";
import { addUsage, dayOf } from "./usage.ts";

type SummarizerCall = Compaction["calls"][number];

/** How far a thread's reports have been counted. */
interface Progress {
  turn: number;
  compaction: number;
  comparison?: Comparison;
}

/** Looked up before a report is counted, so that the counting is one transaction. */
export interface PriceList {
  turns: Map<string, Prices>;
  calls: Map<SummarizerCall, Price | undefined>;
  /** The model that would write shadow mode's summaries. */
  summarizer: string | undefined;
}

function routeOf({ upstream, model }: Turn): string {
  return JSON.stringify([upstream, model]);
}

export function priceOfCall(
  tenant: TenantConfig,
  owner: string,
  call: { upstream?: string | null; model: string },
): Promise<Price | undefined> {
  const upstream =
    tenant.upstreams.find(({ name }) => name === call.upstream) ?? upstreamFor(tenant.upstreams, call.model);
  return priceOf(policyFor(tenant, owner), upstream, call.model);
}

export async function pricesFor(tenant: TenantConfig, { owner, turns, compactions }: ThreadReport): Promise<PriceList> {
  const [first] = summarizersOf(tenant.upstreams, policyFor(tenant, owner));
  const prices: PriceList = { turns: new Map(), calls: new Map(), summarizer: first?.model };
  const cheap = first && { upstream: first.upstream.name, model: first.model };
  for (const [route, turn] of new Map(turns.map((turn) => [routeOf(turn), turn]))) {
    prices.turns.set(route, {
      model: await priceOfCall(tenant, owner, turn),
      summarizer: cheap && (await priceOfCall(tenant, owner, cheap)),
    });
  }
  for (const call of compactions.flatMap(({ calls }) => calls))
    prices.calls.set(call, await priceOfCall(tenant, owner, call));
  return prices;
}

function countCall(call: SummarizerCall, usd: number | undefined): Partial<UsageCounts> {
  const cost = usd ?? 0;
  return {
    summarizer_input_tokens: call.input,
    summarizer_output_tokens: call.output,
    summarizer_cost_usd: cost,
    net_saving_usd: -cost,
    summarizer_failures: Number(call.failure !== undefined),
    unpriced_calls: Number(usd === undefined),
  };
}

/** Lists the thread and adds to the usage what is new in its report. */
export function recordReport(store: Store, report: ThreadReport, prices: PriceList): void {
  const created_at = isoTime(report.createdAt);
  const [stored] = store.run<ThreadRow & Activity & { progress: string }>(
    "SELECT * FROM threads WHERE id = ?",
    report.key,
  );
  if (stored && stored.created_at > created_at) return;
  const known = stored?.created_at === created_at ? stored : undefined;
  const row = known ?? { model: null, tokens: 0, unfolded_tokens: 0, requests: 0, compactions: 0, used_at: created_at };
  const progress: Progress = known ? JSON.parse(known.progress) : { turn: -1, compaction: -1 };
  const additions: Parameters<typeof addUsage>[1] = [];
  const add = (at: number, model: string, counts: Partial<UsageCounts>): void => {
    additions.push({ key: { day: dayOf(at), owner: report.owner, model }, counts });
  };
  const charges: Charge[] = [];

  for (const reported of report.turns) {
    // A thread that still runs the release before reports no size.
    const turn = { ...reported, size: reported.size ?? reported.input };
    if (turn.id <= progress.turn) continue;
    progress.turn = turn.id;
    // The requests that an index counts have nothing to do with each other.
    const comparison = (report.listed && progress.comparison) || startComparison();
    progress.comparison = comparison;
    const price = prices.turns.get(routeOf(turn)) ?? {};
    const counts = countTurn(comparison, turn, price);
    add(turn.at, turn.model, counts);
    if (counts.shadow_compactions && prices.summarizer && !price.summarizer) {
      add(turn.at, prices.summarizer, { unpriced_calls: 1 });
    }
    charges.push({ ...turn, summarizer: false, usd: price.model?.(turn) });
    if (!turn.side) Object.assign(row, { model: turn.model, tokens: turn.size, unfolded_tokens: turn.unfolded });
    row.requests++;
  }
  for (const { id, at, outcome, checkpoint, calls } of report.compactions) {
    if (id <= progress.compaction) continue;
    progress.compaction = id;
    for (const call of calls) {
      const tokens = { ...call, cacheWrite: 0 };
      const usd = prices.calls.get(call)?.(tokens);
      add(at, call.model, countCall(call, usd));
      charges.push({ ...tokens, at, summarizer: true, usd });
    }
    if (checkpoint === null) continue;
    add(at, row.model ?? "", { compactions: 1, ledger_only: Number(outcome === "ledger_only") });
    row.compactions++;
  }

  addUsage(store, additions);
  addSpending(store, report.owner, charges);
  addCounts(store.storage, countsIn(sumOf(additions.map(({ counts }) => counts))));
  const { key: id, name, owner, listed, usedAt } = report;
  const used_at = isoTime(Math.max(usedAt, Date.parse(row.used_at)));
  const facts = { id, name, owner, listed: Number(listed), created_at, used_at, progress: JSON.stringify(progress) };
  store.put("threads", { ...row, ...facts, ...activityAfter(known, report) }, "REPLACE");
}
