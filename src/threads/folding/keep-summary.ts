// A checkpoint for which no summary was written must not take the place of one that has a summary.
import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { findAtCut, loadCheckpoint, type Placement } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";

export function losesSummary(made: Checkpoint, earlier: Checkpoint | undefined): boolean {
  return !!earlier?.summary && (!made.summary || made.summarized < earlier.summarized);
}

/** `earlier` folds the same items as `made`. */
export function keepingSummary(made: Checkpoint, earlier: Checkpoint | undefined): Checkpoint {
  if (!earlier || !losesSummary(made, earlier)) return made;
  return { ...made, summary: earlier.summary, summarized: earlier.summarized };
}

/** The checkpoint that a new one at this place supersedes without continuing it. */
export function supersededAt(db: Database, place: Placement): Checkpoint | undefined {
  const stored = findAtCut(db, place);
  return stored && loadCheckpoint(db, stored.id);
}
