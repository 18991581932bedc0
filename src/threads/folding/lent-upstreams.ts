// A provider's key that is given for one `foldgate run` is not stored, yet it may pay for that run's summaries. A
// gateway on one machine has one isolate, so the thread's object finds it here.
import { expiringCache } from "../../base/expiring-cache.ts";
import type { Upstream } from "../../providers/upstream.ts";
import type { Caller, TenantConfig } from "../../tenants/types.ts";

/** Long enough for a job that a turn has ordered to start. */
const lent = expiringCache<Upstream[]>(1_000, 600_000);

/** Replaces what an earlier run lent the thread. */
export function lendUpstreams(thread: string, { run }: Caller): void {
  if (run) lent.set(thread, run.lent);
}

/** They come last, so the tenant's own summarizers win. */
export function withLentUpstreams(tenant: TenantConfig, thread: string): TenantConfig {
  const upstreams = lent.get(thread);
  return upstreams?.length ? { ...tenant, upstreams: [...tenant.upstreams, ...upstreams] } : tenant;
}
