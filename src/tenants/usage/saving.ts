// The net saving compares each request with one that never happened. This file makes up that other request.
import type { Price, Tokens } from "../../providers/models.ts";
import type { Turn } from "../types.ts";
import { CLIENT_SUMMARY_TOKENS, codexTrigger, nextRequest } from "./baseline.ts";
import type { UsageCounts } from "./counts.ts";

/** The most that the gateway's summary is, at its default budget. */
const SUMMARY_TOKENS = 4_000;
/** Tail, ledger and summary together, at their default budgets. */
const KEPT_SHARE = 0.25;
/** The longest that providers commonly keep a prompt cache. A longer guess makes the saving smaller. */
const CACHE_MS = 3_600_000;

/** What is remembered of a thread from one turn to the next. */
export interface Comparison {
  /** The size of the smallest request that the thread went on from. No compaction gets under it. */
  head?: number;
  /** The upstream's count for each estimated token, as last seen on a request that was not folded. */
  scale: number;
  /** The tokens that the other thread has compacted away. */
  shed: number;
  /** Whether the provider's cache served the last turn that it could have served. */
  warm: boolean;
  at: number;
  /** The size of the last turn. */
  input?: number;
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

export function startComparison(): Comparison {
  return { scale: 1, shed: 0, warm: false, at: 0 };
}

/** Follows a thread that compacts at `limit`, down to its head and `summary` tokens. The head stays cached. */
function follow(state: Comparison, turn: Turn, limit: number, summary: number): Other {
  const unfolded = Math.round(turn.unfolded * state.scale);
  const head = Math.round(Math.min(state.head ?? turn.input, limit / 2));
  // The history is shorter than what was shed: an edit, or the client's own compaction.
  if (unfolded - state.shed < head) state.shed = 0;
  const { input, compacted } = nextRequest(state, unfolded, limit, head + summary);

  const uncached = turn.swap ? Math.round(turn.added * state.scale) : turn.input - turn.cached;
  const reusable = compacted ? head : Math.max(input - uncached, 0);
  const cached = state.warm ? reusable : Math.min(turn.cached, input);
  const cacheWrite = turn.cacheWrite > 0 ? input - cached : 0;
  const same = input === turn.input && turn.checkpoint === null;
  return { tokens: same ? turn : { input, cached, cacheWrite, output: turn.output }, compacted };
}

/** Without the gateway, the client compacts by itself, with its own model, from a history that is cached. */
function baseline(state: Comparison, turn: Turn, price: Price | undefined): Partial<UsageCounts> {
  const { tokens, compacted } = follow(state, turn, codexTrigger(turn.model, turn.window), CLIENT_SUMMARY_TOKENS);
  const own = { input: compacted, cached: state.warm ? compacted : 0, cacheWrite: 0, output: CLIENT_SUMMARY_TOKENS };
  const cost = price ? price(tokens) + (compacted && price(own)) : 0;
  return { baseline_input_tokens: tokens.input, baseline_cost_usd: cost, net_saving_usd: cost - (price?.(turn) ?? 0) };
}

/** In shadow mode the real request is the baseline, and the gateway's is made up. */
function shadow(state: Comparison, turn: Turn, prices: Prices): Partial<UsageCounts> {
  const { tokens, compacted } = follow(state, turn, turn.trigger, Math.round(turn.trigger * KEPT_SHARE));
  const call = { input: compacted, cached: 0, cacheWrite: 0, output: Math.min(SUMMARY_TOKENS, turn.trigger * 0.05) };
  const price = prices.model;
  return {
    shadow_requests: 1,
    shadow_compactions: Number(compacted > 0),
    shadow_saved_tokens: turn.input - tokens.input,
    // As in the net saving, a summarizer with no price is left out, and the usage names it.
    shadow_saving_usd: price ? price(turn) - price(tokens) - (compacted && (prices.summarizer?.(call) ?? 0)) : 0,
  };
}

function learn(state: Comparison, turn: Turn): void {
  if (turn.checkpoint === null && turn.unfolded > 0) state.scale = turn.size / turn.unfolded;
  const before = (turn.unfolded - turn.added) * state.scale;
  if (before > 0) state.head = Math.min(state.head ?? Infinity, before, turn.input);
  // A swap breaks the cache itself, so it cannot show whether the cache was there.
  state.warm = turn.swap
    ? state.warm && turn.at - state.at < CACHE_MS
    : turn.cached > 0 && turn.cached >= (turn.input - turn.added * state.scale) / 2;
  // A fold long before the trigger was asked for. Where it has left the context no smaller, it saves nothing from now on.
  const isInVain =
    turn.swap && turn.waitedMs === 0 && (state.input ?? Infinity) <= Math.min(turn.input, turn.trigger / 2);
  if (isInVain) state.shed = Math.max(0, Math.round(turn.unfolded * state.scale) - turn.input);
  state.input = turn.input;
  state.at = turn.at;
}

/** What one turn adds to the usage. It moves `thread` on. */
export function countTurn(thread: Comparison, turn: Turn, prices: Prices): Partial<UsageCounts> {
  // A small request that continues nothing, such as one for a title, says nothing about the thread whose id it shares.
  const aside = turn.added >= turn.unfolded && turn.input < turn.trigger && turn.checkpoint === null;
  const state = aside ? startComparison() : thread;
  learn(state, turn);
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
    ...(turn.mode === "on" && turn.checkpoint !== null && baseline(state, turn, prices.model)),
  };
}
