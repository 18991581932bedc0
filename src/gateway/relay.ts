// Relays an upstream's stream. Events are looked at only while an overflow may still come, or the reply is amended.

import { waitUntil } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import { isRefusal } from "../base/errors.ts";
import { EventSplitter, eventData, formatEvent } from "../base/events.ts";
import { asObject, isObject, type Json, tryParse } from "../base/json.ts";
import type { Amendment, Dialect, EventEditor, Usage } from "../dialects/dialect.ts";
import { findUsage } from "../dialects/find-usage.ts";
import { errorIn, type Rejection, rejectionOf } from "../upstreams/rejections.ts";

/** Usage is in the first event or near the end, so only this much of each end is kept. */
const KEPT_BYTES = 32_768;

export interface Attempt {
  response: Response;
  amendment: Amendment | undefined;
}

type Retry = (rejection: Rejection) => Promise<Attempt | undefined>;

/** The two ends of a stream. */
class Ends {
  readonly #first: Uint8Array[] = [];
  readonly #last: Uint8Array[] = [];
  #firstBytes = 0;
  #lastBytes = 0;

  add(chunk: Uint8Array): void {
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

  get bytes(): Buffer {
    return Buffer.concat([...this.#first, ...this.#last]);
  }
}

class Relay {
  ends = new Ends();
  readonly #dialect: Dialect;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #retry: Retry;
  /** The id under which the reply was announced to the client. A retry goes on under it. */
  #announced: { id: unknown } | undefined;

  constructor(dialect: Dialect, writer: WritableStreamDefaultWriter<Uint8Array>, retry: Retry) {
    this.#dialect = dialect;
    this.#writer = writer;
    this.#retry = retry;
  }

  async pump({ response, amendment }: Attempt): Promise<void> {
    const resumed = this.#announced;
    const amended = resumed ? { ...amendment, fields: { ...resumed, ...amendment?.fields } } : amendment;
    const editor = amended && this.#dialect.amendEvents(amended);
    const splitter = new EventSplitter();
    let opening = true;
    for await (const chunk of response.body ?? []) {
      this.ends.add(chunk);
      if (!opening && !editor) {
        await this.#writer.write(chunk);
        continue;
      }
      const out: Uint8Array[] = [];
      for (const bytes of splitter.push(chunk)) {
        const data = opening || editor ? eventData(bytes) : "";
        const event = data ? tryParse(data) : undefined;
        if (!isObject(event)) {
          out.push(...(data ? flush(editor) : []), bytes);
          continue;
        }
        const announces = opening && this.#dialect.isOpening(event);
        const next = opening && !announces ? await this.#retryAfter(event, out) : undefined;
        if (next) return this.pump(next);
        if (announces) this.#announced ??= { id: asObject(event.response).id };
        else opening = false;
        const edited = editor ? await editor.edit(event) : [event];
        if (!(announces && resumed)) out.push(...edited.map((each) => (each === event ? bytes : formatEvent(each))));
      }
      if (!opening && !editor) out.push(splitter.rest());
      await this.#write(out);
    }
    await this.#write([...flush(editor), splitter.rest()]);
  }

  /** The second attempt, if this first event of the reply is a refusal that one can answer. */
  async #retryAfter(event: Json, pending: Uint8Array[]): Promise<Attempt | undefined> {
    const error = errorIn(event);
    const rejection = error && rejectionOf(200, error);
    if (!rejection) return undefined;
    await this.#write(pending.splice(0));
    const next = await this.#retry(rejection);
    if (next?.response.ok) this.ends = new Ends();
    else await next?.response.body?.cancel();
    return next?.response.ok ? next : undefined;
  }

  async #write(pieces: Uint8Array[]): Promise<void> {
    const bytes = Buffer.concat(pieces);
    if (bytes.length > 0) await this.#writer.write(bytes);
  }
}

function flush(editor: EventEditor | undefined): Buffer[] {
  return editor?.flush?.().map(formatEvent) ?? [];
}

/** `ended` is called however the stream ends. When the client hangs up, the next write fails and cancels the upstream. */
export function relay(
  dialect: Dialect,
  first: Attempt,
  retry: Retry,
  ended: (usage: Usage) => Promise<void>,
): ReadableStream {
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  const relayed = new Relay(dialect, writer, retry);

  async function run(): Promise<void> {
    try {
      await relayed.pump(first);
    } catch (error) {
      // The status has gone out, so a refusal can only be an event. A broken upstream stays a broken stream.
      if (!isRefusal(error)) throw error;
      await writer.write(
        formatEvent({ type: "error", code: error.code, message: error.message, ...dialect.error(error) }),
      );
    }
  }

  const finished = run().then(
    () => writer.close(),
    (error: unknown) => writer.abort(error),
  );
  waitUntil(finished.catch(() => undefined).then(() => ended(findUsage(dialect, relayed.ends.bytes))));
  return readable;
}
