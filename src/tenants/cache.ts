import { waitUntil } from "cloudflare:workers";
import { isRecent } from "../base/clock.ts";
import { isRefusal, storageUnavailable } from "../base/errors.ts";
import { fault, log } from "../base/log.ts";
import { tenantObject } from "./objects.ts";
import type { Snapshot, Tenant } from "./tenant.ts";

const MAX_AGE_MS = 5_000;
const REFRESH_AGE_MS = 2_500;
/** How long an expired snapshot serves as a guess at the next one. */
const KEEP_MS = 15 * 60_000;

/** Values only: a promise that one request made must not be awaited by another. */
const entries = new Map<string, { snapshot: Snapshot; readAt: number; refreshing: boolean }>();
let drops = 0;

/** Calls a tenant's object. What goes wrong with storage becomes a 503. */
export async function callTenant<T>(name: string, call: (object: DurableObjectStub<Tenant>) => Promise<T>): Promise<T> {
  try {
    return await call(tenantObject(name));
  } catch (error) {
    if (isRefusal(error)) throw error;
    log("tenant_unavailable", { tenant: name, fault: fault(error) });
    throw storageUnavailable();
  }
}

export async function readSnapshot(name: string): Promise<Snapshot | undefined> {
  const readAt = Date.now();
  const dropsBefore = drops;
  const snapshot = await callTenant<Snapshot | undefined>(name, (object) => object.snapshot());
  // What was read while an admin made a change may be from before it.
  if (drops !== dropsBefore) return snapshot;
  for (const [other, entry] of entries) if (!isRecent(entry.readAt, KEEP_MS)) entries.delete(other);
  if (snapshot) entries.set(name, { snapshot, readAt, refreshing: false });
  else entries.delete(name);
  return snapshot;
}

/** A tenant in steady use is refreshed in the background, so that no request waits for its object. */
export function cachedSnapshot(name: string): Snapshot | undefined {
  const entry = entries.get(name);
  if (!entry || !isRecent(entry.readAt, MAX_AGE_MS)) return undefined;
  if (!isRecent(entry.readAt, REFRESH_AGE_MS) && !entry.refreshing) {
    entry.refreshing = true;
    waitUntil(readSnapshot(name).catch(() => undefined));
  }
  return entry.snapshot;
}

/** Undefined while the cache is fresh. What it gives allows nothing. */
export function expiredSnapshot(name: string): Snapshot | undefined {
  const entry = entries.get(name);
  return entry && !isRecent(entry.readAt, MAX_AGE_MS) && isRecent(entry.readAt, KEEP_MS) ? entry.snapshot : undefined;
}

export function dropSnapshot(name: string): void {
  drops++;
  entries.delete(name);
}
