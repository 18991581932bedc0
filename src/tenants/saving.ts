// The net saving compares each request with one that never happened. This file makes up that other request.
import type { Price, Tokens } from "../upstreams/models.ts";
import type { Turn } from "./types.ts";
import type { UsageCounts } from "./usage-counts.ts";

/** The window that Codex uses with OpenAI's models, though theirs may be larger, and with models that it does not know. */
const CODEX_WINDOW = 272_000;
const SUMMARY_TOKENS = 4_000;
/** Tail, ledger and summary together, at their default budgets. */
const KEPT_SHARE = 0.25;
/** The longest that providers commonly keep a prompt cache. A longer guess makes the saving smaller. */
const CACHE_MS = 3_600_000;

/** What is remembered of a thread from one turn to the next. */
export interface Comparison {
  /** The size of the smallest request, which no compaction gets under. */
  head: number;
  /** The tokens that the other thread has compacted away. */
  shed: number;
  /** Whether the provider's cache served the last turn that it could have served. */
  warm: boolean;
  at: number;
}

export interface Prices {
  model?: Price;
  summarizer?: Price;
}

/** The other request, and the history that was compacted just before it, if any. */
interface Other {
  tokens: Tokens;
  compacted: number;
}

export function startComparison(first: Turn): Comparison {
  return { head: first.input, shed: 0, warm: false, at: first.at };
}

/** Follows a thread that compacts from `limit` down to `kept`. The head stays cached through a compaction. */
function follow(state: Comparison, turn: Turn, limit: number, kept: number): Other {
  // The history is shorter than what was shed: an edit, or the client's own compaction.
  if (turn.unfolded - state.shed < state.head) state.shed = 0;
  let input = turn.unfolded - state.shed;
  const compacted = input >= limit && input > kept ? input : 0;
  if (compacted) {
    input = kept;
    state.shed = turn.unfolded - kept;
  }
  if (state.shed === 0 && turn.checkpoint === null) return { tokens: turn, compacted };

  const uncached = turn.swap ? turn.added : turn.input - turn.cached;
  const reusable = compacted ? Math.min(state.head, input) : Math.max(input - uncached, 0);
  const cached = state.warm ? reusable : Math.min(turn.cached, input);
  const cacheWrite = turn.cacheWrite > 0 ? input - cached : 0;
  return { tokens: { input, cached, cacheWrite, output: turn.output }, compacted };
}

/** Without the gateway, the client compacts by itself, with its own model, from a history that is cached. */
function baseline(state: Comparison, turn: Turn, price: Price | undefined): Partial<UsageCounts> {
  const window = turn.window || CODEX_WINDOW;
  const limit = 0.9 * (turn.model.includes("gpt-") ? Math.min(window, CODEX_WINDOW) : window);
  const kept = Math.round(Math.min(state.head, limit / 2)) + SUMMARY_TOKENS;
  const { tokens, compacted } = follow(state, turn, limit, kept);
  const own = { input: compacted, cached: state.warm ? compacted : 0, cacheWrite: 0, output: SUMMARY_TOKENS };
  const cost = price ? price(tokens) + (compacted && price(own)) : 0;
  return { baseline_input_tokens: tokens.input, baseline_cost_usd: cost, net_saving_usd: cost - (price?.(turn) ?? 0) };
}

/** In shadow mode the real request is the baseline, and the gateway's is made up. */
function shadow(state: Comparison, turn: Turn, prices: Prices): Partial<UsageCounts> {
  const kept = Math.round(Math.min(state.head, turn.trigger / 2) + turn.trigger * KEPT_SHARE);
  const { tokens, compacted } = follow(state, turn, turn.trigger, kept);
  const call = { input: compacted, cached: 0, cacheWrite: 0, output: Math.min(SUMMARY_TOKENS, turn.trigger * 0.05) };
  const price = prices.model;
  return {
    shadow_requests: 1,
    shadow_compactions: Number(compacted > 0),
    shadow_saved_tokens: turn.input - tokens.input,
    // With no priced summarizer, the dearer model stands in for one.
    shadow_saving_usd: price ? price(turn) - price(tokens) - (compacted && (prices.summarizer ?? price)(call)) : 0,
  };
}

/** What one turn adds to the usage. It moves `state` on. */
export function countTurn(state: Comparison, turn: Turn, prices: Prices): Partial<UsageCounts> {
  state.head = Math.min(state.head, turn.input);
  // A swap breaks the cache itself, so it cannot show whether the cache was there.
  state.warm = turn.swap
    ? state.warm && turn.at - state.at < CACHE_MS
    : turn.cached > 0 && turn.cached >= (turn.input - turn.added) / 2;
  state.at = turn.at;
  const cost = prices.model?.(turn) ?? 0;
  return {
    requests: 1,
    input_tokens: turn.input,
    cached_tokens: turn.cached,
    cache_write_tokens: turn.cacheWrite,
    output_tokens: turn.output,
    cost_usd: cost,
    swaps: Number(turn.swap),
    waits: Number(turn.waitedMs > 0),
    waited_ms: turn.waitedMs,
    unpriced_calls: Number(!prices.model),
    baseline_input_tokens: turn.input,
    baseline_cost_usd: cost,
    ...(turn.mode === "shadow" && shadow(state, turn, prices)),
    // A request that the gateway has not changed saves nothing.
    ...(turn.mode === "on" &&
      (turn.checkpoint !== null || turn.unfolded > turn.input * 1.25) &&
      baseline(state, turn, prices.model)),
  };
}
