// Collects how requests and upstream calls ended, and hands that to each tenant's object once a second.

import { waitUntil } from "cloudflare:workers";
import { isRecent } from "../../base/clock.ts";
import { callTenant } from "../cache.ts";
import { NO_TENANT } from "../objects.ts";
import type { MetricsTally, RequestResult, TenantConfig } from "../types.ts";

const DELAY_MS = 1_000;
/** Of each kind, for a tenant whose object cannot be reached. */
const MAX_KEPT = 10_000;

const tallies = new Map<string, MetricsTally>();
/** A time and no flag, since the runtime may cancel the wait with the request that began it. */
let waitingSince = 0;

function tallyOf(tenant: string): MetricsTally {
  const tally = tallies.get(tenant) ?? { requests: [], attempts: [] };
  tallies.set(tenant, tally);
  return tally;
}

function flushSoon(): void {
  if (isRecent(waitingSince, DELAY_MS)) return;
  waitingSince = Date.now();
  waitUntil(scheduler.wait(DELAY_MS).then(flushTallies));
}

/** What an object does not take goes with the next flush. */
export async function flushTallies(): Promise<void> {
  const taken = [...tallies];
  tallies.clear();
  waitingSince = 0;
  const send = async ([tenant, tally]: [string, MetricsTally]): Promise<void> => {
    await callTenant(tenant, async (object) => object.tally(tally, tenant === NO_TENANT)).catch(() => {
      const newer = tallyOf(tenant);
      newer.requests = [...tally.requests, ...newer.requests].slice(-MAX_KEPT);
      newer.attempts = [...tally.attempts, ...newer.attempts].slice(-MAX_KEPT);
    });
  };
  await Promise.all(taken.map(send));
}

/** `tenant` is absent for a request that was refused before its key was known. */
export function tallyRequest(tenant: string | undefined, result: RequestResult): void {
  tallyOf(tenant ?? NO_TENANT).requests.push(result);
  flushSoon();
}

/** For a call that shows whether an upstream works. `failure` is a short code, such as `http_503`. */
export function tallyAttempt(tenant: TenantConfig, upstream: string, failure?: string, hasFallback?: boolean): void {
  tallyOf(tenant.name).attempts.push({ upstream, failure, hasFallback });
  flushSoon();
}
