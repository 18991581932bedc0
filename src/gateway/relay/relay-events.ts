// Relays a stream. Events are looked at only while an error may still come first, or the reply is amended.
import { Buffer } from "node:buffer";
import { isRefusal } from "../../base/errors.ts";
import { EventSplitter, eventData, formatEvent } from "../../base/events.ts";
import { asObject, isObject, type Json, tryParse } from "../../base/json.ts";
import type { Amendment, Dialect, EventEditor, Usage } from "../../dialects/dialect.ts";
import { openingKind } from "../../dialects/opening.ts";
import { brokenOff } from "../../providers/call.ts";
import { type Failure, failureOf } from "../../providers/failures.ts";
import { errorIn } from "../../providers/rejections.ts";
import { Ends } from "./stream-ends.ts";

/** A part that stays empty for longer is being thought about, and the client should see that. */
const EMPTY_PART_MS = 2_000;

/** One attempt's stream. */
interface Source {
  body: ReadableStream<Uint8Array>;
  reader: ReadableStreamDefaultReader<Uint8Array>;
  splitter: EventSplitter;
  ends: Ends;
  editor: EventEditor | undefined;
  /** Events that were read and have not gone out. The first may be an error. */
  pending: Buffer[];
  error?: string;
  /** A read that `hold` did not wait for. */
  reading?: Promise<boolean>;
  broke?: boolean;
}

export class EventRelay {
  readonly readable: ReadableStream<Uint8Array>;
  readonly #sink: WritableStream<Uint8Array>;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #dialect: Dialect;
  #source!: Source;
  /** The fields with which the reply was announced to the client. A later attempt goes on under them. */
  #announced: Json | undefined;

  constructor(dialect: Dialect) {
    ({ readable: this.readable, writable: this.#sink } = new IdentityTransformStream());
    this.#writer = this.#sink.getWriter();
    this.#dialect = dialect;
  }

  /** Relays the events that only announce a reply, and stops before the next. Returns its text if that is an error. */
  async receive(stream: ReadableStream<Uint8Array> | null, amendment?: Amendment): Promise<string | undefined> {
    await this.cancel();
    const resumed = this.#announced;
    const amended = resumed ? { ...amendment, fields: { ...resumed, ...amendment?.fields } } : amendment;
    const source = this.#start(stream, amended);
    // A stream that breaks here fails again in `deliver`, which ends the client's.
    while (await this.#read().catch(() => false)) {
      const out: Uint8Array[] = [];
      let first: Json | undefined;
      while (source.pending[0] && !first) {
        const event = tryParse(eventData(source.pending[0]));
        const announced = isObject(event) ? this.#dialect.announced?.(event) : undefined;
        if (isObject(event) && !announced) first = event;
        else out.push(...(await this.#edit(source.pending.splice(0, 1))).filter(() => !(announced && resumed)));
        this.#announced ??= announced;
      }
      await this.#write(out).catch(() => source.reader.cancel());
      source.error = first && errorIn(first);
      if (first) return source.error;
    }
    return this.#takeRest();
  }

  /** The same, but relays nothing, and reads on to the first content. Throws for a stream that ends before any. */
  async hold(stream: ReadableStream<Uint8Array> | null, amendment?: Amendment): Promise<string | undefined> {
    const source = this.#start(stream, amendment);
    let patience: Promise<"over">[] = [];
    for (let seen = 0; ; ) {
      const reading = this.#read().catch(() => false);
      const read = await Promise.race([reading, ...patience]);
      if (read === "over") {
        source.reading = reading;
        return undefined;
      }
      if (!read) break;
      for (; seen < source.pending.length; seen++) {
        const event = tryParse(eventData(source.pending[seen] as Buffer));
        if (!isObject(event)) continue;
        const kind = openingKind(this.#dialect, event);
        source.error = errorIn(event);
        if (!kind || source.error) return source.error;
        if (kind === "preparing" && !patience[0]) patience = [scheduler.wait(EMPTY_PART_MS).then(() => "over")];
      }
    }
    if (!this.#takeRest()) throw brokenOff();
    return source.error;
  }

  /** Stops reading the upstream. */
  async cancel(): Promise<void> {
    await this.#source?.reader.cancel().catch(() => undefined);
  }

  /** Relays the rest, and ends the client's stream whatever happens. A stream of only an error has no usage. */
  async deliver(onError: (failure?: Failure) => void): Promise<Usage | undefined> {
    const source = this.#source;
    const { body, reader, splitter, ends, editor, pending, error, reading } = source;
    try {
      if (reading) await Promise.all([this.#write(await this.#edit(pending.splice(0))), reading]);
      do await this.#write([...(await this.#edit(pending.splice(0))), ...(editor ? [] : [splitter.rest()])]);
      while (editor && (await this.#read()));
      if (editor) await this.#write([...flush(editor), splitter.rest()]).then(() => this.#writer.close());
      else {
        reader.releaseLock();
        this.#writer.releaseLock();
        source.broke = await ends.pipe(body, this.#sink);
      }
    } catch (failure) {
      await this.fail(failure);
    }
    const late = error ? undefined : errorIn(ends.lastEvent);
    if (error) onError();
    else if (late) onError(failureOf({ status: 200, headers: new Headers() }, late));
    else if (source.broke || ends.stoppedShort) onError({ code: "stream_error" });
    const usage = ends.usage(this.#dialect);
    return error && usage.input === 0 ? undefined : usage;
  }

  /** The status has gone out, so a refusal can only be an event. A broken upstream stays a broken stream. */
  async fail(error: unknown): Promise<void> {
    await this.cancel();
    if (!isRefusal(error)) return this.#writer.abort(error);
    const event = formatEvent({
      type: "error",
      code: error.code,
      message: error.message,
      ...this.#dialect.error(error),
    });
    await Promise.allSettled([this.#write([event]), this.#writer.close()]);
  }

  #start(stream: ReadableStream<Uint8Array> | null, amendment?: Amendment): Source {
    const body = stream ?? new Blob([]).stream();
    const editor = amendment && this.#dialect.amendEvents(amendment);
    this.#source = {
      body,
      reader: body.getReader(),
      splitter: new EventSplitter(),
      ends: new Ends(),
      editor,
      pending: [],
    };
    return this.#source;
  }

  /** Some servers send an error as bare JSON, or leave its event open. */
  #takeRest(): string | undefined {
    const source = this.#source;
    const rest = source.splitter.rest();
    source.error = errorIn(asObject(tryParse(eventData(rest) || rest.toString())));
    source.pending.push(rest);
    return source.error;
  }

  /** False at the stream's end. */
  async #read(): Promise<boolean> {
    const source = this.#source;
    const { reader, splitter, ends, pending } = source;
    const { done, value } = await reader.read().catch((error: unknown) => {
      source.broke = true;
      throw error;
    });
    ends.isOver = done;
    if (done) return false;
    ends.add(value);
    for (const event of splitter.push(value)) pending.push(event);
    return true;
  }

  async #edit(events: Buffer[]): Promise<Uint8Array[]> {
    const { editor } = this.#source;
    if (!editor) return events;
    const out: Uint8Array[] = [];
    for (const bytes of events) {
      const data = eventData(bytes);
      const event = data ? tryParse(data) : undefined;
      if (!isObject(event)) out.push(...(data ? flush(editor) : []), bytes);
      else out.push(...(await editor.edit(event)).map((each) => (each === event ? bytes : formatEvent(each))));
    }
    return out;
  }

  async #write(pieces: Uint8Array[]): Promise<void> {
    const bytes = Buffer.concat(pieces);
    if (bytes.length > 0) await this.#writer.write(bytes);
  }
}

function flush(editor: EventEditor): Buffer[] {
  return editor.flush?.().map(formatEvent) ?? [];
}
