// Embeddings go to their model's upstream as they are. They have no thread, and are counted on their owner's index.

import { waitUntil } from "cloudflare:workers";
import * as z from "zod";
import { check, invalid } from "../../base/errors.ts";
import { tryParse } from "../../base/json.ts";
import { estimateTokens } from "../../compaction/tokens.ts";
import type { Dialect } from "../../dialects/dialect.ts";
import { findUsage } from "../../dialects/find-usage.ts";
import { callUpstream, isUnanswered, relayed } from "../../providers/call.ts";
import { failureOf } from "../../providers/failures.ts";
import { type Route, routeFor } from "../../providers/route.ts";
import { requireUpstream } from "../../providers/upstream.ts";
import type { Caller } from "../../tenants/types.ts";
import { requireUnderCap } from "../../tenants/usage/caps.ts";
import { accessTo } from "../../threads/access.ts";
import { threadKey } from "../../threads/ids.ts";
import { OwnerIndex } from "../../threads/owner-index.ts";
import type { Context } from "../context.ts";
import { noteHealth } from "../failover/health.ts";
import { Ends } from "../relay/stream-ends.ts";
import { readBytes } from "../turn/read-bytes.ts";

const embeddingsSchema = z.object({ model: z.string().min(1).max(200) });

/** `estimate` stands in where the reply has `reported` no tokens. */
async function count(caller: Caller, { model, upstream }: Route, reported: number, estimate: number): Promise<void> {
  const input = reported || estimate;
  const sizes = { input, cached: 0, cacheWrite: 0, output: 0, estimate, size: input, unfolded: input };
  const unfolded = { mode: "off", trigger: 0, window: 0, checkpoint: null, waitedMs: 0 } as const;
  const turn = { model, upstream: upstream?.name ?? null, reported: reported > 0, ...unfolded, ...sizes };
  await new OwnerIndex(accessTo(caller.tenant, threadKey(caller), caller.owner)).count({ turn }).catch(() => undefined);
}

/** Passes `body` on as it comes, and hands over its ends when it is through or cut off. */
function watched(body: ReadableStream<Uint8Array>, onEnd: (ends: Ends) => Promise<void>): ReadableStream<Uint8Array> {
  const ends = new Ends();
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      ends.add(chunk);
      controller.enqueue(chunk);
    },
  });
  waitUntil(Promise.allSettled([body.pipeTo(writable)]).then(() => onEnd(ends)));
  return readable;
}

/** `dialect` is the one whose way of reporting usage the reply shares. */
export async function handleEmbeddings(context: Context, dialect: Dialect): Promise<Response> {
  const { caller, log, http } = context;
  const { headers, signal } = http;
  const body = await readBytes(context);
  const text = body.toString();
  const value = tryParse(text);
  if (value === undefined) throw invalid("The body is not valid JSON.");
  const target = routeFor(caller.tenant.upstreams, headers, check(embeddingsSchema, value).model);
  log.model = target.model;
  requireUnderCap(caller);
  const upstream = requireUpstream(target);
  log.upstream = upstream.name;

  const called = { ...context, target };
  const response = await callUpstream(upstream, { path: "/embeddings", body, headers, signal }).catch((error) => {
    if (isUnanswered(error)) noteHealth(called, { code: "unreachable" });
    throw error;
  });
  const failure = response.ok ? undefined : failureOf(response, "");
  if (response.ok || failure) noteHealth(called, failure);
  if (!response.ok || !response.body) return relayed(response);
  const estimate = estimateTokens(text);
  const onEnd = ({ bytes }: Ends): Promise<void> => count(caller, target, findUsage(dialect, bytes).input, estimate);
  return relayed(new Response(watched(response.body, onEnd), response));
}
