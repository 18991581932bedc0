// Item numbers run on through a checkpoint that the client sent back, and the items that it kept have their old numbers.
import { type Checkpoint, keptBy } from "./checkpoint.ts";

/** All that numbering needs of a checkpoint that came back. */
export type Returned = { next: number; kept: number[] };

export function returnedOf(checkpoint: Checkpoint | undefined): Returned | undefined {
  return checkpoint && { next: checkpoint.next, kept: keptBy(checkpoint) };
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
    this.offset = returned?.next ? returned.next - start : 1;
    this.firstNew = start + this.#kept.length;
  }

  numberOf(index: number): number {
    return this.#kept[index - this.#start] ?? index + this.offset;
  }

  indexOf(number: number): number {
    const at = this.#kept.indexOf(number);
    return at < 0 ? number - this.offset : this.#start + at;
  }
}
