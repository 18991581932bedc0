// Finds the result that a pointer points at, among what a checkpoint and its ancestors folded.
import { LRUCache } from "lru-cache";
import { digest } from "../../base/digest.ts";
import { type Call, type Trace, Tracer } from "../../compaction/pointers.ts";
import { outputOf } from "../../dialects/results.ts";
import type { Database } from "../db/database.ts";
import { type FoldedRange, foldedRanges } from "../history/ancestors.ts";

/** `output` is the source's, as JSON text. */
export type EarlierResult = Trace & { output?: string };

/** A pointer comes with every request until it is folded, and the archive is searched for it once. No text is kept. */
const traces = new LRUCache<string, Trace>({ max: 2_000 });

function traceIn(ranges: FoldedRange[], call: Call): Trace {
  const tracer = new Tracer(call);
  for (const range of ranges) for (const { number, view } of range.entries()) tracer.add(number, view);
  return tracer.trace;
}

export function earlierResult(
  db: Database,
  checkpoint: string,
  call: Call,
): { earlier: EarlierResult; missing: string | undefined } {
  const { found, missing } = foldedRanges(db, checkpoint);
  const key = digest(JSON.stringify([checkpoint, found.length, call]));
  const trace = traces.get(key) ?? traceIn(found, call);
  traces.set(key, trace);
  if (!trace.source) return { earlier: trace, missing };
  const { item, id } = trace.source;
  const value = found.find(({ first, next }) => first <= item && item < next)?.value(item);
  return { earlier: { ...trace, output: value && JSON.stringify(outputOf(value, id)) }, missing: undefined };
}
