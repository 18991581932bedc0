// Seeded choices, and the unique words by which the judge knows where a text came from.
import { createHash } from "node:crypto";

/** Files, output and arguments hold these words. */
export const MARKS = /mark_\d{4}/g;
/** Each message of the user or the agent holds one of these words, except for a bare "yes" or "no". */
export const SAYINGS = /say_\d{4}/g;

export class Random {
  #seed: string;
  #draws = 0;
  #words = 1000;

  constructor(seed: string) {
    this.#seed = seed;
  }

  #draw() {
    return createHash("sha256")
      .update(`${this.#seed}/${this.#draws++}`)
      .digest();
  }

  /** Both ends are included. */
  int(least: number, most: number) {
    return least + (this.#draw().readUInt32BE() % (most - least + 1));
  }

  chance(share: number) {
    return this.int(0, 999) < share * 1000;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.int(0, choices.length - 1)];
  }

  hex(length: number) {
    return this.#draw().toString("hex").slice(0, length);
  }

  mark() {
    return `mark_${this.#words++}`;
  }

  saying() {
    return `say_${this.#words++}`;
  }
}
