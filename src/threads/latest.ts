// Orders that no request stands behind: an operator's, and those for a thread that has gone quiet.
import { cutAt } from "../compaction/cut.ts";
import { forcedCut, nextCut } from "../compaction/decide.ts";
import { Branch, isArchived } from "./archive.ts";
import { History } from "./history.ts";
import type { Order } from "./orders.ts";
import { type Known, siteOf, standingOf } from "./standing.ts";
import type { Store } from "./store.ts";
import { type Latest, latestOf } from "./turns.ts";

export interface LatestHistory extends Latest {
  branch: Branch;
  history: History;
  known: Known;
}

/** The history that the thread was last used with, where it is archived. */
export function latestHistory(store: Store): LatestHistory | undefined {
  const latest = latestOf(store);
  if (!latest?.tip.end || !isArchived(store, latest.tip)) return undefined;
  const branch = new Branch(store, latest.dialect, latest.tip);
  const history = new History(branch.outline(latest.fixed));
  return { ...latest, branch, history, known: standingOf(store, history) };
}

/**
 * An order whose checkpoint is swapped in at the next request, or undefined when there is nothing to fold. `quiet` folds
 * only what is worth it, `now` whatever it can, and `rebuild` even what is folded already.
 */
export function eagerOrder(latest: LatestHistory, kind: "quiet" | "now" | "rebuild"): Order | undefined {
  const { history, known, limits, dialect } = latest;
  const { outline } = history;
  const base = known.ready ?? known.active;
  const folded = base?.at ?? (outline.start > outline.head ? outline.start : undefined);
  const again = kind === "rebuild" && folded !== undefined ? cutAt(outline, folded) : undefined;
  const cut = kind === "quiet" ? nextCut(outline, limits, known) : (again ?? forcedCut(outline, limits, base));
  if (!cut) return undefined;
  const site = siteOf(history, dialect, cut, known, true);
  return {
    site,
    base: (known.prepared ?? known.applied)?.id,
    rebuild: kind === "rebuild",
    limits,
    canVeto: kind === "quiet",
  };
}
