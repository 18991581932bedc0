import { Buffer } from "node:buffer";
import { asObject, type Json, tryParse } from "../../base/json.ts";
import type { Dialect, Usage } from "../../dialects/dialect.ts";
import { isMidway, usageOfStream } from "../../dialects/written.ts";

/** Usage is in the first event or near the end, so only this much of each end is kept. */
const KEPT_BYTES = 32_768;
const DRAIN_MS = 250;
const BREAK_MS = 10;
/** A read of less than this has emptied what was waiting. */
const FULL_READ = 4_096;
const DATA = "\ndata:";

function succeeds(work: Promise<void>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  );
}

/** The two ends of a stream, and what they say of its reply. */
export class Ends {
  /** The upstream has ended the stream, and not the client. */
  isOver = false;
  readonly #first: Uint8Array[] = [];
  readonly #last: Uint8Array[] = [];
  #firstBytes = 0;
  #lastBytes = 0;
  #allBytes = 0;

  add(chunk: Uint8Array): void {
    this.#allBytes += chunk.length;
    if (this.#firstBytes < KEPT_BYTES) {
      this.#firstBytes += chunk.length;
      this.#first.push(chunk);
      return;
    }
    this.#lastBytes += chunk.length;
    this.#last.push(chunk);
    while (this.#lastBytes - (this.#last[0]?.length ?? 0) > KEPT_BYTES)
      this.#lastBytes -= this.#last.shift()?.length ?? 0;
  }

  /**
   * Pipes `source` to `sink`, and ends it, inside the runtime, and reads a copy now and then. Entering JavaScript for every
   * event would cost five times as much. True if `source` broke off.
   */
  async pipe(source: ReadableStream<Uint8Array>, sink: WritableStream<Uint8Array>): Promise<boolean> {
    const [onward, copy] = source.tee();
    const reader = copy.getReader();
    let over = false;
    const piped = succeeds(onward.pipeTo(sink)).finally(() => {
      over = true;
    });
    const drain = async (): Promise<void> => {
      for (let read = await reader.read(); !read.done; read = await reader.read()) {
        this.add(read.value);
        if (!over && read.value.length < FULL_READ) await Promise.race([piped, scheduler.wait(DRAIN_MS)]);
      }
    };
    const drained = succeeds(drain());
    this.isOver = await piped;
    if (this.isOver) return !(await drained);
    // Either end may have failed. If it was the source, the copy fails too.
    const isWhole = await Promise.race([drained, scheduler.wait(BREAK_MS).then(() => true)]);
    await succeeds(reader.cancel());
    return !isWhole;
  }

  /** Empty where it is no whole object. */
  get lastEvent(): Json {
    const { bytes } = this;
    const end = bytes.lastIndexOf("}") + 1;
    return asObject(tryParse(bytes.toString("utf8", bytes.lastIndexOf(DATA, end) + DATA.length, end)));
  }

  /** A proxy may end a stream in good order when the server behind it has gone. */
  get stoppedShort(): boolean {
    return this.isOver && isMidway(this.lastEvent) && !this.bytes.includes("[DONE]", -16);
  }

  usage(dialect: Dialect): Usage {
    return usageOfStream(dialect, this.bytes, this.#allBytes - this.#firstBytes - this.#lastBytes);
  }

  get bytes(): Buffer {
    return Buffer.concat([...this.#first, ...this.#last]);
  }
}
