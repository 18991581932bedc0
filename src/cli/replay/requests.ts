// A recorded thread as a series of requests, in the provider's own tokens where the log has its usage.
import type { View } from "../../compaction/view.ts";
import type { Calibration, Sample } from "../logs/calibration.ts";
import { startsReply } from "./retention.ts";

export interface Request {
  /** The number of items in it. */
  end: number;
  /** Tokens that have come since the request before, and that the client or provider took out, such as old reasoning. */
  added: number;
  dropped: number;
  reading?: Sample;
}

export interface Sized {
  requests: Request[];
  /** Of each item, and of what every request has beside its items. */
  tokens: number[];
  fixed: number;
  /** The provider's tokens for each estimated one. */
  scale: number;
}

export function total(values: number[], from = 0, to = values.length): number {
  return values.slice(from, to).reduce((sum, value) => sum + value, 0);
}

/** The growth between two readings is shared among the items between them, so it includes their hidden reasoning. */
export function sizeRequests(views: View[], estimates: number[], { readings, scale, fixed }: Calibration): Sized {
  const tokens = estimates.map((estimate) => estimate * scale);
  const drops = new Map<number, number>();
  for (const [at, { end, input, counted, continues }] of readings.entries()) {
    const before = readings[at - 1];
    if (!before || !continues) continue;
    const [growth, estimate] = [input - before.input, counted - before.counted];
    if (growth < 0) drops.set(end, estimate * scale - growth);
    else for (let item = before.end; item < end; item++) tokens[item] = ((estimates[item] ?? 0) * growth) / estimate;
  }
  const byEnd = new Map(readings.map((reading) => [reading.end, reading]));
  const isLast = (end: number): boolean => end === views.length && views[end - 1]?.role !== "model";
  const ends = views.map((_, at) => at + 1).filter((end) => startsReply(views, end) || byEnd.has(end) || isLast(end));
  const requests = ends.map((end, at) => ({
    end,
    added: total(tokens, ends[at - 1], end),
    dropped: drops.get(end) ?? 0,
    reading: byEnd.get(end),
  }));
  return { requests, tokens, fixed, scale };
}

/** The largest request if nothing were compacted. */
export function largestSize({ requests, fixed }: Sized): number {
  let [size, largest] = [fixed, 0];
  for (const { added, dropped } of requests) {
    size += added - dropped;
    largest = Math.max(largest, size);
  }
  return largest;
}
