import { env } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import { timingSafeEqual } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { callTenant } from "../../tenants/cache.ts";
import { hashKey, readKey } from "../../tenants/key-text.ts";

export interface Principal {
  role: "operator" | "admin";
  /** Its name in the audit log. */
  actor: string;
  /** Null for the operator, who has them all. */
  tenant: string | null;
}

function unauthorized(message: string): Refusal {
  return new Refusal(401, "invalid_admin_token", message);
}

/** Admin keys are looked up on every request, so a revoked one is dead at once. */
export async function identify(authorization: string | undefined): Promise<Principal> {
  const token = authorization?.match(/^Bearer +(\S.*)$/i)?.[1];
  if (!token) throw unauthorized("Send the operator's token or an admin key as Authorization: Bearer.");
  const hash = hashKey(token);
  if (timingSafeEqual(Buffer.from(hash), Buffer.from(hashKey(env.FOLDGATE_ADMIN_TOKEN?.trim() ?? "")))) {
    return { role: "operator", actor: "operator", tenant: null };
  }
  const claim = readKey(token);
  if (claim?.role === "api") throw unauthorized("This is an API key. The admin API takes an admin key (fga_...).");
  const key = claim && (await callTenant(claim.tenant, async (object) => object.findKey(hash)));
  if (!claim || !key) throw unauthorized("This is not the operator's token, nor an admin key that is still valid.");
  return { role: "admin", actor: `admin:${key.name}`, tenant: claim.tenant };
}

export function requireOperator({ role }: Principal): void {
  if (role !== "operator") throw new Refusal(403, "operator_only", "Only the operator's token can do this.");
}
