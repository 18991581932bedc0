import { log } from "../base/log.ts";
import type { Limits } from "../compaction/limits.ts";
import type { DialectName } from "../dialects/dialect.ts";
import type { Compaction, Turn } from "../tenants/types.ts";
import type { History, Position } from "./history.ts";
import type { Store } from "./store.ts";

/** What the Worker knows of a request that went upstream. */
export interface NewTurn extends Omit<Turn, "id" | "at" | "added" | "swap"> {
  /** The estimate of `input`. */
  estimate: number;
  /** `input` is the upstream's own count. */
  reported: boolean;
}

/** The newest earlier request that a history continues. */
export interface Anchor extends Turn {
  estimate: number;
  reported: boolean;
}

/** The history that the thread was last used with. */
export interface Latest {
  at: number;
  dialect: DialectName;
  tip: Position;
  /** Tokens of the system prompt and tools. */
  fixed: number;
  limits: Limits;
}

type TurnRow = Position & { id: number; estimate: number; reported: number; counts: string };

function fromRow({ id, estimate, reported, counts }: TurnRow): Anchor {
  return { ...(JSON.parse(counts) as Turn), id, estimate, reported: reported === 1 };
}

export function anchorOf(store: Store, history: History): Anchor | undefined {
  const { head, start } = history.outline;
  const query = "SELECT * FROM turns WHERE end BETWEEN ? AND ? ORDER BY end DESC, id DESC";
  const row = history.first(store.rows<TurnRow>(query, start > head ? start : 1, history.length));
  return row && fromRow(row);
}

export function addTurn(store: Store, history: History, { estimate, reported, ...counts }: NewTurn): void {
  const { head, start } = history.outline;
  // A history that starts from a summary item continues no earlier request, but takes over from the last one.
  const last = start > head ? store.first<TurnRow>("SELECT * FROM turns ORDER BY id DESC LIMIT 1") : undefined;
  const before = anchorOf(store, history) ?? (last && fromRow(last));
  const added = Math.max(0, counts.unfolded - (before?.unfolded ?? 0));
  const swap = counts.checkpoint !== null && counts.checkpoint !== before?.checkpoint;
  const { end, hash } = history.tip;
  const json = JSON.stringify({ ...counts, at: Date.now(), added, swap });
  store.rows("INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?)", end, hash, estimate, Number(reported), json);
}

export function addCompaction(store: Store, counts: Omit<Compaction, "id" | "at">): Compaction {
  const stamped = { ...counts, at: Date.now() };
  const insert = store.rows<{ id: number }>(
    "INSERT INTO compactions VALUES (NULL, ?) RETURNING id",
    JSON.stringify(stamped),
  );
  const { tenant, owner, key } = store.identity;
  const { outcome, checkpoint, durationMs, calls } = counts;
  const failures = calls.flatMap((call) => call.failure ?? []).join(",") || undefined;
  log("compaction", { tenant, owner, thread: key, outcome, checkpoint, ms: durationMs, calls: calls.length, failures });
  return { ...stamped, id: insert.one().id };
}

function since<T>(store: Store, table: "turns" | "compactions", after: number, limit: number): (T & { id: number })[] {
  const query = `SELECT id, counts FROM ${table} WHERE id > ? ORDER BY id LIMIT ?`;
  const rows = store.rows<{ id: number; counts: string }>(query, after, limit).toArray();
  return rows.map(({ id, counts }) => ({ ...(JSON.parse(counts) as T), id }));
}

export function turnsSince(store: Store, after = 0, limit = -1): Turn[] {
  return since<Turn>(store, "turns", after, limit);
}

export function compactionsSince(store: Store, after = 0, limit = -1): Compaction[] {
  return since<Compaction>(store, "compactions", after, limit);
}

export function latestOf(store: Store): Latest | undefined {
  return store.storage.kv.get<Latest>("latest");
}

export function setLatest(store: Store, latest: Latest): void {
  store.storage.kv.put("latest", latest);
}

/** Marks a use that is no turn. Retention counts from the last use of either kind. */
export function touch(store: Store): void {
  store.storage.kv.put("touched", Date.now());
}

export function usedAt(store: Store): number {
  return Math.max(store.identity.createdAt, latestOf(store)?.at ?? 0, store.storage.kv.get<number>("touched") ?? 0);
}
