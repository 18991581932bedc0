// Which upstreams have answered a history. That tells whose reasoning it holds, and who has it in a prompt cache.
import type { Database } from "./db/database.ts";
import { newestTurn, previousTurn } from "./db/turns.ts";
import type { History } from "./history/history.ts";

/** An upstream answered the first `end` items, and so made the replies from there to the next answer. */
export type ServedTurn = { end: number; upstream: string | null; model: string; checkpoint: string | null; at: number };

function servedOf({ end, upstream, model, checkpoint, at }: ServedTurn): ServedTurn {
  return { end, upstream, model, checkpoint, at };
}

/** A checkpoint's carrier is seldom further before its cut than this many items. */
const CARRIER_REACH = 200;

/** From shortly before the cut `at` on, each answer by another upstream than the one before, and then the newest. */
export function servedTurns(db: Database, history: History, at = 0): ServedTurn[] {
  const query =
    "SELECT end, hash, upstream, model, checkpoint, at FROM turns WHERE end BETWEEN ? AND ? ORDER BY end, id";
  const served: ServedTurn[] = [];
  for (const turn of db.rows<ServedTurn & { hash: string }>(
    query,
    Math.max(at - CARRIER_REACH, history.outline.start),
    history.length,
  )) {
    if (turn.upstream !== served.at(-1)?.upstream && history.continues(turn)) served.push(servedOf(turn));
  }
  const previous = previousTurn(db, history);
  if (previous) return [...served, servedOf(previous)];
  // After a summary item, or an edit near its end, a history continues no request. It still begins as the last one did.
  const newest = newestTurn(db);
  return newest ? [...served, servedOf({ ...newest, end: history.length })] : served;
}
