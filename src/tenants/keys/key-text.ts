import { createHash, randomBytes } from "node:crypto";

/** `api` keys call the gateway. `admin` keys manage one tenant. */
export type KeyRole = "api" | "admin";

const NAME = "[a-z0-9][a-z0-9-]{0,62}";
export const TENANT_NAME = new RegExp(`^${NAME}$`);
const KEY = new RegExp(`^(fga?)_(${NAME})_[0-9a-f]{48}$`);

export function mintKey(tenant: string, role: KeyRole): string {
  return `${role === "admin" ? "fga" : "fg"}_${tenant}_${randomBytes(24).toString("hex")}`;
}

/** What a key says of itself. Only its tenant can tell whether that is true. */
export function readKey(key: string): { role: KeyRole; tenant: string } | undefined {
  const [, prefix, tenant] = KEY.exec(key) ?? [];
  return tenant ? { role: prefix === "fga" ? "admin" : "api", tenant } : undefined;
}

/** Keys are 192 random bits, so a plain hash cannot be searched. */
export function hashKey(key: string): string {
  return createHash("sha256").update(key).digest("hex");
}
