// A fork or a sub-agent starts from its parent's checkpoints and pins, where the two histories match.

import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { isArchived } from "../db/archive.ts";
import * as stored from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { latestOf } from "../db/turns.ts";
import type { History } from "../history/history.ts";
import { match } from "../history/match.ts";
import type { PlanRequest } from "./plan.ts";
import { type Renewal, renewalOf } from "./returned.ts";
import { readState } from "./state.ts";

export interface Inheritance {
  checkpoints: { about: stored.StoredCheckpoint; checkpoint: Checkpoint }[];
  swap: stored.Swap | undefined;
  pins: stored.Pin[] | undefined;
  /** For the checkpoint that the fork has sent back. */
  renewal?: Renewal;
}

/** Allows for the edits that a thread outlasts, which its forks have too. */
function isArchivedInPart(db: Database, request: PlanRequest): boolean {
  const matched = match(db, request, { named: !!db.identity.name, save: false });
  return matched.type === "compare" || matched.archived > 0;
}

/** Undefined when this thread has nothing for that history. */
export function inheritanceFor(db: Database, history: History, request: PlanRequest): Inheritance | undefined {
  const { active, prepared, swap } = readState(db, history, request);
  const abouts = [active, prepared].filter((about) => about !== undefined);
  const checkpoints = abouts.map((about) => ({ about, checkpoint: stored.loadCheckpoint(db, about.id) }));
  const pins = stored.pinsOf(db);
  if (checkpoints.length > 0) return { checkpoints, swap, pins };
  const renewal = request.returned ? renewalOf(db, request.returned) : undefined;
  if (renewal) return { checkpoints, swap: undefined, pins, renewal };
  if (!pins) return undefined;
  const madeItem = request.returned && stored.findCheckpoint(db, request.returned);
  const related = madeItem || latestOf(db)?.root === history.root || isArchivedInPart(db, request);
  return related ? { checkpoints, swap: undefined, pins } : undefined;
}

/** The checkpoints keep their ids, and so their text: the fork shares its parent's prompt cache. */
export function inherit(db: Database, history: History, { checkpoints, swap, pins }: Inheritance): void {
  db.atomically(() => {
    for (const { about, checkpoint } of checkpoints) {
      if (stored.findCheckpoint(db, about.id)) continue;
      // A missing summary is made up from the archive, and the fork's will hold its own history, not its parent's.
      const own = about.ledgerOnly && { tip: history.tip, span: { ...about.span, end: history.length } };
      stored.saveCheckpoint(db, checkpoint, { ...about, ...own, prompted: false, replaces: null });
    }
    if (swap) stored.addSwap(db, history, swap);
    if (pins && !stored.pinsOf(db)) stored.setPins(db, pins);
  });
}

/**
 * The request that inherited a ledger-only checkpoint may have failed, and its history never be archived. The checkpoint
 * then moves to an archived history that has `used` it.
 */
export function settleInherited(db: Database, history: History, used: string): void {
  const about = stored.findCheckpoint(db, used);
  const isAdrift = about?.ledgerOnly && !isArchived(db, about.tip) && history.continues(about.cut);
  if (isAdrift && isArchived(db, history.tip)) stored.moveToHistory(db, about, history);
}
