// What a search shows of each passage. The line wanted is often near a match and not in it: under a heading, or in a body.
import { Buffer } from "node:buffer";
import { sliceWhole } from "../base/text.ts";

/** Context is added up to this for all results, as JSON. Some clients cut a tool result of more than 10 kB. */
const ALL_BYTES = 8_000;
const EXCERPT_BYTES = 4_000;
/** Lines are added in steps of at least this many characters: more after a match than before it. */
const [STEP_BEFORE, STEP_AFTER] = [100, 200];

export type TextRange = [from: number, to: number];

export interface Snippet {
  text: string;
  /** The matching lines, the best first. */
  spans: TextRange[];
  /** Lines that are shown under it. */
  copies: string[];
}

export function lineEnd(text: string, at: number): number {
  const end = text.indexOf("\n", at);
  return end < 0 ? text.length : end;
}

export function lineStart(text: string, at: number): number {
  return at <= 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1;
}

function render({ text, spans, copies }: Snippet): string {
  let [shown, at] = ["", 0];
  for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
    if (to <= at) continue;
    shown += from > at + 1 ? `${shown && "\n"}…\n${sliceWhole(text, from, to)}` : sliceWhole(text, at, to);
    at = to;
  }
  return [at < text.trimEnd().length ? `${shown}\n…` : shown, ...copies].join("\n");
}

function bytesOf(excerpt: Snippet): number {
  return Buffer.byteLength(JSON.stringify(render(excerpt)));
}

/** The excerpt with more lines on one side of its best match, if they fit in `room` bytes. */
function widened(excerpt: Snippet, side: "before" | "after", room: number): Snippet | undefined {
  const { text, spans } = excerpt;
  const [[from, to] = [0, 0], ...others] = spans;
  if (side === "after" ? to === text.length : from === 0) return undefined;
  const reach = (step: number): TextRange =>
    side === "after" ? [from, lineEnd(text, to + step)] : [lineStart(text, from - step), to];
  return [reach(side === "after" ? STEP_AFTER : STEP_BEFORE), reach(1)]
    .filter(([start, end]) => end - start <= room)
    .map((span) => ({ ...excerpt, spans: [span, ...others] }))
    .find((wider) => bytesOf(wider) <= room);
}

/** The text of each, with as much context as they have room for together. A better result gets more of it. */
export function showExcerpts(ranked: Snippet[]): string[] {
  const all = ranked.map((excerpt, rank) => ({ excerpt, bytes: bytesOf(excerpt), weight: rank + 3 }));
  let left = all.reduce((rest, { bytes }) => rest - bytes, ALL_BYTES);
  for (let growing = all; growing.length > 0; ) {
    const next = growing.reduce((a, b) => (b.bytes * b.weight < a.bytes * a.weight ? b : a));
    const room = Math.min(EXCERPT_BYTES, next.bytes + left);
    const after = widened(next.excerpt, "after", room);
    const wider = widened(after ?? next.excerpt, "before", room) ?? after;
    if (!wider) {
      growing = growing.filter((other) => other !== next);
      continue;
    }
    const bytes = bytesOf(wider);
    left -= bytes - next.bytes;
    Object.assign(next, { excerpt: wider, bytes });
  }
  return all.map(({ excerpt }) => render(excerpt));
}
