// The promises, as checks on what was sent and what arrived. They know the wire formats, and nothing of the gateway's code.
import { editedHeads, type History, type Item, marksIn, marksOf, type Served } from "./history.ts";
import { same } from "./shape.ts";

type Seven = "transparent" | "exact" | "stable" | "valid" | "kept" | "sealed" | "portable";
export type Promised = Seven | "ordered" | "roles" | "pinned" | "erased" | "counted";

export class Broken extends Error {
  readonly promise: Promised;

  constructor(promise: Promised, message: string) {
    super(message);
    this.promise = promise;
  }
}

export function must(promise: Promised, holds: unknown, message: string | (() => string)): asserts holds {
  if (!holds) throw new Broken(promise, typeof message === "string" ? message : message());
}

export const brief = (value: unknown) => String(JSON.stringify(value)).slice(0, 300);

export interface Folding {
  id: string;
  text: string;
  /** The marks of all that the model no longer sees, but for its own reasoning. */
  folded: string[];
}

/** Checks that a checkpoint was made from this history and no other. Returns the folded marks that its summary lacks. */
export function checkOrigin(truth: Item[], { text, folded }: Folding, summaries: Map<string, Set<string>>) {
  const own = new Set(marksOf(truth));
  // A checkpoint outlasts a change of the head, which its summarizer has read. It does not quote that.
  const sources = marksIn(text).flatMap((each) =>
    [...(summaries.get(each) ?? [])].filter((read) => !editedHeads.has(read)).concat(summaries.has(each) ? [] : each),
  );
  const alien = sources.find((each) => !own.has(each));
  must("exact", !alien, `the checkpoint was made from ${alien}, which is not in this history`);
  const read = new Set(marksIn(text).flatMap((each) => [...(summaries.get(each) ?? [])]));
  return folded.filter((each) => !read.has(each));
}

/** Checks a request against the one before it in the same history. `rebound` allows thinking to have been taken out. */
export function checkCache({ served }: History, now: Served, rebound: boolean) {
  if (served?.home !== now.home) return;
  if (now.checkpoint !== served.checkpoint) {
    const undone = now.checkpoint === null || served.checkpoints.includes(now.checkpoint);
    must("stable", !undone, `the swap to ${served.checkpoint} was undone: this request has ${now.checkpoint}`);
    return;
  }
  const equal = rebound ? same : (a: any, b: any) => JSON.stringify(a) === JSON.stringify(b);
  const differs = served.items.findIndex((json, index) => !equal(json, now.items[index]));
  must(
    "stable",
    differs < 0,
    () => `with no swap, ${brief(served.items[differs])} became ${brief(now.items[differs])}`,
  );
}
