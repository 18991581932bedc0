// A client that keeps rewriting old items, as with a sliding window, voids every checkpoint before it has paid. Such
// a history may have another thread on every turn, so it is the owner's index that notices. It holds digests only.
import { DIGEST_LENGTH } from "../../base/digest.ts";
import type { Limits } from "../../compaction/decide/limits.ts";
import { type Outline, sum } from "../../compaction/decide/outline.ts";
import type { Database } from "../db/database.ts";
import { latestOf } from "../db/turns.ts";
import type { History, Position } from "./history.ts";

/** A history has settled once this many items have come with no rewrite. */
const SETTLED_ITEMS = 40;
const TAIL_ITEMS = 5;
/** An ordinary turn seldom adds more items than this. */
export const TURN_ITEMS = 5;
const MAX_HISTORIES = 200;

/** How many rewrites in a row led to a history, and whether it is the last of them itself. */
export type Rewrites = { count: number; isNew: boolean };

/** `stem` is what a checkpoint would have been made from. `returned` is the summary item that it goes on from. */
type KnownHistory = { tail: string[]; stem: Position; returned: string; rewrites: number };

/** By what a history is known again after a rewrite: the digests of its last items, newest first. */
export function tailOf(history: History, items = TAIL_ITEMS): string[] {
  const length = Math.min(items, history.length - history.outline.start);
  return Array.from({ length }, (_, back) => history.digestAt(history.length - 1 - back));
}

/**
 * How many items a history has gained since the one with the `earlier` tail. Negative where it is another, or has
 * settled. Two items must agree on it, since clients move notes around and some messages recur.
 */
export function gainedSince(history: History, earlier: string[] = []): number {
  const recent = tailOf(history, TAIL_ITEMS + SETTLED_ITEMS);
  const isMark = (digest: string): boolean => earlier.indexOf(digest) === earlier.lastIndexOf(digest);
  const gains = earlier.flatMap((digest, back) => (isMark(digest) ? [recent.indexOf(digest) - back] : []));
  return gains.sort((a, b) => b - a)[1] ?? -1;
}

/** The length of the history without the newest items, which a rewrite may touch at little cost. */
function stemLength({ tokens }: Outline, limits: Limits): number {
  let room = Math.min(limits.tail, sum(tokens) / 2);
  return tokens.findLastIndex((size) => {
    room -= size;
    return room < 0;
  });
}

/** Whether so much of a history is new to its thread that it may be a rewrite. */
export function mayBeRewrite(db: Database | undefined, history: History, limits: Limits, archived: number): boolean {
  const { outline, length } = history;
  const { head, start, digests, sent } = outline;
  const isMuch = length - Math.max(archived, start) > (archived > start ? TURN_ITEMS : 3);
  if (!isMuch || archived >= stemLength(outline, limits)) return false;
  // Until the thread had matched a changing head, that looked like a rewrite.
  if (sent && !sent.startsWith(digests.slice(0, head * DIGEST_LENGTH))) return false;
  return !db || latestOf(db)?.tip.hash !== history.at(archived).hash;
}

export function countRewrites(db: Database, history: History, limits: Limits): Rewrites {
  const { outline } = history;
  const returned = outline.start > outline.head ? history.digestAt(outline.head) : "";
  const all = db.storage.kv.get<KnownHistory[]>("histories") ?? [];
  const recent = all
    .filter((other) => other.returned === returned)
    .map((other) => ({ other, gained: gainedSince(history, other.tail) }));
  const earlier = recent.findLast(({ gained }) => gained >= 0);
  if (earlier && history.continues(earlier.other.stem)) return { count: earlier.other.rewrites, isNew: false };
  // Histories that only end alike are not one after the other.
  const before = earlier?.gained ? earlier.other : undefined;
  const rewrites = before ? before.rewrites + 1 : 0;
  const known = {
    tail: tailOf(history),
    stem: history.at(Math.max(0, stemLength(outline, limits))),
    returned,
    rewrites,
  };
  db.storage.kv.put("histories", [...all.filter((other) => other !== before), known].slice(-MAX_HISTORIES));
  return { count: rewrites, isNew: true };
}
