// What the gateway and the threads ask of tenants.
import { env } from "cloudflare:workers";
import { Refusal } from "../base/errors.ts";
import { masterKeys } from "../sealing/master-keys.ts";
import { cachedSnapshot, callTenant, expiredSnapshot, readSnapshot } from "./cache.ts";
import { type Disclosure, grantFor } from "./keys/grants.ts";
import { hashKey, readKey } from "./keys/key-text.ts";
import { hasExpired } from "./keys/keys.ts";
import { policyFor } from "./policies.ts";
import type { Snapshot } from "./tenant.ts";
import type { AuditEvent, Caller, TenantConfig, ThreadReport } from "./types.ts";
import { stoppedBy } from "./usage/caps.ts";

export { policyFor };

export function requireSecrets(): void {
  if (!env.FOLDGATE_ADMIN_TOKEN) {
    const message =
      "The secret FOLDGATE_ADMIN_TOKEN is not set. Run `foldgate deploy`, which also sets FOLDGATE_MASTER_KEYS, or " +
      "make a token with `openssl rand -base64 32` and `wrangler secret put FOLDGATE_ADMIN_TOKEN`.";
    throw new Refusal(503, "not_configured", message);
  }
  masterKeys();
}

function unauthorized(message: string): Refusal {
  return new Refusal(401, "invalid_api_key", message);
}

function callerIn(snapshot: Snapshot | undefined, hash: string): Caller {
  const found = snapshot?.keys.get(hash);
  if (!snapshot || !found) throw unauthorized("This API key is unknown, or it was revoked.");
  if (hasExpired(found)) throw unauthorized(`This API key expired at ${found.expires_at}. Ask an admin for a new one.`);
  const { tenant } = snapshot;
  return { tenant, owner: found.name, keyId: found.id, policy: policyFor(tenant, found.name) };
}

export async function authenticate(key: string | undefined): Promise<Caller> {
  if (!key) throw unauthorized("No API key was sent. Send it as Authorization: Bearer, x-api-key or x-foldgate-key.");
  const claim = readKey(key);
  if (!claim) throw unauthorized("This is not a whole Foldgate API key. Those look like fg_TENANT_ and 48 hex digits.");
  if (claim.role === "admin") throw unauthorized("This is an admin key. The gateway takes an API key (fg_...).");

  const hash = hashKey(key);
  let snapshot = cachedSnapshot(claim.tenant);
  // The key may be newer than the cache. A wrong one costs a look-up, not a whole snapshot.
  if (!snapshot || (!snapshot.keys.has(hash) && (await callTenant(claim.tenant, async (o) => o.findKey(hash))))) {
    snapshot = await readSnapshot(claim.tenant);
  }
  return callerIn(snapshot, hash);
}

/** The key's caller by an expired cache. Undefined while the cache is fresh. This is no permission. */
export function guessCaller(key: string): Caller | undefined {
  const snapshot = expiredSnapshot(readKey(key)?.tenant ?? "");
  return snapshot && callerIn(snapshot, hashKey(key));
}

export async function loadTenant(name: string): Promise<TenantConfig | undefined> {
  return (cachedSnapshot(name) ?? (await readSnapshot(name)))?.tenant;
}

/** Refuses a key that is over its requests a minute. When storage fails the request goes on, uncounted. */
export async function admit({ tenant, keyId, policy }: Caller): Promise<void> {
  const limit = policy.requests_per_minute;
  if (limit === undefined) return;
  const retryAfter = await callTenant(tenant.name, (object) => object.countRequest(keyId, limit)).catch(() => 0);
  if (retryAfter === 0) return;
  const message = `This key may make ${limit} requests a minute. Try again in ${retryAfter} s.`;
  throw new Refusal(429, "rate_limit_exceeded", message, { retryAfter });
}

/** Throws unless the entry is written. */
export async function audit(tenant: Pick<TenantConfig, "name" | "id">, event: AuditEvent): Promise<void> {
  await callTenant(tenant.name, (object) => object.audit(tenant.id, event));
}

/** True only once the audit entry for this plaintext item is written under a live grant. */
export async function mayDisclose({ tenant, owner, keyId }: Caller, about: Disclosure): Promise<boolean> {
  if (!grantFor(tenant.grants, about)) return false;
  return callTenant(tenant.name, (object) => object.disclose(tenant.id, { owner, keyId }, about)).catch(() => false);
}

/** "gone" means that the tenant was deleted, and the thread must erase itself. */
export function report(tenantName: string, threadReport: ThreadReport): Promise<"ok" | "gone"> {
  return callTenant(tenantName, async (object) => object.report(threadReport));
}

export async function forgetThread(tenantName: string, key: string): Promise<void> {
  await callTenant(tenantName, (object) => object.forgetThread(key));
}

/** Says which limit on spending forbids a summary now, if any does. */
export async function whyNotSpend(tenant: TenantConfig, owner?: string): Promise<string | undefined> {
  const cap = stoppedBy(tenant, owner);
  if (cap) return `The ${cap.owner === null ? "tenant" : "owner"} has reached its spending cap, ${cap.period}_usd.`;
  if (tenant.policy.summarizer_daily_usd === undefined) return undefined;
  return callTenant(tenant.name, (object) => object.isWithinBudget()).then(
    (isWithin) => (isWithin ? undefined : "Today's budget for summaries, summarizer_daily_usd, is spent."),
    () => "Today's spending on summaries could not be read. Try again.",
  );
}
