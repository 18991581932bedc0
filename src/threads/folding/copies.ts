// A stored checkpoint never changes, so other pins or a late summary go into a copy that replaces it.
import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { joinFacts, splitFacts } from "../../compaction/checkpoint/notes.ts";
import {
  findCheckpoint,
  loadCheckpoint,
  type NewCheckpoint,
  pinnedText,
  type StoredCheckpoint,
  saveCheckpoint,
} from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { mintId } from "../ids.ts";

export function saveCopy(
  db: Database,
  original: Checkpoint,
  changes: Partial<Checkpoint>,
  about: NewCheckpoint,
): StoredCheckpoint {
  const copy = { ...original, id: mintId("cmp", db.identity.key), ...changes };
  saveCheckpoint(db, copy, { ...about, replaces: original.id });
  return findCheckpoint(db, copy.id) as StoredCheckpoint;
}

/** The checkpoint's facts with today's pins. A thread that never had any leaves those that the checkpoint came with. */
export function repinned(db: Database, { facts }: Checkpoint): string {
  const { ledger, notes } = splitFacts(facts);
  return joinFacts(ledger, { ...notes, pins: pinnedText(db) ?? notes.pins });
}

/** Stores a job's checkpoint. Where a ledger-only one has gone ahead of it, a copy of that gets the summary. */
export function saveMade(db: Database, made: Checkpoint, about: NewCheckpoint): void {
  const ahead = findCheckpoint(db, made.id, "awaits");
  const bare = ahead && loadCheckpoint(db, ahead.id);
  if (bare && bare.next >= made.next && bare.summarized < made.summarized) {
    const { id, summary, summarized } = made;
    const facts = joinFacts(splitFacts(bare.facts).ledger, splitFacts(made.facts).notes);
    saveCopy(db, bare, { id, summary, summarized, facts }, { ...ahead, eager: true, prompted: false, awaits: null });
  } else saveCheckpoint(db, made, about);
}

/** The stored checkpoint, or a copy of it if it was made with other pins than today's. */
export function withCurrentPins(db: Database, stored: StoredCheckpoint): StoredCheckpoint {
  if (pinnedText(db) === undefined) return stored;
  const checkpoint = loadCheckpoint(db, stored.id);
  const facts = repinned(db, checkpoint);
  return facts === checkpoint.facts ? stored : saveCopy(db, checkpoint, { facts }, stored);
}
