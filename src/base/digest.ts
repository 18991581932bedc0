import { hash, randomBytes } from "node:crypto";

/** Characters in a digest: 132 bits of SHA-256. */
export const DIGEST_LENGTH = 22;

const encoder = new TextEncoder();

export function digest(data: string | Uint8Array): string {
  // In workerd this encodes text in half the time that `hash` itself takes to.
  const bytes = typeof data === "string" ? encoder.encode(data) : data;
  return hash("sha256", bytes, "base64url").slice(0, DIGEST_LENGTH);
}

export function randomHex(digits: number): string {
  return randomBytes(digits / 2).toString("hex");
}
