import { Buffer } from "node:buffer";
import { gunzipSync, zstdDecompressSync } from "node:zlib";
import { invalid, Refusal } from "../../base/errors.ts";
import type { Context } from "../context.ts";
import { LARGE_BYTES } from "../memory.ts";

export const MAX_BODY_BYTES = 32 * 2 ** 20;
/** With what is shed on the way. No plan of Cloudflare's lets more through. */
const MAX_SENT_BYTES = 500 * 2 ** 20;
const DECODERS = new Map<string, (bytes: Buffer, limit: { maxOutputLength: number }) => Buffer>([
  ["identity", (bytes) => bytes],
  ["gzip", gunzipSync],
  ["zstd", zstdDecompressSync],
]);

export function tooLarge(): Refusal {
  const message =
    "The request body is over 32 MiB, before or after decompression. Send fewer or smaller images and files, start a " +
    "new thread, or go back a few turns and compact there, so that a summary item takes the place of the history.";
  return new Refusal(413, "request_too_large", message);
}

/** Makes room in the start of a body, in place, and returns the length that is left. */
type Shed = (bytes: Buffer) => number;

/** A body that may outgrow the limit, in one buffer of that size. `chunks` have come already, and are let go. */
async function readLarge(body: ReadableStream<Uint8Array>, chunks: Uint8Array[], shed?: Shed): Promise<Buffer> {
  const into = Buffer.alloc(MAX_BODY_BYTES);
  let [length, sent] = [0, 0];
  const add = (chunk: Uint8Array): void => {
    sent += chunk.length;
    for (let at = 0; at < chunk.length; ) {
      if (length === into.length) {
        length = shed && sent <= MAX_SENT_BYTES ? shed(into) : length;
        // Each round reads all of the buffer, so one that frees little is the last.
        if (length > into.length - LARGE_BYTES) throw tooLarge();
      }
      const piece = chunk.subarray(at, at + into.length - length);
      into.set(piece, length);
      length += piece.length;
      at += piece.length;
    }
  };
  chunks.splice(0).forEach(add);
  for await (const chunk of body.values({ preventCancel: true })) add(chunk);
  // A body that takes little of the buffer does not hold on to all of it.
  return length < into.length / 2 ? Buffer.from(into.subarray(0, length)) : into.subarray(0, length);
}

async function readRaw({ http, memory }: Context, shed?: Shed): Promise<Buffer> {
  const declared = Number(http.headers.get("content-length"));
  if (declared > (shed ? MAX_SENT_BYTES : MAX_BODY_BYTES)) throw tooLarge();
  if (!http.body) return Buffer.alloc(0);
  if (declared > 0 && declared <= MAX_BODY_BYTES) {
    await memory.reserve(declared);
    // Into one buffer of the right size, where `arrayBuffer()` gathers pieces and copies them.
    const into = new Uint8Array(declared);
    const { value = into } = await http.body.getReader({ mode: "byob" }).readAtLeast(into.length, into);
    return Buffer.from(value.buffer, 0, value.length);
  }
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of http.body.values({ preventCancel: true })) {
    // Its size may be unknown, so it takes room in two steps: most bodies end within the first.
    if (length < LARGE_BYTES && length + chunk.length >= LARGE_BYTES) await memory.reserve(4 * LARGE_BYTES);
    chunks.push(chunk);
    length += chunk.length;
    if (length >= 4 * LARGE_BYTES) break;
  }
  if (length < 4 * LARGE_BYTES) return Buffer.concat(chunks);
  await memory.reserve(MAX_BODY_BYTES);
  return readLarge(http.body, chunks, shed);
}

/** The request's body, decompressed, once there is room for it. */
export async function readBytes(context: Context, shed?: Shed): Promise<Buffer> {
  const encoding = context.http.headers.get("content-encoding")?.trim().toLowerCase() || "identity";
  const decoder = DECODERS.get(encoding);
  if (!decoder) throw new Refusal(415, "unsupported_encoding", "Content-Encoding must be gzip, zstd or absent.");
  const raw = await readRaw(context, encoding === "identity" ? shed : undefined);
  const decode = (): Buffer => {
    try {
      return decoder(raw, { maxOutputLength: MAX_BODY_BYTES });
    } catch (error) {
      throw error instanceof RangeError ? tooLarge() : invalid(`The body is not valid ${encoding}.`);
    }
  };
  return context.memory.load(decode, (bytes) => Math.max(bytes.length, raw.buffer.byteLength));
}
