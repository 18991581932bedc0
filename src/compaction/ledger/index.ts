import type { Entry, View } from "../view.ts";
import { type Collecting, collect } from "./collect/index.ts";
import { rankNames } from "./collect/names.ts";
import type { Happened } from "./events.ts";
import { fit } from "./fit/index.ts";
import { fitStanding } from "./fit/standing.ts";
import { standingElement, total } from "./render/lines.ts";
import type { Ledger } from "./schema.ts";

export { renderLedger } from "./render/index.ts";
export { beforeTail } from "./render/unseen.ts";
export { emptyLedger, type Ledger, ledgerSchema } from "./schema.ts";

/** Reads a history in the words of its client. */
export interface Reader extends Pick<Collecting, "rulesFile"> {
  events(entries: Iterable<Entry>): Iterable<Happened>;
}

/** In tokens. Standing instructions have a budget beside the ledger's. */
export type LedgerBudget = { ledger: number; standing: number };

/** More names are kept than are shown, since those in the tail need no room. */
const NAMES = { perToken: 0.25, most: 2_500 };
/** The ledger is cut down to its budget after this many items, so that a long history is never all in memory. */
const BATCH = 200;
const MAX_TOOLS = 1_000;

function settle(ledger: Ledger, views: View[], budget: LedgerBudget): Ledger {
  const loads = views.flatMap((view) => view.loads ?? []);
  const next = {
    ...ledger,
    ...rankNames(ledger, views, Math.min(Math.ceil(budget.ledger * NAMES.perToken), NAMES.most)),
    ...(loads.length > 0 && { tools: [...new Set([...(ledger.tools ?? []), ...loads])].slice(-MAX_TOOLS) }),
    standing: fitStanding(ledger.standing, budget.standing),
  };
  // A process or a task that finds no room is still followed, so that later word of it is understood.
  const { running, tasks } = ledger;
  // The result is a copy, because a slice of a string keeps all of that string in memory.
  return structuredClone({ ...fit(next, budget.ledger).ledger, running, tasks });
}

/** The ledger after `entries`, the next items that the checkpoint with this `id` folds. */
export function extendLedger(
  earlier: Ledger,
  entries: Iterable<Entry>,
  reader: Reader,
  budget: LedgerBudget,
  id: string,
): Ledger {
  let ledger = structuredClone(earlier);
  const views: View[] = [];
  function* batched(): Generator<Entry> {
    for (const entry of entries) {
      if (views.length >= BATCH) ledger = settle(ledger, views.splice(0), budget);
      views.push(entry.view);
      yield entry;
    }
  }
  for (const event of reader.events(batched())) collect(ledger, event, { checkpoint: id, rulesFile: reader.rulesFile });
  return settle(ledger, views, budget);
}

export function standingSize({ standing }: Ledger): number {
  return total(standing, standingElement);
}
