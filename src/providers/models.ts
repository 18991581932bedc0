// What is known of a model: its window and its prices.
import { waitUntil } from "cloudflare:workers";
import { expiringCache } from "../base/expiring-cache.ts";
import { matches } from "../base/patterns.ts";
import type { Policy } from "../policy/schema.ts";
import { catalogued } from "./catalogue.ts";
import { loadedWindow, refreshLoadedWindow } from "./loaded-window.ts";
import { listedModel, refreshList } from "./model-list.ts";
import type { Rate, Rates } from "./provider.ts";
import { modelKey, type Upstream } from "./upstream.ts";

/** `input` counts the cached and the written tokens too. */
export interface Tokens {
  input: number;
  cached: number;
  cacheWrite: number;
  output: number;
}

/** Gives US dollars. */
export type Price = (tokens: Tokens) => number;

// It lapses, since no request that stays below it can show that the server's window has grown.
const seenWindows = expiringCache<number>(1_000, 3_600_000);

/** Has this isolate take a model's window to be at most `tokens`, for a while. */
export function learnWindow(upstream: Upstream, model: string, tokens: number): void {
  seenWindows.set(modelKey(upstream, model), Math.max(Math.round(tokens), 1_000));
}

function ruledWindow(policy: Policy, model: string): number | undefined {
  return policy.models?.find((rule) => rule.window_tokens && matches(rule.match, model))?.window_tokens;
}

/** It asks no upstream. Until a provider's list has come, the catalogue answers. */
export async function knownWindow(
  policy: Policy,
  upstream: Upstream | undefined,
  model: string,
): Promise<number | undefined> {
  const ruled = ruledWindow(policy, model);
  if (ruled) return ruled;
  const stated =
    listedModel(upstream, model)?.window ??
    (upstream && loadedWindow(upstream, model)) ??
    (await catalogued(upstream, model)).window;
  const seen = upstream && seenWindows.get(modelKey(upstream, model));
  return seen ? Math.min(seen, stated ?? seen) : stated;
}

/** The same, once the upstream has been asked where that is due. It waits only for a local server's first answer. */
export async function windowOf(
  policy: Policy,
  upstream: Upstream | undefined,
  model: string,
): Promise<number | undefined> {
  if (upstream && !ruledWindow(policy, model)) {
    const refresh = refreshList(upstream);
    if (refresh) waitUntil(refresh);
    if (listedModel(upstream, model)?.window === undefined) await refreshLoadedWindow(upstream, model);
  }
  return knownWindow(policy, upstream, model);
}

export function ruledRates(policy: Policy, model: string): Rates | undefined {
  return policy.models?.find((rule) => rule.price && matches(rule.match, model))?.price;
}

async function ratesOf(policy: Policy, upstream: Upstream | undefined, model: string): Promise<Rates | undefined> {
  const ruled = ruledRates(policy, model);
  if (ruled) return ruled;
  await refreshList(upstream);
  return listedModel(upstream, model)?.rates ?? (await catalogued(upstream, model)).rates;
}

/** The policy's price, else the provider's list, else the catalogue. It may wait for the list. */
export async function priceOf(
  policy: Policy,
  upstream: Upstream | undefined,
  model: string,
): Promise<Price | undefined> {
  const rates = await ratesOf(policy, upstream, model);
  return rates && priceAt(rates);
}

export function priceAt(rates: Rates): Price {
  return ({ input, cached, cacheWrite, output }) => {
    const cost = (tokens: number, rate: Rate = rates.input): number =>
      tokens *
      (typeof rate === "number" ? rate : (rate.tiers.findLast(({ start }) => input > start)?.price ?? rate.base));
    const fresh = Math.max(input - cached - cacheWrite, 0);
    const reading = cost(fresh) + cost(cached, rates.cache_read) + cost(cacheWrite, rates.cache_write);
    return (reading + cost(output, rates.output)) / 1e6;
  };
}
