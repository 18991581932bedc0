// Some local servers drop the oldest messages of a request that is too long, and say nothing. Only the usage shows it.
import { LRUCache } from "lru-cache";
import { providerOf } from "./index.ts";
import { learnWindow } from "./models.ts";
import { modelKey, type Upstream } from "./upstream.ts";

/** No server's default window is much smaller. */
const LEAST_INPUT = 1_000;
const SHORT_SHARE = 0.6;
/** No tokenizer needs as little as this share of the estimate for text. */
const IMPLAUSIBLE_SHARE = 1 / 3;
const FULL_SHARE = 0.95;
/** A prompt cache is kept in blocks, so it misses more than what is new. */
const CACHE_SLACK = 512;

export interface InputReport {
  thread: string;
  /** The input that the upstream reported, and our estimate of it. */
  reported: number;
  sent: number;
  /** The part of `sent` that every server counts: text that is not the model's own. */
  text: number;
}

/** The most input that each model has reported. */
const mostRead = new LRUCache<string, number>({ max: 1_000 });
/** Each thread's last reading, and what was reported when its count last failed to grow. */
const readings = new LRUCache<string, InputReport & { low?: number }>({ max: 10_000 });

/**
 * How much of a request the reported input stands for. Where the upstream `dropped` the rest, its window is learned.
 * A low count alone does not show that: servers leave out old reasoning or cached tokens, and count in their own ways.
 */
export function noteInput(upstream: Upstream, model: string, reading: InputReport): "whole" | "part" | "dropped" {
  if (providerOf(upstream)?.preset) return "whole";
  const { thread, reported, sent, text } = reading;
  const key = modelKey(upstream, model);
  const most = Math.max(mostRead.get(key) ?? 0, reported);
  mostRead.set(key, most);
  const before = readings.get(`${key}/${thread}`);
  const growth = before ? sent - before.sent : 0;
  const stalled = !!before && growth > 0 && reported <= before.reported;
  const low = growth < 0 ? undefined : before?.low;
  readings.set(`${key}/${thread}`, { ...reading, low: stalled ? reported : low });

  if (most < LEAST_INPUT || reported < most / 2 || most >= SHORT_SHARE * sent) return "whole";
  const lacksText = reported < SHORT_SHARE * text;
  const isOnlyNew = growth > 0 && reported <= 1.25 * growth + CACHE_SLACK;
  // Windows are set in powers of two.
  const window = 2 ** Math.ceil(Math.log2(most));
  const isPlain = reported < IMPLAUSIBLE_SHARE * text && reported >= FULL_SHARE * window && window >= 2 * LEAST_INPUT;
  // A count also falls where a turn's reasoning is let go, but never as low as the time before.
  const isCapped = stalled && (lacksText || reported <= (low ?? 0));
  if (isOnlyNew || !(isPlain || isCapped)) return lacksText ? "part" : "whole";
  learnWindow(upstream, model, window);
  return "dropped";
}
