// A checkpoint that a client sent back is the ancestor of those that follow it, in the same thread or in another.
import type { Json } from "../../base/json.ts";
import { Numbering, returnedOf } from "../../compaction/checkpoint/numbering.ts";
import type { Entry, View } from "../../compaction/view.ts";
import { isArchived } from "../db/archive.ts";
import { findCheckpoint } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { Branch } from "./branch.ts";

/** How many forks and renamed threads one reading follows. */
const MAX_THREADS = 25;

/** `previous` is the id of the checkpoint that folded what came before. */
export type Link = { previous: string | undefined };

/** What was found, oldest first, and the first of the checkpoint and its ancestors that was not. */
export type Ancestry<T> = { found: T[]; missing: string | undefined };

/** The walk. It yields each id, and is given what was read for it. */
function* walk<T extends Link>(id: string, limit: number): Generator<string, Ancestry<T>, T | undefined> {
  const found: T[] = [];
  const ids = new Set([id]);
  for (const next of ids) {
    const link = found.length < limit ? yield next : undefined;
    if (!link) return { found, missing: next };
    found.unshift(link);
    if (link.previous) ids.add(link.previous);
  }
  return { found, missing: undefined };
}

/** A fork's copy of its parent's checkpoint folded what the original did, which is the parent's to give. */
function originalOf(db: Database, id: string): string {
  const replaced = findCheckpoint(db, id)?.replaces;
  return replaced ? originalOf(db, replaced) : id;
}

export function walkThread<T extends Link>(db: Database, id: string, read: (id: string) => T | undefined): Ancestry<T> {
  const steps = walk<T>(id, Infinity);
  let step = steps.next();
  while (!step.done) step = steps.next(read(step.value));
  const { found, missing } = step.value;
  return { found, missing: missing && originalOf(db, missing) };
}

/** From the Worker. `ask` has the thread that an id names walk its own part, whose `missing` is then `previous`. */
export async function walkThreads<T extends Link>(
  id: string,
  ask: (id: string) => Promise<T | undefined>,
): Promise<Ancestry<T>> {
  const steps = walk<T>(id, MAX_THREADS);
  for (let step = steps.next(); ; step = steps.next(await ask(step.value))) if (step.done) return step.value;
}

/** One checkpoint's own share of what was folded: the items numbered from `first` up to `next`. */
export interface FoldedRange extends Link {
  first: number;
  next: number;
  /** Without the items that came back with the checkpoint before, which that one has folded. */
  entries(from?: number): Generator<Entry>;
  view(number: number): View | undefined;
  /** An item as the client sent it. */
  value(number: number): Json | undefined;
}

/** Undefined when this thread does not hold the checkpoint's history. */
export function rangeOf(db: Database, id: string): FoldedRange | undefined {
  const checkpoint = findCheckpoint(db, id);
  if (!checkpoint || !isArchived(db, checkpoint.tip)) return undefined;
  const { span } = checkpoint;
  const branch = new Branch(db, checkpoint);
  const returned = branch.returned(span.head);
  const { offset, firstNew } = new Numbering(span.start, returned && returnedOf(returned));
  function* entries(from = 0): Generator<Entry> {
    let index = Math.max(from - offset, firstNew);
    for (const view of branch.views(index, span.at)) yield { number: index++ + offset, view };
  }
  const view = (number: number): View | undefined => [...branch.views(number - offset, number - offset + 1)][0];
  const value = (number: number): Json | undefined => [...branch.values(number - offset, number - offset + 1)][0];
  const previous = returned?.next ? returned.id : undefined;
  return { first: returned?.next || span.start + offset, next: span.at + offset, entries, view, value, previous };
}

/** All that a checkpoint and its ancestors folded, as far as this thread holds it. */
export function foldedRanges(db: Database, id: string): Ancestry<FoldedRange> {
  return walkThread(db, id, (next) => rangeOf(db, next));
}
