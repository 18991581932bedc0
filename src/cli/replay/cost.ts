import type { BASELINES } from "../../tenants/usage/baseline.ts";

export type Client = keyof typeof BASELINES;

/** US dollars per million tokens. */
export interface Prices {
  cacheRead: number;
  cacheWrite: number;
  output: number;
  summarizerInput: number;
  summarizerOutput: number;
}

export const DEFAULT_PRICES: Prices = {
  cacheRead: 0.4,
  cacheWrite: 5,
  output: 20,
  summarizerInput: 0.15,
  summarizerOutput: 0.6,
};

/** What a system prompt and tools are taken to be, at least, where a log has no usage to tell. */
export const FIXED_TOKENS: Record<Client, number> = { codex: 9_400, "claude-code": 40_000, pi: 9_400 };
/** What a summary is taken to be when no model writes it. */
export const SUMMARY_TOKENS = 2_000;

/** The tokens that a thread is billed for, by price. The model's replies are the same either way, and left out. */
export class Bill {
  readonly tokens: Prices = { cacheRead: 0, cacheWrite: 0, output: 0, summarizerInput: 0, summarizerOutput: 0 };
  compactions = 0;
  /** Requests that were made only to read something again. */
  rereads = 0;
  peak = 0;

  request(size: number, cached: number): void {
    this.tokens.cacheRead += cached;
    this.tokens.cacheWrite += size - cached;
    this.peak = Math.max(this.peak, size);
  }

  summary(input: number, output: number): void {
    this.tokens.summarizerInput += input;
    this.tokens.summarizerOutput += output;
  }

  usd(prices: Prices): number {
    const kinds = Object.keys(prices) as (keyof Prices)[];
    return kinds.reduce((sum, kind) => sum + (this.tokens[kind] * prices[kind]) / 1e6, 0);
  }
}
