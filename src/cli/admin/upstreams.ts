import type { Body, Reply } from "../../routes/admin/schemas/index.ts";

export type UpstreamChange = NonNullable<Body<"putTenant">["upstreams"]>[number];

/** A tenant's upstreams as they can be sent back: each keeps its key. */
export function unchanged(upstreams: Reply<"getTenant">["upstreams"]): UpstreamChange[] {
  return upstreams.map(({ has_key: _, ...upstream }) => upstream);
}

/** Lays `change` over the upstream of its name, or adds it at the end. */
export function withUpstream(upstreams: UpstreamChange[], change: UpstreamChange): UpstreamChange[] {
  if (!upstreams.some(({ name }) => name === change.name)) return [...upstreams, change];
  return upstreams.map((upstream) => (upstream.name === change.name ? { ...upstream, ...change } : upstream));
}
