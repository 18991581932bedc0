import { Tiktoken } from "js-tiktoken/lite";
import o200k from "js-tiktoken/ranks/o200k_base";

/** js-tiktoken takes quadratic time on a word, so longer ones are merged here, from its vocabulary. */
const LONG_WORD = 32;
const POSITIONS = 2 ** 32;

let encoder: Tiktoken | undefined;
const counted = new Map<string, number>();

function push(heap: number[], value: number): void {
  let at = heap.length;
  for (; at > 0 && (heap[(at - 1) >> 1] as number) > value; at = (at - 1) >> 1)
    heap[at] = heap[(at - 1) >> 1] as number;
  heap[at] = value;
}

function popLeast(heap: number[]): number {
  const least = heap[0] as number;
  const last = heap.pop() as number;
  let at = 0;
  for (let child = 1; child < heap.length; child = 2 * at + 1) {
    if ((heap[child + 1] ?? Infinity) < (heap[child] as number)) child++;
    if ((heap[child] as number) >= last) break;
    heap[at] = heap[child] as number;
    at = child;
  }
  if (heap.length > 0) heap[at] = last;
  return least;
}

/** Byte-pair merging in the library's order (lowest rank first, then leftmost), with a heap in place of its rescans. */
function countMerged(bytes: Uint8Array, ranks: Map<string, number>): number {
  if (bytes.length <= 256 && ranks.has(bytes.join())) return 1;
  const next = Int32Array.from({ length: bytes.length + 1 }, (_, at) => at + 1);
  const previous = Int32Array.from({ length: bytes.length + 1 }, (_, at) => at - 1);
  const rankAt = new Int32Array(bytes.length).fill(-1);
  const heap: number[] = [];
  const offer = (at: number): void => {
    const middle = next[at] as number;
    const rank = middle < bytes.length ? ranks.get(bytes.subarray(at, next[middle]).join()) : undefined;
    rankAt[at] = rank ?? -1;
    if (rank !== undefined) push(heap, rank * POSITIONS + at);
  };
  for (let at = 0; at < bytes.length; at++) offer(at);
  let tokens = bytes.length;
  while (heap.length > 0) {
    const pair = popLeast(heap);
    const at = pair % POSITIONS;
    if (rankAt[at] !== Math.floor(pair / POSITIONS)) continue;
    const gone = next[at] as number;
    rankAt[gone] = -1;
    next[at] = next[gone] as number;
    previous[next[at] as number] = at;
    tokens--;
    offer(at);
    if (at > 0) offer(previous[at] as number);
  }
  return tokens;
}

function countWord(word: string): number {
  encoder ??= new Tiktoken(o200k);
  if (word.length < LONG_WORD) return encoder.encode(word, [], []).length;
  return countMerged(new TextEncoder().encode(word), (encoder as unknown as { rankMap: Map<string, number> }).rankMap);
}

/** The exact number of `o200k_base` tokens. */
export function countTokens(text: string): number {
  let total = 0;
  for (const [word] of text.matchAll(new RegExp(o200k.pat_str, "gu"))) {
    const tokens = counted.get(word) ?? countWord(word);
    if (counted.size < 1_000_000) counted.set(word, tokens);
    total += tokens;
  }
  return total;
}
