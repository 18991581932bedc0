import { CONTROL, CUT, HELD, has, OPENS, type Outline, SYSTEM, sum, TYPED, USER } from "./outline.ts";

/** Images are few tokens and many bytes, so a tail is bounded in both. */
const TAIL_BYTES = 2 * 2 ** 20;

/** Where a history is folded. Between the head and `at`, only `controls` and `requests` stay. */
export interface Cut {
  at: number;
  controls: number[];
  /** The request being worked on and what is held with it, where the cut fell after those. */
  requests: number[];
}

/** A cut, and the size of the checkpoint that stands in for what it folds. */
export interface Fold extends Cut {
  tokens: number;
}

export interface Weight {
  tokens: number;
  bytes: number;
}

/** The newest user message of each kind, where it lies between the head and `at`. */
function requestsBefore(outline: Outline, at: number, kinds: number[]): number[] {
  const newest = kinds.map((flag) => outline.flags.findLastIndex((flags) => flags & flag));
  return [...new Set(newest)].filter((index) => index >= outline.start && index < at && !has(outline, index, CONTROL));
}

export function cutAt(outline: Outline, at: number): Cut {
  const controls: number[] = [];
  const requests = new Set(requestsBefore(outline, at, [OPENS, TYPED, USER]));
  for (let index = outline.start; index < at; index++) {
    if (has(outline, index, CONTROL)) controls.push(index);
    else if (has(outline, index, HELD)) requests.add(index);
  }
  return { at, controls, requests: [...requests].sort((a, b) => a - b) };
}

/** Whether a cut that was made for an earlier state of this history is still valid for it. */
export function fits(outline: Outline, cut: Cut): boolean {
  return (
    has(outline, cut.at, CUT) &&
    requestsBefore(outline, cut.at, [TYPED, USER]).every((index) => cut.requests.includes(index))
  );
}

/** The cut after `from` that keeps as many steps as fit in `tail` tokens: the newest one at least, unless `tail` is 0. */
export function chooseCut(outline: Outline, from: number, tail: number): Cut | undefined {
  const count = outline.tokens.length;
  let at = tail === 0 && has(outline, count, CUT) && count > from ? count : undefined;
  const kept: Weight = { tokens: 0, bytes: 0 };
  let hasStep = false;
  for (let index = count - 1; index >= from; index--) {
    kept.tokens += outline.tokens[index] ?? 0;
    kept.bytes += outline.bytes[index] ?? 0;
    hasStep ||= !has(outline, index, SYSTEM | CONTROL);
    if (at !== undefined && (kept.tokens > tail || kept.bytes > TAIL_BYTES)) break;
    if (hasStep && has(outline, index, CUT)) at = index;
  }
  return at === undefined || at === from ? undefined : cutAt(outline, at);
}

/** The estimated size of the upstream request, with a fold or without. */
export function weigh(outline: Outline, fold?: Fold): Weight {
  const total = (values: Uint32Array): number => {
    if (!fold) return sum(values);
    const kept = [...fold.controls, ...fold.requests].reduce((all, index) => all + (values[index] ?? 0), 0);
    return sum(values, 0, outline.head) + kept + sum(values, fold.at);
  };
  return { tokens: outline.fixed + total(outline.tokens) + (fold?.tokens ?? 0), bytes: total(outline.bytes) };
}
