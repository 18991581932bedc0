// Checkpoints, the swaps to them, and the pins that they hold.
import type { Buffer } from "node:buffer";
import { type Checkpoint, isLedgerOnly } from "../../compaction/checkpoint/checkpoint.ts";
import type { Span } from "../../compaction/checkpoint/draft.ts";
import { fits } from "../../compaction/decide/cut.ts";
import type { CheckpointFacts } from "../../compaction/decide/state.ts";
import type { DialectName } from "../../dialects/dialect.ts";
import { checkpointJson, checkpointTokens } from "../../items/item.ts";
import type { History, Position } from "../history/history.ts";
import type { Database } from "./database.ts";

/** Where in which history a checkpoint lies. */
export interface Placement {
  dialect: DialectName;
  root: string;
  /** The whole history when it was made, and the history up to the cut, which a request has to match. */
  tip: Position;
  cut: Position;
  span: Span;
}

export interface NewCheckpoint extends Placement {
  eager: boolean;
  prompted?: boolean;
  policyVersion: number;
  /** The id of the job whose summary was too late for it. */
  awaits?: string | null;
  /** The checkpoint that it is a copy of, with that summary or with today's pins. */
  replaces?: string | null;
}

/** One that was `cancelled` by the operator who asked for it never comes into use. */
export type StoredCheckpoint = Required<NewCheckpoint> &
  CheckpointFacts & { seq: number; createdAt: number; cancelled: boolean };

type Flags = Record<"eager" | "prompted" | "ledgerOnly" | "cancelled", number>;
type Columns = "id" | "seq" | "createdAt" | "dialect" | "root" | "tokens" | "policyVersion" | "awaits" | "replaces";
type CheckpointRow = Pick<StoredCheckpoint, Columns> & Position & Flags & { tipHash: string; span: string };

/** With no checkpoint, a swap only takes the thinking out of what precedes it. */
export type Swap = Position & { checkpoint: string | null };

/** Text that an operator has fixed on the thread. Every later checkpoint holds it. */
export type Pin = { id: string; text: string; at: number; by: string };

function fromRow({ end, hash, tipHash, ...row }: CheckpointRow): StoredCheckpoint {
  const span = JSON.parse(row.span) as Span;
  const flags = {
    eager: !!row.eager,
    prompted: !!row.prompted,
    ledgerOnly: !!row.ledgerOnly,
    cancelled: !!row.cancelled,
  };
  return { ...span, ...row, ...flags, span, cut: { end, hash }, tip: { end: span.end, hash: tipHash } };
}

/** The newest checkpoint that has this value in the column. */
export function findCheckpoint(
  db: Database,
  value: string,
  column: "id" | "awaits" | "replaces" = "id",
): StoredCheckpoint | undefined {
  const row = db.first<CheckpointRow>(`SELECT * FROM checkpoints WHERE ${column} = ? ORDER BY seq DESC LIMIT 1`, value);
  return row && fromRow(row);
}

/** The newest checkpoint that folds the same items of the same history. */
export function findAtCut(db: Database, { root, cut }: Placement): StoredCheckpoint | undefined {
  const query =
    "SELECT * FROM checkpoints WHERE root = ? AND end = ? AND hash = ? AND cancelled IS NULL ORDER BY seq DESC LIMIT 1";
  const row = db.first<CheckpointRow>(query, root, cut.end, cut.hash);
  return row && fromRow(row);
}

/** Oldest first. */
export function allCheckpoints(db: Database, afterSeq = 0): StoredCheckpoint[] {
  return db.rows<CheckpointRow>("SELECT * FROM checkpoints WHERE seq > ? ORDER BY seq", afterSeq).map(fromRow);
}

/** Those that an operator is shown, oldest first. */
export function shownCheckpoints(db: Database): StoredCheckpoint[] {
  return allCheckpoints(db).filter(({ cancelled }) => !cancelled);
}

/** The checkpoint that is ready to follow `active` in this history. A tight one is only for a request that was `refused`. */
export function findPrepared(
  db: Database,
  history: History,
  active?: StoredCheckpoint,
  refused = false,
): StoredCheckpoint | undefined {
  const query =
    "SELECT * FROM checkpoints WHERE root = +? AND end BETWEEN ? AND ? AND seq > ? AND cancelled IS NULL ORDER BY end DESC, seq DESC";
  const from = active?.at ?? 0;
  const rows = db.scan<CheckpointRow>(query, history.root, from, history.length, active?.seq ?? 0);
  const made = rows
    .filter(history.continues)
    .map(fromRow)
    .filter(({ span }) => refused || !span.tight);
  return made.find((checkpoint) => (checkpoint.at > from || checkpoint.eager) && fits(history.outline, checkpoint));
}

/**
 * Where a checkpoint has been ordered for the history of this one since it was made: the newest such with the same cut,
 * which can stand in its place, or else itself.
 */
export function findSuccessor(db: Database, id: string): StoredCheckpoint | undefined {
  const first = findCheckpoint(db, id);
  if (!first) return undefined;
  const ordered = allCheckpoints(db, first.seq).filter(
    ({ root, eager, replaces, cancelled }) => root === first.root && eager && !replaces && !cancelled,
  );
  return ordered.findLast(({ cut }) => cut.hash === first.cut.hash) ?? (ordered.length > 0 ? first : undefined);
}

export function saveCheckpoint(db: Database, checkpoint: Checkpoint, about: NewCheckpoint): void {
  const {
    dialect,
    root,
    cut,
    tip,
    span,
    eager,
    policyVersion,
    prompted = false,
    awaits = null,
    replaces = null,
  } = about;
  const place = { dialect, root, ...cut, tipHash: tip.hash, span: JSON.stringify(span) };
  const facts = { id: checkpoint.id, tokens: checkpointTokens(checkpoint), ledgerOnly: isLedgerOnly(checkpoint) };
  const row = { ...place, ...facts, eager, prompted, policyVersion, awaits, replaces, createdAt: Date.now() };
  db.atomically(() => {
    db.insert("checkpoints", row);
    db.putJson(`checkpoint/${checkpoint.id}`, checkpointJson(checkpoint));
  });
}

/** From now on, what the checkpoint folded is read from this history, which has the same items up to its cut. */
export function moveToHistory(db: Database, { id, span }: StoredCheckpoint, { tip }: History): void {
  const moved = JSON.stringify({ ...span, end: tip.end });
  db.rows("UPDATE checkpoints SET tipHash = ?, span = ? WHERE id = ?", tip.hash, moved, id);
}

export function markPrompted(db: Database, id: string): void {
  db.rows("UPDATE checkpoints SET prompted = 1 WHERE id = ?", id);
}

/** Does nothing, and returns false, once a request has taken the checkpoint up. */
export function markCancelled(db: Database, id: string): boolean {
  const query = `
    UPDATE checkpoints SET cancelled = 1
    WHERE id = ?1 AND NOT prompted AND NOT EXISTS (SELECT 1 FROM swaps WHERE checkpoint = ?1)
    AND NOT EXISTS (SELECT 1 FROM checkpoints WHERE replaces = ?1) RETURNING id`;
  return !!db.first(query, id);
}

/** The checkpoint as the item that stands for it in a history. */
export function checkpointItem(db: Database, id: string): Buffer {
  return db.get(`checkpoint/${id}`);
}

export function loadCheckpoint(db: Database, id: string): Checkpoint {
  return db.getJson<{ checkpoint: Checkpoint }>(`checkpoint/${id}`).checkpoint;
}

/** The history's newest swap that is still valid, and its checkpoint. */
export function findSwap(db: Database, history: History): { swap?: Swap; active?: StoredCheckpoint } {
  // Without the plus, SQLite plans a sorted query anew for each value that it is given.
  const query = "SELECT end, hash, checkpoint FROM swaps WHERE root = +? AND end <= ? ORDER BY end DESC, id DESC";
  for (const swap of db.scan<Swap>(query, history.root, history.length).filter(history.continues)) {
    const active = swap.checkpoint ? findCheckpoint(db, swap.checkpoint) : undefined;
    if (!active || fits(history.outline, active)) return { swap, active };
  }
  return {};
}

export function addSwap(db: Database, { root }: History, swap: Swap): void {
  db.insert("swaps", { ...swap, root, at: Date.now() });
}

export function removeSwap(db: Database, { root, tip }: History, checkpoint: string): void {
  db.rows(
    "DELETE FROM swaps WHERE root = ? AND end = ? AND hash = ? AND checkpoint = ?",
    root,
    tip.end,
    tip.hash,
    checkpoint,
  );
}

/** Undefined for a thread that never had one. */
export function pinsOf(db: Database): Pin[] | undefined {
  return db.has("pins") ? db.getJson<Pin[]>("pins") : undefined;
}

export function pinnedText(db: Database): string | undefined {
  return pinsOf(db)
    ?.map((pin) => pin.text)
    .join("\n\n");
}

export function setPins(db: Database, pins: Pin[]): void {
  db.putJson("pins", pins);
}
