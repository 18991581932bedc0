// A client that takes the model to have a result answers a repeated call with a pointer at it. Only a result that is all
// of one of that client's known pointers counts.
import { LRUCache } from "lru-cache";
import { DIGEST_LENGTH, digest } from "../base/digest.ts";
import { eventsOf, mayPoint } from "../clients/events/index.ts";
import type { Happened } from "../compaction/ledger/events.ts";
import { type Item, type ItemFacts, parseItem, viewOf } from "./item.ts";
import type { Transcript } from "./transcript.ts";

/** An item that is larger, and holds one result and nothing else, is no pointer. */
const MAX_POINTER_BYTES = 8_192;

interface Trace {
  key: string;
  /** The id of the call that the pointer answers. */
  call: string;
  /** The newest real result of the same call, if the request's own history has one. */
  source?: { index: number; call: string; path: string };
  /** The files that were edited since that result or, without one, anywhere in the request's own history. */
  edited: string[];
}

export type Pointer = Trace & { item: Item };

/** Facts are remembered across requests, so an item is looked at once, when it is new. */
const suspects = new WeakMap<ItemFacts, Map<string, boolean>>();
const traces = new LRUCache<string, Trace[]>({ max: 2_000 });

function isSuspect({ scope }: Transcript, item: Item): boolean {
  const { facts } = item;
  if (!scope.client || facts.results.length === 0) return false;
  if (facts.results.length === 1 && facts.role === "tool" && facts.bytes > MAX_POINTER_BYTES) return false;
  const verdicts = suspects.get(facts) ?? new Map<string, boolean>();
  const verdict = verdicts.get(scope.client.name) ?? mayPoint(scope.client, () => viewOf(scope, parseItem(item)));
  suspects.set(facts, verdicts.set(scope.client.name, verdict));
  return verdict;
}

/** The events of the steps up to the item at `index`, newest first. The items that a checkpoint has kept are not results. */
function* eventsBefore({ scope, history, outline }: Transcript, index: number): Generator<Happened> {
  const first = outline.start + (history[outline.head]?.facts.checkpoint?.kept.length ?? 0);
  for (let [from, to] = [index, index + 1]; from >= first; from--) {
    if (history[from]?.facts.role !== "model" || (from > first && history[from - 1]?.facts.role === "model")) continue;
    const entries = history
      .slice(from, to)
      .map((item, at) => ({ number: from + at, view: viewOf(scope, parseItem(item)) }));
    yield* [...eventsOf(scope.client, entries)].reverse();
    to = from;
  }
}

function tracesAt(transcript: Transcript, index: number): Trace[] {
  const found: Trace[] = [];
  for (const event of eventsBefore(transcript, index)) {
    const open = found.filter(({ source }) => !source);
    if (
      event.item < index &&
      open.length === 0 &&
      !("outcome" in event && event.outcome === "unseen") &&
      event.type !== "touched"
    )
      break;
    if (event.type === "pointed" && event.item === index)
      found.unshift({ key: event.key, call: event.call, edited: [] });
    for (const trace of open) {
      if (event.type === "edited") trace.edited.push(event.path);
      if (event.type === "shown" && event.key === trace.key)
        trace.source = { index: event.item, call: event.call, path: event.path };
    }
  }
  return found;
}

/** The pointers among `items`, which are of the transcript's history. */
export function pointersIn(transcript: Transcript, items: Item[]): Pointer[] {
  const { scope, history, outline } = transcript;
  return items.flatMap((item) => {
    const index = isSuspect(transcript, item) ? history.lastIndexOf(item) : -1;
    if (index < 0) return [];
    const key = digest(outline.digests.slice(0, (index + 1) * DIGEST_LENGTH) + scope.client?.name);
    const known = traces.get(key) ?? tracesAt(transcript, index);
    traces.set(key, known);
    return known.map((trace) => ({ ...trace, item }));
  });
}
