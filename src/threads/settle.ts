// Gets a checkpoint for a request that cannot go on without one, and prepares one for a thread that soon will not.
import { type Cut, cutAt, weigh } from "../compaction/cut.ts";
import { decide, forcedCut, isOverCeiling, nextCut, overflowCut } from "../compaction/decide.ts";
import { sum } from "../compaction/outline.ts";
import { isArchived } from "./archive.ts";
import type { History } from "./history.ts";
import { isBackedOff, type Jobs } from "./jobs.ts";
import { carryOutLedgerOnly, type Order, settingsOf } from "./orders.ts";
import { appliedOf, type Plan, proceed, type Visit } from "./plan.ts";
import { type Known, siteOf, standingOf } from "./standing.ts";
import type { Store } from "./store.ts";
import { compactionsSince } from "./turns.ts";

/** A checkpoint answers a client's request for one while less than this share of the context has come since. */
const LITTLE = 0.35;

export interface Need {
  /** The request is too large, the client asked for compaction, or the upstream reported an overflow. */
  reason: "size" | "asked" | "overflow";
  seconds: number;
  focus?: string;
}

export interface Workings {
  store: Store;
  jobs: Jobs;
  /** Sets the alarm that sees a job through, whatever becomes of the request. */
  wake(): void;
}

function orderFor(history: History, visit: Visit, known: Known, cut: Cut): Order {
  const { dialect, limits, instructions } = visit;
  const canVeto = !isOverCeiling(history.outline, limits, known);
  return {
    site: siteOf(history, dialect, cut, known),
    base: (known.ready && known.ready.at < cut.at ? known.prepared : known.applied)?.id,
    limits,
    instructions,
    canVeto,
  };
}

/** Orders a checkpoint in the background if the history's size calls for one. */
export function prepare({ store, jobs, wake }: Workings, history: History, visit: Visit): void {
  const known = standingOf(store, history);
  const decision = decide(history.outline, visit.limits, known);
  const cut = decision === "prepare" || decision === "wait" ? nextCut(history.outline, visit.limits, known) : undefined;
  if (!cut || !isArchived(store, history.tip)) return;
  const job = jobs.find(history);
  if (job?.state === "pending" || isBackedOff(job)) return;
  jobs.add(orderFor(history, visit, known, cut), job);
  wake();
}

function answersAsk({ outline, limits, instructions }: Visit, known: Known, focus?: string): boolean {
  const checkpoint = known.prepared ?? known.applied;
  if (!checkpoint || focus || instructions) return false;
  if (checkpoint.prompted && weigh(outline, known.ready ?? known.active).tokens < limits.trigger) return true;
  const context = Math.min(limits.trigger, weigh(outline, known.active).tokens);
  return !checkpoint.ledgerOnly && sum(outline.tokens, checkpoint.tip.end) <= LITTLE * context;
}

/** The cut that is still to be made. `made` is the newest checkpoint from before this request's own attempt. */
function wantedCut(visit: Visit, need: Need, known: Known, made: number): Cut | undefined {
  const { outline, limits } = visit;
  if (need.reason === "size")
    return decide(outline, limits, known) === "wait" ? nextCut(outline, limits, known) : undefined;
  if ((known.prepared?.seq ?? 0) > made) return undefined;
  const { active, ready } = known;
  if (need.reason === "asked") {
    const cut = answersAsk(visit, known, need.focus) ? undefined : forcedCut(outline, limits, active);
    // A prepared checkpoint that will not do is made again where it is, and its tail stays.
    return cut && ready && cut.at < ready.at ? cutAt(outline, ready.at) : cut;
  }
  const halved = ready && weigh(outline, ready).tokens <= weigh(outline, active).tokens / 2;
  return halved ? undefined : overflowCut(outline, limits, known);
}

function lastId(store: Store, query: string): number {
  return store.first<{ last: number | null }>(query)?.last ?? 0;
}

export async function settle(
  { store, jobs, wake }: Workings,
  history: History,
  visit: Visit,
  need: Need,
): Promise<Plan> {
  if (!isArchived(store, history.tip)) throw new Error("A history is folded only once it is archived");
  const settings = await settingsOf(store.identity);
  const deadline = Date.now() + need.seconds * 1000;
  const compacted = lastId(store, "SELECT max(id) AS last FROM compactions");
  const asked = need.reason === "asked";
  let made = Infinity;
  const wanted = (): { known: Known; order?: Order } => {
    const known = standingOf(store, history);
    const cut = wantedCut(visit, need, known, made);
    const order = cut && orderFor(history, visit, known, cut);
    return { known, order: order && { ...order, focus: need.focus, canVeto: order.canVeto && need.reason === "size" } };
  };

  // A job under way may be enough. If it is not, this request makes one attempt of its own.
  for (let { order } = wanted(); order && made === Infinity; { order } = wanted()) {
    let job = jobs.find(history);
    if (job?.state !== "pending") {
      if (!asked && isBackedOff(job) && (job?.state === "failed" || order.canVeto)) break;
      made = lastId(store, "SELECT max(seq) AS last FROM checkpoints");
      job = jobs.add(order, job);
      wake();
    }
    if (!(await jobs.waitFor(job, deadline, asked))) break;
  }

  const { order } = wanted();
  if (order && !order.canVeto) carryOutLedgerOnly(store, settings, order);
  const known = standingOf(store, history);
  const calls = compactionsSince(store, compacted).flatMap((compaction) => compaction.calls);
  if (!asked) return { ...proceed(store, history, { ...visit, prompts: visit.prompts && "also" }, known, true), calls };
  const checkpoint = known.prepared ?? known.applied;
  return { archived: history.length, applied: checkpoint && appliedOf(store, checkpoint), calls };
}
