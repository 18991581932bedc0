import { Buffer } from "node:buffer";
import { DIGEST_LENGTH, digest } from "../../base/digest.ts";
import type { Outline } from "../../compaction/decide/outline.ts";

/** Names the first `end` items of a history. One hash covers them all, so the histories of a thread form a tree. */
export type Position = { end: number; hash: string };

/** An item that the client has in another form than the archive. `current` is that form's digest. */
export type Replaced = { index: number; current: string };

/** Where `digests` are the archive's in place of the client's own, those are `sent`. */
export type MatchedOutline = Outline & { sent?: string };

export function digestAt(digests: string, index: number): string {
  return digests.slice(index * DIGEST_LENGTH, (index + 1) * DIGEST_LENGTH);
}

/** `digests`, with others at some indexes. */
export function withDigests(digests: string, changes: [index: number, digest: string][]): string {
  const bytes = Buffer.from(digests, "latin1");
  for (const [index, other] of changes) bytes.write(other, index * DIGEST_LENGTH, "latin1");
  return bytes.toString("latin1");
}

/** Finds what hangs on a history's hashes. Only the positions that are asked about get hashed. */
export class History {
  readonly outline: MatchedOutline;
  readonly length: number;
  readonly #hashes = new Map<number, string>();

  constructor(outline: MatchedOutline) {
    this.outline = outline;
    this.length = outline.tokens.length;
  }

  at(end: number): Position {
    const hash = this.#hashes.get(end) ?? digest(this.outline.digests.slice(0, end * DIGEST_LENGTH));
    this.#hashes.set(end, hash);
    return { end, hash };
  }

  digestAt(index: number): string {
    return digestAt(this.outline.digests, index);
  }

  get replaced(): Replaced[] {
    const { sent } = this.outline;
    if (!sent) return [];
    const all = Array.from({ length: this.length }, (_, index) => ({ index, current: digestAt(sent, index) }));
    return all.filter(({ index, current }) => current !== this.digestAt(index));
  }

  get tip(): Position {
    return this.at(this.length);
  }

  /** The hash of the head and what follows it. Histories that can share a checkpoint share this. */
  get root(): string {
    return this.at(Math.min(this.outline.head + 1, this.length)).hash;
  }

  readonly continues = ({ end, hash }: Position): boolean => end <= this.length && this.at(end).hash === hash;
}
