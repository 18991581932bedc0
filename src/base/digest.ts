import { hash, randomBytes } from "node:crypto";

/** Characters in a digest: 132 bits of SHA-256. */
export const DIGEST_LENGTH = 22;

export function digest(data: string | Uint8Array): string {
  return hash("sha256", data, "base64url").slice(0, DIGEST_LENGTH);
}

export function randomHex(digits: number): string {
  return randomBytes(digits / 2).toString("hex");
}
