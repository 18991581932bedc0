import { Refusal } from "../../base/errors.ts";
import { append, entriesWith } from "../audit/log.ts";
import { isoTime, randomId, type Store } from "../db/store.ts";
import type { Grant } from "../types.ts";

export interface GrantRequest {
  reason: string;
  minutes: number | null;
  thread?: string | null;
  /** A caller that chooses the id can end the grant without waiting for the reply. */
  id?: string;
}

export interface Disclosure {
  /** The thread's key. */
  thread: string;
  /** The client's own id for it. */
  threadName: string | null;
  checkpoint: string;
}

/** An admin's actor is this and the name of their key, with a number if another key had that name. */
const ADMIN = "admin:";
/** Stored once the grants are known not to have outlived their keys, as version 0.1.0 let them. */
const CHECKED = "grants-checked";
/** How long an expired grant holds on to its id. */
const ID_KEPT_MS = 86_400_000;

function isLive(grant: Grant): boolean {
  return grant.expires_at === null || grant.expires_at > isoTime();
}

export function grantFor(grants: Grant[], about: Disclosure): Grant | undefined {
  return grants.find((grant) => isLive(grant) && [null, about.thread, about.threadName].includes(grant.thread));
}

function unexpired(store: Store): Grant[] {
  return store.run<Grant>("SELECT * FROM grants ORDER BY rowid").filter(isLive);
}

function end(store: Store, actor: string, { id, thread }: Grant, details: { cause?: string } = {}): void {
  store.run("DELETE FROM grants WHERE id = ?", id);
  append(store, { actor, action: "plaintext.ended", thread, details: { grant: id, ...details } });
}

/**
 * The ids of the grants whose admin's key is surely still valid. A grant names its admin and not the key, so each admin
 * key that had that name at the time must be. The audit log has the order of events, which equal times would not give.
 */
function withValidKeys(store: Store): Set<unknown> {
  const valid = new Set<unknown>(store.run("SELECT id FROM keys").map(({ id }) => id));
  const actorsThen = new Map<unknown, string>();
  const grants = new Set<unknown>();
  for (const { action, actor, details } of entriesWith(store, ["key.created", "key.revoked", "plaintext.granted"])) {
    if (action === "plaintext.granted") {
      const keys = [...actorsThen.keys()].filter((key) => actorsThen.get(key) === actor);
      if (keys.length > 0 && keys.every((key) => valid.has(key))) grants.add(details.grant);
    } else if (action === "key.revoked") actorsThen.delete(details.key);
    else if (details.role === "admin") actorsThen.set(details.key, String(details.actor ?? `${ADMIN}${details.name}`));
  }
  return grants;
}

/** Ends the grants that a revoked admin key may have made. Only the operator revokes those, so that is the actor. */
export function endRevokedGrants(store: Store): void {
  const byAdmins = unexpired(store).filter(({ actor }) => actor.startsWith(ADMIN));
  if (byAdmins.length === 0) return;
  const kept = withValidKeys(store);
  for (const grant of byAdmins) if (!kept.has(grant.id)) end(store, "operator", grant, { cause: "key_revoked" });
  store.storage.kv.put(CHECKED, true);
}

export function liveGrants(store: Store): Grant[] {
  if (!store.storage.kv.get(CHECKED)) store.storage.transactionSync(() => endRevokedGrants(store));
  return unexpired(store);
}

export function createGrant(store: Store, actor: string, request: GrantRequest): Grant {
  const { reason, minutes, thread = null, id = randomId("grant") } = request;
  const [key] = store.run<Pick<Grant, "expires_at">>("SELECT expires_at FROM keys WHERE actor = ?", actor);
  // The key was checked before the request's body was read.
  if (actor.startsWith(ADMIN) && !key) {
    throw new Refusal(401, "invalid_admin_token", "This admin key has been revoked.");
  }
  const now = Date.now();
  // A grant does not outlive the key that made it.
  const ends = [minutes === null ? null : isoTime(now + minutes * 60_000), key?.expires_at];
  const [expires_at = null] = ends.filter(Boolean).sort();
  const grant = { id, actor, reason, thread, created_at: isoTime(now), expires_at };
  store.run("DELETE FROM grants WHERE expires_at <= ?", isoTime(now - ID_KEPT_MS));
  if (store.run("SELECT id FROM grants WHERE id = ?", id).length > 0) {
    throw new Refusal(409, "grant_exists", "A grant with this id was already made or ended.");
  }
  store.put("grants", grant);
  append(store, { actor, action: "plaintext.granted", thread, reason, details: { grant: grant.id, expires_at } });
  return grant;
}

/** Ends every live grant, or the one with `id`, and says how many that were. */
export function endGrants(store: Store, actor: string, id?: string): number {
  const grants = liveGrants(store).filter((grant) => id === undefined || grant.id === id);
  for (const grant of grants) end(store, actor, grant);
  if (id !== undefined) {
    // The request for the grant may still be on its way. An expired grant in its place has it refused.
    store.put("grants", { id, actor, reason: "", created_at: isoTime(), expires_at: isoTime() }, "REPLACE");
  }
  return grants.length;
}

/** Writes the audit entry for one plaintext item, if a grant allows it. */
export function disclose(store: Store, key: { owner: string; keyId: string }, about: Disclosure): boolean {
  const grant = grantFor(liveGrants(store), about);
  if (!grant) return false;
  append(store, {
    actor: `key:${key.owner}`,
    action: "plaintext.disclosed",
    thread: about.thread,
    reason: grant.reason,
    details: { checkpoint: about.checkpoint, grant: grant.id, key: key.keyId, thread_name: about.threadName },
  });
  return true;
}
