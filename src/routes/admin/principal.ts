import { env } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import { timingSafeEqual } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { asString } from "../../base/json.ts";
import { log } from "../../base/log.ts";
import { callTenant } from "../../tenants/cache.ts";
import { hashKey, readKey } from "../../tenants/keys/key-text.ts";
import { hasExpired } from "../../tenants/keys/keys.ts";

export interface Principal {
  role: "operator" | "admin";
  /** Its name in the audit log. */
  actor: string;
  /** Null for the operator, who has them all. */
  tenant: string | null;
}

/** Under `foldgate serve` the runtime names the peer, and anyone can send Cloudflare's header. */
function sourceOf({ cf, headers }: Request): string | undefined {
  return asString(cf?.clientIp) || headers.get("cf-connecting-ip")?.slice(0, 64);
}

/** Logs who tried, and never what they sent as a token. */
function refuseSignIn(request: Request, cause: string, message: string): Refusal {
  const forwarded_for = request.headers
    .get("x-forwarded-for")
    ?.replace(/[^\da-f.:, ]/gi, "?")
    .slice(-200);
  log("admin_sign_in_failed", { source: sourceOf(request) ?? null, forwarded_for, cause });
  return new Refusal(401, "invalid_admin_token", message);
}

/** Admin keys are looked up on every request, so a revoked one is dead at once. */
export async function identify(request: Request): Promise<Principal> {
  const token = request.headers.get("authorization")?.match(/^Bearer +(\S.*)$/i)?.[1];
  if (!token) {
    throw refuseSignIn(request, "no_token", "Send the operator's token or an admin key as Authorization: Bearer.");
  }
  const hash = hashKey(token);
  if (timingSafeEqual(Buffer.from(hash), Buffer.from(hashKey(env.FOLDGATE_ADMIN_TOKEN?.trim() ?? "")))) {
    return { role: "operator", actor: "operator", tenant: null };
  }
  const claim = readKey(token);
  if (claim?.role === "api") {
    throw refuseSignIn(request, "api_key", "This is an API key. The admin API takes an admin key (fga_...).");
  }
  const key = claim && (await callTenant(claim.tenant, async (object) => object.findKey(hash)));
  if (!claim || !key) {
    throw refuseSignIn(request, "unknown", "This is not the operator's token, nor an admin key that is still valid.");
  }
  if (hasExpired(key)) throw refuseSignIn(request, "expired", `This admin key expired at ${key.expires_at}.`);
  // An object that still runs the release before gives no actor.
  return { role: "admin", actor: key.actor ?? `admin:${key.name}`, tenant: claim.tenant };
}

export function requireOperator({ role }: Principal): void {
  if (role !== "operator") throw new Refusal(403, "operator_only", "Only the operator's token can do this.");
}
