// A thread's use, in counts: its turns, its compactions, and how far they have been reported.
import type { Limits } from "../../compaction/decide/limits.ts";
import type { DialectName } from "../../dialects/dialect.ts";
import type { Compaction, SummarizerFailure, ThreadReport, Turn } from "../../tenants/types.ts";
import { ongoingFailures } from "../folding/progress.ts";
import type { History, Position } from "../history/history.ts";
import type { Database } from "./database.ts";

const REPORT_BATCH = 1_000;

/** What the Worker knows of a request that went upstream. */
export interface NewTurn extends Omit<Turn, "id" | "at" | "added" | "swap" | "side"> {
  /** The estimate of `input`, and whether `size` is the upstream's own count. */
  estimate: number;
  reported: boolean;
  /** Its client says that it is a side request. */
  aside?: boolean;
}

/** What the request of a turn says of its place in the thread. */
interface Origin {
  history: History;
  /** They stand in for each other. */
  models?: string[];
  /** Whether its system prompt and tools could be the conversation's. */
  hasMainPrompt: boolean;
}

export type NewCompaction = Omit<Compaction, "id" | "at">;

export type Counts = { turn?: NewTurn; compaction?: NewCompaction };

/** The history that the thread was last used with. */
export interface Latest {
  at: number;
  dialect: DialectName;
  /** Absent until a thread of schema 1 is used again. */
  root?: string;
  tip: Position;
  /** Its last items, by which a rewrite of it is known. */
  tail?: string[];
  /** Tokens of the system prompt and tools. */
  fixed: number;
  limits: Limits;
}

type TurnRow = Pick<Turn, Exclude<keyof Turn, "swap" | "side">> &
  Position &
  Record<"estimate" | "reported" | "swap" | "side" | "unsure", number>;
type CompactionRow = Pick<Compaction, Exclude<keyof Compaction, "calls">> & { calls: string };
type Reported = { turn: number; compaction: number; usedAt: number; ongoing?: SummarizerFailure };

/** The newest earlier request that a history continues. */
export function previousTurn(db: Database, history: History): TurnRow | undefined {
  const { head, start } = history.outline;
  const query = "SELECT * FROM turns WHERE end BETWEEN ? AND ? ORDER BY end DESC, id DESC";
  return db.scan<TurnRow>(query, start > head ? start : 1, history.length).find(history.continues);
}

/** The newest request that was not plainly a side request, of this history if it had one. */
export function newestTurn(db: Database, tip?: Position): TurnRow | undefined {
  const query = `SELECT * FROM turns WHERE side IS NOT 1 OR unsure ORDER BY ${tip ? "hash = ? DESC," : ""} id DESC LIMIT 1`;
  return db.first<TurnRow>(query, ...(tip ? [tip.hash] : []));
}

/** Whether the history is longer than the turn before it, which was taken for a side request: then it is a conversation. */
function outgrowsSide(db: Database, { length, outline }: History): boolean {
  const newest = db.first<TurnRow>("SELECT * FROM turns ORDER BY id DESC LIMIT 1");
  const opensConversation = !!newest?.side && length > newest.end;
  return opensConversation && outline.head < length;
}

/** With no origin, the turn belongs to no thread. Returns whether it is plainly a side request. */
export function addTurn(db: Database, { aside, ...turn }: NewTurn, origin?: Origin): boolean {
  const { history, models = [turn.model], hasMainPrompt } = origin ?? {};
  const { head = 0, start = 0 } = history?.outline ?? {};
  const previous = history && previousTurn(db, history);
  // A side request that has been sent before is still one. A history that goes on from it is the thread's own.
  const isNew = history && (!previous || (previous.side && previous.end === history.length));
  const last = isNew ? newestTurn(db) : undefined;
  // A history that starts from a summary item continues no earlier request, but takes over from the last one.
  const before = previous ?? (start > head ? last : undefined);
  // A lone question can be larger than the thread, as when it is about a web page.
  const isLess = !!last && (turn.unfolded < last.unfolded || (head === history?.length && head < last.end));
  const isSmaller = isLess && start === head && !(history && outgrowsSide(db, history));
  // Another model is the thread's own once a request goes on from its first turn.
  const isOtherModel = !!previous && !previous.side && !models.includes(previous.model);
  const side = !!aside || isSmaller || isOtherModel;
  // Until then, a change of model can look just like a side request. It is counted as one, but it is traced.
  const unsure = isOtherModel && !aside && !!hasMainPrompt && previous.id === newestTurn(db)?.id;
  const added = Math.max(0, turn.unfolded - (before?.unfolded ?? 0));
  const swap = !!history && turn.checkpoint !== null && turn.checkpoint !== before?.checkpoint;
  db.insert("turns", { ...turn, ...history?.tip, at: Date.now(), added, swap, side, unsure });
  return side && !unsure;
}

export function addCompaction(db: Database, compaction: NewCompaction): void {
  db.insert("compactions", { ...compaction, calls: JSON.stringify(compaction.calls), at: Date.now() });
}

export function turnsSince(db: Database, after = 0, limit = -1): (Turn & { unsure: boolean })[] {
  const rows = db.rows<TurnRow>("SELECT * FROM turns WHERE id > ? ORDER BY id LIMIT ?", after, limit);
  return rows.map((row) => ({ ...row, swap: !!row.swap, side: !!row.side, unsure: !!row.unsure }));
}

export function compactionsSince(db: Database, after = 0, limit = -1): Compaction[] {
  const rows = db.rows<CompactionRow>("SELECT * FROM compactions WHERE id > ? ORDER BY id LIMIT ?", after, limit);
  return rows.map((row) => ({ ...row, calls: JSON.parse(row.calls) }));
}

export function latestOf(db: Database): Latest | undefined {
  return db.storage.kv.get<Latest>("latest");
}

export function setLatest(db: Database, latest: Latest): void {
  db.storage.kv.put("latest", latest);
}

/** Marks a use that brings no history. Retention counts from the last use of either kind. */
export function touch(db: Database): void {
  db.storage.kv.put("touched", Date.now());
}

export function usedAt(db: Database): number {
  return Math.max(db.identity.createdAt, latestOf(db)?.at ?? 0, db.storage.kv.get<number>("touched") ?? 0);
}

/** What the tenant has not been told yet, if anything. `more` says that this is not all of it. */
export function nextReport(db: Database): (ThreadReport & { more: boolean }) | undefined {
  const told = db.storage.kv.get<Reported>("reported");
  const turns = turnsSince(db, told?.turn, REPORT_BATCH);
  const compactions = compactionsSince(db, told?.compaction, REPORT_BATCH);
  const more = Math.max(turns.length, compactions.length) === REPORT_BATCH;
  const report = { ...db.identity, usedAt: usedAt(db), turns, compactions, ongoing: ongoingFailures(db).at(-1), more };
  const hasChanged = told?.usedAt !== report.usedAt || JSON.stringify(told.ongoing) !== JSON.stringify(report.ongoing);
  return turns.length + compactions.length > 0 || hasChanged ? report : undefined;
}

export function markReported(db: Database, { turns, compactions, usedAt, ongoing }: ThreadReport): void {
  const told = db.storage.kv.get<Reported>("reported");
  const turn = turns.at(-1)?.id ?? told?.turn ?? 0;
  db.storage.kv.put("reported", { turn, compaction: compactions.at(-1)?.id ?? told?.compaction ?? 0, usedAt, ongoing });
  // An index's turns are only there to be counted. The newest row stays, so that ids go on rising.
  if (!db.identity.listed) db.rows("DELETE FROM turns WHERE id < ?", turn);
}
