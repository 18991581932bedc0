import { Buffer } from "node:buffer";
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";

/** A tenant's random keys. Master keys wrap them, so a rotation changes nothing that was sealed with them. */
export interface DataKeys {
  /** Names these keys in a summary item's `kid`. */
  id: string;
  /** 32 bytes. Seals what is stored. */
  storage: Uint8Array;
  /** 32 bytes. Seals summary items. */
  items: Uint8Array;
  /** Enters every stored hash, so that storage cannot confirm a guess at a message. */
  salt: string;
}

const FORMAT = 1;
const NONCE_END = 13;
const TAG_BYTES = 16;

/** AES-256-GCM as format byte, nonce, ciphertext, tag. `context` says where it belongs: it opens nowhere else. */
export function seal(key: Uint8Array, context: string, plain: Uint8Array | string): Buffer {
  const bytes = typeof plain === "string" ? Buffer.from(plain) : plain;
  const nonce = randomBytes(NONCE_END - 1);
  const cipher = createCipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from(context));
  return Buffer.concat([Buffer.of(FORMAT), nonce, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]);
}

/** Throws when the key or the context is wrong, or the bytes are damaged. */
export function unseal(key: Uint8Array, context: string, sealed: ArrayBuffer | Uint8Array): Buffer {
  const bytes = sealed instanceof Uint8Array ? sealed : new Uint8Array(sealed);
  if (bytes[0] !== FORMAT) throw new Error("Unknown sealing format");
  const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(1, NONCE_END));
  decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES));
  const plain = decipher.update(bytes.subarray(NONCE_END, -TAG_BYTES));
  decipher.final();
  return plain;
}
