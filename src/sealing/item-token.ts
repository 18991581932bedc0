// The sealed form of a summary item: `fg1.` and a compact JWE.
import { Buffer } from "node:buffer";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { CompactEncrypt, compactDecrypt, decodeProtectedHeader } from "jose";
import type { DataKeys } from "./cipher.ts";

export const TOKEN_PREFIX = "fg1.";

/** `covers`, the number of items that it stands for, is readable without the key. */
export async function sealToken(keys: DataKeys, content: string, covers: number): Promise<string> {
  const header = { alg: "dir", enc: "A256GCM", kid: keys.id, covers };
  const encrypt = new CompactEncrypt(deflateRawSync(content, { level: 1 })).setProtectedHeader(header);
  return TOKEN_PREFIX + (await encrypt.encrypt(keys.items));
}

export type OpenedToken = { content: string } | { fault: string; covers: number };

export async function openToken(keys: DataKeys, token: string): Promise<OpenedToken> {
  const jwe = token.slice(TOKEN_PREFIX.length);
  let covers = 0;
  try {
    const header = decodeProtectedHeader(jwe);
    covers = Number(header.covers) || 0;
    if (header.kid !== keys.id) return { fault: "it was sealed for another tenant, or by another gateway", covers };
    const algorithms = { keyManagementAlgorithms: ["dir"], contentEncryptionAlgorithms: ["A256GCM"] };
    const { plaintext } = await compactDecrypt(jwe, keys.items, algorithms);
    return { content: Buffer.from(inflateRawSync(plaintext)).toString() };
  } catch {
    return { fault: "it is damaged or cut short", covers };
  }
}
