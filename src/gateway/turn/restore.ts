// Gives a result that only points at a folded one the output that it points at. It depends on nothing but the history
// and the fold, so every request until the next swap gets the same.
import { LRUCache } from "lru-cache";
import { DIGEST_LENGTH, digest } from "../../base/digest.ts";
import { isRefusal } from "../../base/errors.ts";
import { parseExact } from "../../base/json.ts";
import { isClearedNote } from "../../compaction/placeholder.ts";
import {
  type Call,
  isPointer,
  looksLikePointer,
  mayPoint,
  noteFor,
  type Outcome,
  type Trace,
  Tracer,
} from "../../compaction/pointers.ts";
import type { View } from "../../compaction/view.ts";
import { outputOf, withMoreOutput } from "../../dialects/results.ts";
import { bytesOf, type Item, type ItemFacts, parseItem, viewOf } from "../../items/item.ts";
import { itemFromJson } from "../../items/read-items.ts";
import type { Transcript } from "../../items/transcript.ts";
import { recallResult } from "../../threads/recall/recall.ts";
import type { ModelRequest } from "./read.ts";

/** An item that is larger, and holds one result and nothing else, is no pointer. */
const MAX_POINTER_BYTES = 8_192;

interface Pointer {
  id: string;
  call: Call;
}

/** `key` is the same for all pointers at one result. */
type Found = { key: string; outcome: Outcome; output?: unknown };

/** Facts are remembered across requests, so an item is looked at once, when it is new. */
const suspects = new WeakMap<ItemFacts, boolean>();
const traces = new LRUCache<string, Trace>({ max: 2_000 });

/** The items that got a result back when a request was last sent. */
export const restoredIn = new WeakMap<Transcript, Item[]>();

function isSuspect(item: Item): boolean {
  const { facts } = item;
  if (facts.results.length === 0) return false;
  if (facts.results.length === 1 && facts.role === "tool" && facts.bytes > MAX_POINTER_BYTES) return false;
  const verdict = suspects.get(facts) ?? mayPoint(bytesOf(item).toString("latin1").replaceAll("\\n", " "));
  suspects.set(facts, verdict);
  return verdict;
}

/** A history, whose items are decoded as far as its pointers need them. */
class Pointers {
  readonly #transcript: Transcript;
  readonly #views = new Map<number, View>();

  constructor(transcript: Transcript) {
    this.#transcript = transcript;
  }

  in(index: number): Pointer[] {
    const { facts } = this.#transcript.history[index] as Item;
    const results = this.#view(index).parts.filter((part) => part.type === "result");
    suspects.set(
      facts,
      results.some(({ text }) => looksLikePointer(text)),
    );
    return results.flatMap(({ id, text }, at) => {
      const call = looksLikePointer(text) && this.#callBefore(index, id, facts.results[at] as string);
      return call && isPointer(text, call) ? [{ id, call }] : [];
    });
  }

  /** What the items before `end` say of a call. */
  trace(end: number, call: Call): Trace {
    const { history, outline } = this.#transcript;
    const key = digest(outline.digests.slice(0, end * DIGEST_LENGTH) + JSON.stringify(call));
    const known = traces.get(key);
    if (known) return known;
    const tracer = new Tracer(call);
    for (const [index, { facts }] of history.slice(0, end).entries()) {
      if (facts.calls.length > 0 || (tracer.waits && facts.results.length > 0)) tracer.add(index, this.#view(index));
    }
    traces.set(key, tracer.trace);
    return tracer.trace;
  }

  /** `listed` is the id as facts have it. */
  #callBefore(index: number, id: string, listed: string): Call | undefined {
    const at = this.#transcript.history.findLastIndex(
      ({ facts }, each) => each < index && facts.calls.includes(listed),
    );
    const parts = at < 0 ? [] : this.#view(at).parts;
    const call = parts.filter((part) => part.type === "call").find((part) => part.id === id);
    return call && { name: call.name, input: call.input };
  }

  #view(index: number): View {
    const { scope, history } = this.#transcript;
    const item = history[index] as Item;
    const view = this.#views.get(index) ?? viewOf(scope.dialect, parseItem(item));
    if (item.facts.calls.length > 0) this.#views.set(index, view);
    return view;
  }
}

/** Undefined when the model still sees what the pointer points at, or it points at nothing. */
async function find(request: ModelRequest, visible: Set<Item>, call: Call, trace: Trace): Promise<Found | undefined> {
  const { scope, history, outline } = request.transcript;
  const found = (key: string, edited: boolean, output: unknown): Found =>
    edited ? { key, outcome: "edited" } : { key, outcome: "restored", output };
  if (trace.source) {
    const { item, id } = trace.source;
    const source = history[item] as Item;
    if (visible.has(source)) return undefined;
    const value = parseItem(source);
    const { parts } = viewOf(scope.dialect, value);
    const isCleared = parts.some((part) => part.type === "result" && part.id === id && isClearedNote(part.text));
    return isCleared
      ? { key: `${item} ${id}`, outcome: "gone" }
      : found(`${item} ${id}`, trace.edited, outputOf(value, id));
  }
  const returned = history[outline.head]?.facts.checkpoint;
  if (!returned) return undefined;
  const { source, edited, output = '""', gone } = await recallResult(request.caller, returned.id, call);
  if (source) return found(`archive ${source.item} ${source.id}`, edited || trace.edited, parseExact(output));
  return gone ? { key: JSON.stringify(call), outcome: "gone" } : undefined;
}

/** While storage fails, the request goes on with the pointer as it is. */
function unlessRefused(error: unknown): undefined {
  if (!isRefusal(error)) throw error;
}

/** `folded`, with the first pointer at each folded result followed by that result, or by why it cannot be. */
export async function restoreResults(request: ModelRequest, folded: Item[]): Promise<Item[]> {
  const { scope, history } = request.transcript;
  const start = folded.findIndex(({ facts }) => facts.checkpoint);
  const suspected = start < 0 ? [] : folded.slice(start).filter(isSuspect);
  if (suspected.length === 0) return folded;

  const pointers = new Pointers(request.transcript);
  const visible = new Set(folded);
  const given = new Set<string>();
  const amended = new Map<Item, Item>();
  // The size of a request is estimated without these, so together they must fit in what the trigger leaves.
  const { trigger, ceiling } = request.compaction.limits;
  let room = Math.max(ceiling - trigger, trigger / 2);
  for (const item of suspected) {
    const index = history.lastIndexOf(item);
    for (const { id, call } of index < 0 ? [] : pointers.in(index)) {
      const found = await find(request, visible, call, pointers.trace(index, call)).catch(unlessRefused);
      if (!found || given.has(found.key + found.outcome)) continue;
      given.add(found.key + found.outcome);
      const before = amended.get(item) ?? item;
      const added = room > 0 || !found.output ? [noteFor(found.outcome), found.output ?? ""] : [noteFor("large")];
      const after = itemFromJson(scope, withMoreOutput(parseItem(before), id, ...added));
      room -= after.facts.tokens - before.facts.tokens;
      amended.set(item, after);
    }
  }
  restoredIn.set(request.transcript, [...amended.values()]);
  return folded.map((item) => amended.get(item) ?? item);
}
