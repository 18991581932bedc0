// Item numbers run on through a checkpoint that the client sent back, and the items that it kept have their old numbers.
import { type Checkpoint, keptBy } from "./checkpoint.ts";

/** All that numbering needs of a checkpoint that came back. `resumesAt` is the number of the item after those it kept. */
export type Returned = { kept: number[]; resumesAt: number };

/** Format 1 gave new numbers to the items that it kept, and what was stored since goes on from those. */
export function returnedOf(checkpoint: Checkpoint): Returned {
  const kept = keptBy(checkpoint);
  return { kept, resumesAt: checkpoint.next + (checkpoint.kept ? 0 : kept.length) };
}

export class Numbering {
  /** What is added to the index of an item that was not kept. */
  readonly offset: number;
  /** The index of the first item after those that were kept. */
  readonly firstNew: number;
  readonly #start: number;
  readonly #kept: number[];

  /** `start` is the index of the first item after the head and the checkpoint. */
  constructor(start: number, returned?: Returned) {
    this.#start = start;
    this.#kept = returned?.kept ?? [];
    this.firstNew = start + this.#kept.length;
    this.offset = returned?.resumesAt ? returned.resumesAt - this.firstNew : 1;
  }

  numberOf(index: number): number {
    return this.#kept[index - this.#start] ?? index + this.offset;
  }

  indexOf(number: number): number {
    const at = this.#kept.indexOf(number);
    return at < 0 ? number - this.offset : this.#start + at;
  }
}
