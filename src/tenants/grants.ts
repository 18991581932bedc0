import { append } from "./audit-log.ts";
import { isoTime, randomId, type Store } from "./store.ts";
import type { Grant } from "./types.ts";

export interface GrantRequest {
  reason: string;
  minutes: number | null;
  thread?: string | null;
}

export interface Disclosure {
  /** The thread's key. */
  thread: string;
  /** The client's own id for it. */
  threadName: string | null;
  checkpoint: string;
}

function isLive(grant: Grant): boolean {
  return grant.expires_at === null || grant.expires_at > isoTime();
}

export function grantFor(grants: Grant[], about: Disclosure): Grant | undefined {
  return grants.find((grant) => isLive(grant) && [null, about.thread, about.threadName].includes(grant.thread));
}

export function liveGrants(store: Store): Grant[] {
  return store.run<Grant>("SELECT * FROM grants ORDER BY rowid").filter(isLive);
}

export function createGrant(store: Store, actor: string, { reason, minutes, thread = null }: GrantRequest): Grant {
  const now = Date.now();
  const expires_at = minutes === null ? null : isoTime(now + minutes * 60_000);
  const grant = { id: randomId("grant"), actor, reason, thread, created_at: isoTime(now), expires_at };
  store.run("DELETE FROM grants WHERE expires_at <= ?", grant.created_at);
  store.put("grants", grant);
  append(store, { actor, action: "plaintext.granted", thread, reason, details: { grant: grant.id, expires_at } });
  return grant;
}

/** Ends every live grant, and says how many there were. */
export function endGrants(store: Store, actor: string): number {
  const grants = liveGrants(store);
  store.run("DELETE FROM grants");
  for (const { id, thread } of grants)
    append(store, { actor, action: "plaintext.ended", thread, details: { grant: id } });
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
