import type { Buffer } from "node:buffer";
import type { History, Position } from "../history/history.ts";
import type { Database } from "./database.ts";

/** The items that one request added to a history. */
export type Segment = Position & { start: number; parent: string };

/** `items` is a JSON array. */
export type NewSegment = Segment & { items: Uint8Array };

export function isArchived(db: Database, { end, hash }: Position): boolean {
  return end === 0 || !!db.first("SELECT 1 FROM segments WHERE end = ? AND hash = ?", end, hash);
}

/** How many of the history's items are archived, and the longest other histories that it could go on as. */
export function findInArchive(db: Database, history: History): { archived: number; others: Position[] } {
  const query = "SELECT end, hash FROM segments WHERE end <= ? ORDER BY end DESC";
  const others: Position[] = [];
  for (const tip of db.scan<Position>(query, history.length)) {
    if (history.continues(tip)) return { archived: tip.end, others };
    others.push(tip);
  }
  return { archived: 0, others };
}

export function archivedLength(db: Database, history: History): number {
  return findInArchive(db, history).archived;
}

/** Skips what is there already, and what has lost its parent to an erasure: the next request brings all of that again. */
export function append(db: Database, segments: NewSegment[]): void {
  for (const { items, ...segment } of segments) {
    if (isArchived(db, segment) || !isArchived(db, { end: segment.start, hash: segment.parent })) continue;
    // The row comes last: items without one are only written again.
    db.put(`items/${segment.hash}`, items);
    db.insert("segments", segment);
  }
}

/** The segments that lead to `tip`, oldest first, from after `since` if they pass it. */
export function segmentsTo(db: Database, tip: Position, since?: Position): Segment[] {
  const query = `
    WITH RECURSIVE path AS (
      SELECT * FROM segments WHERE end = ?1 AND hash = ?2 AND hash <> ?3
      UNION ALL
      SELECT s.* FROM path JOIN segments s ON s.end = path.start AND s.hash = path.parent WHERE s.hash <> ?3
    ) SELECT * FROM path`;
  return db.rows<Segment>(query, tip.end, tip.hash, since?.hash ?? "").reverse();
}

/** Removes a history's segments from its end, back to the first that something else needs. */
export function pruneBranch(db: Database, tip: Position): void {
  const query = `
    SELECT * FROM segments WHERE end = ?1 AND hash = ?2
    AND NOT EXISTS (SELECT 1 FROM segments WHERE end > ?1 AND parent = ?2)
    AND ?2 NOT IN (SELECT tipHash FROM checkpoints UNION ALL SELECT hash FROM responses)
    AND ?2 NOT IN (SELECT hash FROM jobs WHERE state = 'pending')`;
  for (let last = db.first<Segment>(query, tip.end, tip.hash); last; last = db.first(query, last.start, last.parent)) {
    db.rows("DELETE FROM segments WHERE end = ? AND hash = ?", last.end, last.hash);
    db.remove(`items/${last.hash}`);
  }
}

export function allSegments(db: Database): Segment[] {
  return db.rows<Segment>("SELECT * FROM segments");
}

export function itemsOf(db: Database, segment: Segment): Buffer {
  return db.get(`items/${segment.hash}`);
}
