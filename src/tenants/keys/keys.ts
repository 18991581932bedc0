import { isRecent } from "../../base/clock.ts";
import { invalid, Refusal } from "../../base/errors.ts";
import { append } from "../audit/log.ts";
import { type Page, type PageQuery, pageOf, where } from "../db/paging.ts";
import { isoTime, randomId, type Store } from "../db/store.ts";
import { endRevokedGrants } from "./grants.ts";
import { hashKey, type KeyRole, mintKey } from "./key-text.ts";

export type KeyInfo = {
  id: string;
  name: string;
  role: KeyRole;
  /** Its name in the audit log. */
  actor: string;
  hint: string;
  created_at: string;
  created_by: string;
  expires_at: string | null;
};
type ApiKey = Pick<KeyInfo, "id" | "name" | "expires_at">;
export type ApiKeys = Map<string, ApiKey>;

const COLUMNS = "id, name, role, actor, hint, created_at, created_by, expires_at";
const MINUTE = 60_000;

export function hasExpired({ expires_at }: Pick<KeyInfo, "expires_at">): boolean {
  return !!expires_at && expires_at <= isoTime();
}

/** Admin keys may share a name, as they do while one replaces another. The audit log still tells them apart. */
function actorFor(store: Store, name: string, role: KeyRole): string {
  if (role === "api") return `key:${name}`;
  const taken = new Set(store.run("SELECT actor FROM keys WHERE role = 'admin'").map(({ actor }) => actor));
  let actor = `admin:${name}`;
  for (let number = 2; taken.has(actor); number++) actor = `admin:${name}#${number}`;
  return actor;
}

export function createKey(
  store: Store,
  creator: string,
  { name, role, expires_at }: Pick<KeyInfo, "name" | "role" | "expires_at">,
): KeyInfo & { key: string } {
  if (hasExpired({ expires_at })) throw invalid("expires_at: must be in the future", "expires_at");
  const key = mintKey(store.record.name, role);
  const [id, actor] = [randomId("key"), actorFor(store, name, role)];
  const info = { id, name, role, actor, hint: key.slice(-4), created_at: isoTime(), created_by: creator, expires_at };
  store.put("keys", { ...info, hash: hashKey(key) });
  const details = { key: id, name, role, ...(role === "admin" && { actor }), ...(expires_at && { expires_at }) };
  append(store, { actor: creator, action: "key.created", details });
  return { ...info, key };
}

export function revokeKey(store: Store, actor: string, id: string): void {
  const [key] = store.run<KeyInfo>(`SELECT ${COLUMNS} FROM keys WHERE id = ?`, id);
  if (!key) throw new Refusal(404, "unknown_key", "This tenant has no key with this id.");
  if (key.role === "admin" && actor !== "operator") {
    throw new Refusal(403, "operator_only", "Only the operator can revoke an admin key.");
  }
  store.run("DELETE FROM keys WHERE id = ?", id);
  append(store, { actor, action: "key.revoked", details: { key: id, name: key.name, role: key.role } });
  if (key.role === "admin") endRevokedGrants(store);
}

export function findKey(store: Store, hash: string): KeyInfo | undefined {
  return store.run<KeyInfo>(`SELECT ${COLUMNS} FROM keys WHERE hash = ?`, hash)[0];
}

export function listKeys(store: Store, { limit, cursor }: PageQuery): Page<KeyInfo> {
  const [clause, ...values] = where({ "created_at || id > ?": cursor });
  const sql = `SELECT ${COLUMNS} FROM keys ${clause} ORDER BY created_at, id LIMIT ?`;
  return pageOf(store.run<KeyInfo>(sql, ...values, limit + 1), limit, (key) => key.created_at + key.id);
}

/** The API keys by their hashes. */
export function apiKeys(store: Store): ApiKeys {
  const sql = "SELECT hash, id, name, expires_at FROM keys WHERE role = 'api'";
  return new Map(store.run<ApiKey & { hash: string }>(sql).map(({ hash, ...key }) => [hash, key]));
}

/**
 * Counts a request in the key's minute, which starts with its first request. Returns the seconds to wait, or 0.
 * The count is stored because an object that idles for ten seconds loses its memory.
 */
export function countRequest(store: Store, id: string, limit: number): number {
  const now = Date.now();
  const [key] = store.run<{ start: number; requests: number }>(
    "SELECT minute_start AS start, minute_requests AS requests FROM keys WHERE id = ?",
    id,
  );
  const { start, requests } = key && isRecent(key.start, MINUTE) ? key : { start: now, requests: 0 };
  if (requests >= limit) return Math.ceil((start + MINUTE - now) / 1000);
  store.run("UPDATE keys SET minute_start = ?, minute_requests = ? WHERE id = ?", start, requests + 1, id);
  return 0;
}
