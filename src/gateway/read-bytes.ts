import { Buffer } from "node:buffer";
import { gunzipSync, zstdDecompressSync } from "node:zlib";
import { invalid, Refusal } from "../base/errors.ts";

const MAX_BODY_BYTES = 32 * 2 ** 20;
const DECODERS = new Map<string, (bytes: Buffer, limit: { maxOutputLength: number }) => Buffer>([
  ["gzip", gunzipSync],
  ["zstd", zstdDecompressSync],
]);

function tooLarge(): Refusal {
  return new Refusal(413, "request_too_large", "The request body is over 32 MiB, before or after decompression.");
}

async function readRaw(request: Request): Promise<Buffer> {
  const declared = request.headers.get("content-length");
  if (Number(declared) > MAX_BODY_BYTES) throw tooLarge();
  if (Number(declared) > 0 && request.body) {
    // Into one buffer of the right size, where `arrayBuffer()` gathers pieces and copies them.
    const into = new Uint8Array(Number(declared));
    const { value = into } = await request.body.getReader({ mode: "byob" }).readAtLeast(into.length, into);
    return Buffer.from(value.buffer, 0, value.length);
  }
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of request.body ?? []) {
    length += chunk.length;
    if (length > MAX_BODY_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The request's body, decompressed. */
export async function readBytes(request: Request): Promise<Buffer> {
  const encoding = request.headers.get("content-encoding")?.trim().toLowerCase() || "identity";
  const decode = DECODERS.get(encoding);
  if (!decode && encoding !== "identity") {
    throw new Refusal(415, "unsupported_encoding", "Content-Encoding must be gzip, zstd or absent.");
  }
  const bytes = await readRaw(request);
  try {
    return decode ? decode(bytes, { maxOutputLength: MAX_BODY_BYTES }) : bytes;
  } catch (error) {
    throw error instanceof RangeError ? tooLarge() : invalid(`The body is not valid ${encoding}.`);
  }
}
