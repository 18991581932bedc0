// Server-sent events as bytes. A relay forwards each event exactly as it came, which no parser of fields allows.
import { Buffer } from "node:buffer";

const CR = 0x0d;
const LF = 0x0a;

/** Cuts a byte stream into whole events, each with its closing blank line. */
export class EventSplitter {
  #pieces: Uint8Array[] = [];
  #lineIsBlank = true;

  push(chunk: Uint8Array): Buffer[] {
    const events: Buffer[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === LF && this.#lineIsBlank) {
        this.#pieces.push(chunk.subarray(start, at + 1));
        events.push(this.rest());
        start = at + 1;
      }
      if (byte !== CR) this.#lineIsBlank = byte === LF;
    }
    if (start < chunk.length) this.#pieces.push(chunk.subarray(start));
    return events;
  }

  /** Takes the bytes that do not yet make an event. */
  rest(): Buffer {
    return Buffer.concat(this.#pieces.splice(0));
  }
}

/** An event's data. A comment has none. */
export function eventData(event: Buffer): string {
  const lines = event.toString().split(/\r?\n/);
  return lines.flatMap((line) => (line.startsWith("data:") ? [line.slice(5).trimStart()] : [])).join("\n");
}

/** An event that has a `type` is named after it. */
export function formatEvent(data: Record<string, unknown>): Buffer {
  const name = typeof data.type === "string" && !/[\r\n]/.test(data.type) ? `event: ${data.type}\n` : "";
  return Buffer.from(`${name}data: ${JSON.stringify(data)}\n\n`);
}
