import type { Role } from "../view.ts";

/** What is remembered of an item, so that it need not be decoded again. It holds no text. */
export interface Facts {
  /** Of the item's canonical form. */
  digest: string;
  role: Role;
  tokens: number;
  bytes: number;
  /** It holds words that a person typed. */
  typed: boolean;
  /** A person has put an image or a file into it. */
  pictured?: boolean;
  /** It is a result that answers no call. This is the same for those of one name. */
  unasked?: string;
  /** For a checkpoint: the items that it keeps, which follow it. */
  checkpoint?: { kept: number[] };
  /** Ids of the calls that it makes, and of those that it answers. */
  calls: string[];
  results: string[];
  /** It is a summary item or holds one, names a stored item, or asks for compaction. */
  special: "packed" | "reference" | "trigger" | undefined;
}

/** A history in numbers, without its leading system prompt. All decisions are made on this. */
export interface Outline {
  /** The items' digests, end to end. */
  digests: string;
  tokens: Uint32Array;
  bytes: Uint32Array;
  /** One more than there are items: the last says whether a cut may fall at the very end. */
  flags: Uint8Array;
  /** The number of items in the head. */
  head: number;
  /** The first item that can be folded: after the head, and after a checkpoint that the client sent back. */
  start: number;
  /** Tokens that always go upstream: system prompt and tools. */
  fixed: number;
}

/** A step starts here. */
export const CUT = 1;
/** Never folded. */
export const CONTROL = 2;
/** A user message, as opposed to tool results in one. */
export const USER = 4;
export const TYPED = 8;
export const SYSTEM = 16;
/** Typed, and beside no tool's result. Words beside one may be an aside, or a notice that no profile knows. */
export const OPENS = 32;
/** It stays whole as a request does: a person's recent image, or the newest unasked result of its name. */
export const HELD = 64;

/** An image stays while it is among this many of the user's newest messages, and this many unasked results stay. */
const MOST_HELD = 3;
const MOST_HELD_BYTES = 2 * 2 ** 20;

/** The number of items in the leading system prompt, which is always forwarded from the current request. */
export function leadLength(items: { facts: Facts }[]): number {
  const first = items.findIndex(
    ({ facts }) => facts.role !== "system" && (facts.role !== "control" || isPaired(facts) || facts.special),
  );
  return first < 0 ? items.length : first;
}

function isPaired(facts: Facts): boolean {
  return facts.calls.length + facts.results.length > 0;
}

function flagsOf(facts: Facts): number {
  if (facts.role === "system") return SYSTEM;
  if (facts.role === "control") return CONTROL;
  if (facts.role !== "user") return 0;
  if (facts.typed) return USER | TYPED | (facts.results.length === 0 ? OPENS : 0);
  return facts.results.length === 0 ? USER : 0;
}

/** For each item, the earliest one that it may not be parted from. The extra last entry stands for the next item. */
function ties(history: Facts[]): Uint32Array {
  const tied = new Uint32Array(history.length + 1);
  const open = new Map<string, number>();
  let reply = -1;
  let lastSpoken = 0;
  history.forEach((facts, index) => {
    let to = (facts.role === "tool" && !facts.unasked) || facts.results.length > 0 ? Math.max(index - 1, 0) : index;
    for (const id of facts.results) {
      to = Math.min(to, open.get(id) ?? to);
      open.delete(id);
    }
    for (const id of facts.calls) open.set(id, index);
    if (facts.role === "model") {
      if (reply >= 0) to = Math.min(to, reply);
      reply = index;
    } else if (facts.role === "user" || facts.role === "checkpoint" || facts.results.length > 0 || facts.unasked)
      reply = -1;
    if (to === index && facts.role !== "system") lastSpoken = index;
    tied[index] = to;
  });
  // A call that the thread has moved on from stays unanswered. One in the newest step still waits for its result.
  tied[history.length] = [...open.values()].some((index) => index >= lastSpoken) ? lastSpoken : history.length;
  return tied;
}

function heldIn(history: Facts[]): number[] {
  const names = new Map<string, number>();
  let [typed, picture] = [0, -1];
  for (let index = history.length - 1; index >= 0; index--) {
    const facts = history[index] as Facts;
    if (facts.unasked && !names.has(facts.unasked) && names.size < MOST_HELD) names.set(facts.unasked, index);
    if (facts.typed && typed++ < MOST_HELD && facts.pictured && picture < 0) picture = index;
  }
  return [...names.values(), picture].filter((index) => (history[index]?.bytes ?? Infinity) <= MOST_HELD_BYTES);
}

export function outlineOf(history: Facts[], fixed: number): Outline {
  const count = history.length;
  const tokens = new Uint32Array(count);
  const bytes = new Uint32Array(count);
  const flags = new Uint8Array(count + 1);
  const tied = ties(history);
  let reach = tied[count] ?? count;
  let stepEnd = count;
  let keepsStep = false;
  if (reach === count) flags[count] = CUT;
  for (let index = count - 1; index >= 0; index--) {
    const facts = history[index] as Facts;
    tokens[index] = facts.tokens;
    bytes[index] = facts.bytes;
    reach = Math.min(reach, tied[index] ?? index);
    flags[index] = flagsOf(facts) | (reach === index ? CUT : 0);
    // A control item that is one half of a call keeps its whole step.
    keepsStep ||= facts.role === "control" && isPaired(facts);
    if (reach < index) continue;
    for (let kept = index; keepsStep && kept < stepEnd; kept++) flags[kept] = (flags[kept] ?? 0) | CONTROL;
    stepEnd = index;
    keepsStep = false;
  }
  const returned = history.findIndex(({ role }) => role === "checkpoint");
  for (const index of heldIn(history)) flags[index] = (flags[index] ?? 0) | HELD;
  // The items that came back with a checkpoint are folded together or not at all.
  for (let at = 1; at < (history[returned]?.checkpoint?.kept.length ?? 0); at++)
    flags[returned + 1 + at] = (flags[returned + 1 + at] ?? 0) & ~CUT;
  let head = returned >= 0 ? returned : history.findIndex(({ role }) => role === "model");
  if (head < 0) head = count;
  while (returned < 0 && head < count && !((flags[head] ?? 0) & CUT)) head++;
  const digests = history.map((facts) => facts.digest).join("");
  return { digests, tokens, bytes, flags, head, start: returned >= 0 ? head + 1 : head, fixed };
}

export function has(outline: Outline, index: number, flag: number): boolean {
  return ((outline.flags[index] ?? 0) & flag) !== 0;
}

export function sum(values: Uint32Array, from = 0, to = values.length): number {
  let total = 0;
  for (let index = from; index < to; index++) total += values[index] ?? 0;
  return total;
}
