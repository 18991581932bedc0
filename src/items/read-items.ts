// A client resends megabytes that were read before. What bytes gave which facts is remembered by the bytes' digest,
// so only new items are decoded. It is a cache and no more: a miss reads the item again.
import { Buffer } from "node:buffer";
import { LRUCache } from "lru-cache";
import { digest } from "../base/digest.ts";
import { invalid, isRefusal } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import { eachMember, OPEN_OBJECT, parseSlice, skipValue } from "../base/json-bytes.ts";
import { factsOf, type Item, type ItemFacts, inWording, type Scope } from "./item.ts";
import { findRun, rememberRuns, type Stretch } from "./runs.ts";

export const MAX_ITEMS = 100_000;
/** A client still changes its newest items, by moving a cache marker, so they join no run. */
const UNSETTLED_ITEMS = 4;
/** Further from the end, a new item is about to join a run, and is not worth remembering by itself. */
const RECENT_BYTES = 256 * 1024;

const singles = new LRUCache<string, ItemFacts>({ max: 10_000 });

function decode(scope: Scope, source: Buffer, start: number, end: number): ItemFacts {
  return factsOf(scope, parseSlice(source, start, end) as Json, end - start);
}

function readOne(scope: Scope, source: Buffer, start: number, end: number): Item {
  const key = scope.salt + scope.dialect.name + digest(source.subarray(start, end));
  const facts = singles.get(key) ?? decode(scope, source, start, end);
  singles.set(key, facts);
  return { source, start, facts };
}

export function itemFromBytes(scope: Scope, bytes: Buffer): Item {
  return inWording(scope, readOne(scope, bytes, 0, bytes.length));
}

export function itemFromJson(scope: Scope, value: Json): Item {
  return itemFromBytes(scope, Buffer.from(JSON.stringify(value)));
}

function readNew(scope: Scope, source: Buffer, start: number, index: number, inHead: boolean): Item {
  try {
    if (source[start] !== OPEN_OBJECT) throw invalid("expected an object");
    const end = skipValue(source, start);
    if (inHead || source.length - end < RECENT_BYTES) return readOne(scope, source, start, end);
    return { source, start, facts: decode(scope, source, start, end) };
  } catch (error) {
    const param = `${scope.dialect.field}[${index}]`;
    throw isRefusal(error) ? invalid(`${param}: ${error.message}`, param) : error;
  }
}

/** Reads the JSON array of items at `from`. */
export function readItems(scope: Scope, source: Buffer, from = 0): { items: Item[]; end: number } {
  const items: Item[] = [];
  // Threads share their heads and change their system prompts, so runs start after the first reply.
  const stretches: Stretch[] = [];
  let inHead = true;
  const end = eachMember(source, from, (start) => {
    const index = items.length;
    const run = inHead ? undefined : findRun(items[index - 1] as Item, source, start);
    if (run)
      run.facts.forEach((facts, at) => void items.push({ source, start: start + (run.offsets[at] ?? 0), facts }));
    else items.push(readNew(scope, source, start, index, inHead));
    if (items.length > MAX_ITEMS) throw invalid(`A request holds at most ${MAX_ITEMS} items.`, scope.dialect.field);
    const newest = items.at(-1) as Item;
    if (inHead) inHead = newest.facts.role !== "model";
    else stretches.push({ from: index, to: items.length, remembered: !!run });
    return newest.start + newest.facts.bytes;
  });
  const settled = stretches.filter(({ to }) => to <= items.length - UNSETTLED_ITEMS);
  rememberRuns(items, settled);
  return { items: scope.client ? items.map((item) => inWording(scope, item)) : items, end };
}
