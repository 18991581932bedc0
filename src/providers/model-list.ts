// Providers' own model lists, where they give windows and prices.
import * as z from "zod";
import { fault, log } from "../base/log.ts";
import type { ModelRule } from "../policy/schema.ts";
import { callUpstream } from "./call.ts";
import { traitsOf } from "./index.ts";
import { modelKey, type Upstream } from "./upstream.ts";

interface ListedModel {
  window?: number;
  rates?: ModelRule["price"];
}

const FRESH_MS = 6 * 3_600_000;
const RETRY_MS = 300_000;

// A router's own models are priced at -1.
const perMillion = z
  .string()
  .transform((usd) => Number(usd) * 1e6)
  .pipe(z.number().min(0));
const pricing = z
  .object({
    prompt: perMillion,
    completion: perMillion,
    input_cache_read: perMillion.optional(),
    input_cache_write: perMillion.optional(),
  })
  .transform((p) => ({
    input: p.prompt,
    output: p.completion,
    cache_read: p.input_cache_read,
    cache_write: p.input_cache_write,
  }));
const listSchema = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      context_length: z.int().min(1_000).optional().catch(undefined),
      pricing: pricing.optional().catch(undefined),
    }),
  ),
});

const lists = new Map<string, { models: Map<string, ListedModel>; staleAt: number }>();

/** A list needs no key, so tenants share it, unless extra headers could make it another. */
function listKey(upstream: Upstream): string {
  return upstream.headers ? modelKey(upstream, "") : upstream.url;
}

export function listedModel(upstream: Upstream | undefined, model: string): ListedModel | undefined {
  return upstream && lists.get(listKey(upstream))?.models.get(model);
}

async function fetchList(upstream: Upstream): Promise<void> {
  try {
    const response = await callUpstream(
      { ...upstream, key: undefined },
      { path: "/models", signal: AbortSignal.timeout(5_000) },
    );
    const { data } = listSchema.parse(await response.json());
    const models = new Map(data.map((model) => [model.id, { window: model.context_length, rates: model.pricing }]));
    lists.set(listKey(upstream), { models, staleAt: Date.now() + FRESH_MS });
  } catch (error) {
    log("model_list_failed", { fault: fault(error) });
  }
}

/** Starts to fetch the upstream's list if that is due. The promise never rejects. */
export function refreshList(upstream: Upstream | undefined): Promise<void> | undefined {
  if (!upstream) return undefined;
  const list = lists.get(listKey(upstream));
  if (list && Date.now() < list.staleAt) return undefined;
  lists.set(listKey(upstream), { models: list?.models ?? new Map(), staleAt: Date.now() + RETRY_MS });
  return traitsOf(upstream).listsPrices ? fetchList(upstream) : undefined;
}
