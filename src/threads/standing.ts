import { type Cut, fits, weigh } from "../compaction/cut.ts";
import type { Standing } from "../compaction/decide.ts";
import { spanOf } from "../compaction/draft.ts";
import type { DialectName } from "../dialects/dialect.ts";
import {
  type CheckpointRow,
  findCheckpoint,
  foldOf,
  fromRow,
  type Site,
  type StoredCheckpoint,
} from "./checkpoints.ts";
import type { History, Position } from "./history.ts";
import type { Store } from "./store.ts";
import { anchorOf } from "./turns.ts";

/** The shortest time for which providers keep a prompt cache. */
const CACHE_LIFE_MS = 5 * 60_000;

/** With no checkpoint, a swap only takes the thinking out of what precedes it. */
export type Swap = Position & { checkpoint: string | null };

export interface Known extends Standing {
  swap?: Swap;
  /** The checkpoints behind `active` and `ready`. */
  applied?: StoredCheckpoint;
  prepared?: StoredCheckpoint;
  /** An earlier request of this history is on record. */
  anchored: boolean;
}

function swapOf(store: Store, history: History): Pick<Known, "swap" | "applied"> {
  const query = "SELECT end, hash, checkpoint FROM swaps WHERE root = ? AND end <= ? ORDER BY end DESC, id DESC";
  for (const swap of history.along(store.rows<Swap>(query, history.root, history.length))) {
    const applied = swap.checkpoint ? findCheckpoint(store, swap.checkpoint) : undefined;
    if (!applied || fits(history.outline, applied.span)) return { swap, applied };
  }
  return {};
}

function preparedFor(store: Store, history: History, applied?: StoredCheckpoint): StoredCheckpoint | undefined {
  const query =
    "SELECT * FROM checkpoints WHERE root = ? AND end BETWEEN ? AND ? AND seq > ? ORDER BY end DESC, seq DESC";
  const from = applied?.cut.end ?? 0;
  for (const row of history.along(
    store.rows<CheckpointRow>(query, history.root, from, history.length, applied?.seq ?? 0),
  )) {
    const checkpoint = fromRow(row);
    if ((row.end > from || checkpoint.eager) && fits(history.outline, checkpoint.span)) return checkpoint;
  }
  return undefined;
}

/** `store` is undefined for a thread that holds nothing yet. */
export function standingOf(store: Store | undefined, history: History): Known {
  const { outline } = history;
  const { swap, applied } = store ? swapOf(store, history) : {};
  const prepared = store && preparedFor(store, history, applied);
  const anchor = store && anchorOf(store, history);
  const active = applied && foldOf(applied);
  const estimate = weigh(outline, active).tokens;
  const comparable = anchor?.reported && (!applied || anchor.checkpoint === applied.id);
  return {
    size: Math.max(1, comparable ? anchor.input + estimate - anchor.estimate : estimate),
    active,
    ready: prepared && { ...foldOf(prepared), eager: prepared.eager },
    seen: !!anchor || !!swap || (!!store && outline.start > outline.head),
    cold: !!anchor && Date.now() - anchor.at > CACHE_LIFE_MS,
    swap,
    applied,
    prepared,
    anchored: !!anchor,
  };
}

export function addSwap(store: Store, history: History, { end, hash, checkpoint }: Swap): void {
  store.rows("INSERT INTO swaps VALUES (NULL, ?, ?, ?, ?, ?)", history.root, end, hash, checkpoint, Date.now());
}

export function siteOf(history: History, dialect: DialectName, cut: Cut, known: Standing, eager = false): Site {
  const { outline, root, tip } = history;
  const before = weigh(outline, known.active).tokens;
  return { dialect, root, tip, cut: history.at(cut.at), span: spanOf(outline, cut), before, eager };
}
