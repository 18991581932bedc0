import { createHash } from "node:crypto";

/** Names a master key, and gives nothing of it away. */
export function fingerprintOf(key: Uint8Array): string {
  return createHash("sha256").update("foldgate master key").update(key).digest("hex").slice(0, 12);
}
