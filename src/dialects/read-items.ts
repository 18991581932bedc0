// A client resends megabytes that were read before. What bytes gave which facts is remembered by the bytes' digest,
// so only new items are decoded. It is a cache and no more: a miss reads the item again.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { digest } from "../base/digest.ts";
import { invalid, isRefusal } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import { eachMember, OPEN_OBJECT, parseSlice, skipValue } from "../base/json-bytes.ts";
import { factsOf, type Item, type ItemFacts, type Scope } from "./item.ts";

const MAX_ITEMS = 100_000;
/** Items are also remembered in runs of at least this size, which one digest recognises without a scan. */
const RUN_BYTES = 64 * 1024;

interface Run {
  length: number;
  digest: string;
  offsets: number[];
  facts: ItemFacts[];
}

const singles = new LRUCache<string, ItemFacts>({ max: 10_000 });
const runs = new LRUCache<string, Run>({ maxSize: 50_000, sizeCalculation: (run) => run.facts.length });

function keyOf(scope: Scope, bytesDigest: string): string {
  return scope.salt + scope.dialect.name + bytesDigest;
}

function readOne(scope: Scope, source: Buffer, start: number, end: number, parsed?: Json): Item {
  const key = keyOf(scope, digest(source.subarray(start, end)));
  let facts = singles.get(key);
  if (!facts) {
    facts = factsOf(scope, parsed ?? (parseSlice(source, start, end) as Json), end - start);
    singles.set(key, facts);
  }
  return { source, start, facts };
}

export function itemFromBytes(scope: Scope, bytes: Buffer): Item {
  return readOne(scope, bytes, 0, bytes.length);
}

export function itemFromJson(scope: Scope, value: Json): Item {
  const bytes = Buffer.from(JSON.stringify(value));
  return readOne(scope, bytes, 0, bytes.length, value);
}

/** Looks for a remembered run at `start`. If there is none, `remember` can make one from the same hash. */
function probe(
  scope: Scope,
  source: Buffer,
  start: number,
): { known?: Run; remember(items: Item[], end: number): void } {
  const hash = createHash("sha256").update(source.subarray(start, start + RUN_BYTES));
  const key = keyOf(scope, hash.copy().digest("base64url"));
  const digestTo = (end: number): string =>
    hash
      .copy()
      .update(source.subarray(start + RUN_BYTES, end))
      .digest("base64url");
  const run = runs.get(key);
  return {
    known: run && run.digest === digestTo(start + run.length) ? run : undefined,
    remember(items, end) {
      const offsets = items.map((item) => item.start - start);
      runs.set(key, { length: end - start, digest: digestTo(end), offsets, facts: items.map((item) => item.facts) });
    },
  };
}

/** Reads the JSON array of items at `from`. */
export function readItems(scope: Scope, source: Buffer, from = 0): { items: Item[]; end: number } {
  const items: Item[] = [];
  let open: { start: number; first: number; probed: ReturnType<typeof probe> | undefined } | undefined;

  function readNew(start: number): number {
    const param = `${scope.dialect.field}[${items.length}]`;
    try {
      if (source[start] !== OPEN_OBJECT) throw invalid("expected an object");
      const end = skipValue(source, start);
      items.push(readOne(scope, source, start, end));
      return end;
    } catch (error) {
      throw isRefusal(error) ? invalid(`${param}: ${error.message}`, param) : error;
    }
  }

  const end = eachMember(source, from, (start) => {
    if (items.length >= MAX_ITEMS) throw invalid(`A request holds at most ${MAX_ITEMS} items.`, scope.dialect.field);
    if (!open) {
      const probed = start + RUN_BYTES <= source.length ? probe(scope, source, start) : undefined;
      const run = probed?.known;
      if (run) {
        run.facts.forEach(
          (facts, index) => void items.push({ source, start: start + (run.offsets[index] ?? 0), facts }),
        );
        return start + run.length;
      }
      open = { start, first: items.length, probed };
    }
    const itemEnd = readNew(start);
    if (itemEnd - open.start >= RUN_BYTES) {
      open.probed?.remember(items.slice(open.first), itemEnd);
      open = undefined;
    }
    return itemEnd;
  });
  return { items, end };
}
