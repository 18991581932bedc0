// Step 4: takes each attempt's response, and gives the client the one that is chosen.
import type { Buffer } from "node:buffer";
import { asObject, isObject, tryParse } from "../../base/json.ts";
import type { Amendment, Dialect, Usage } from "../../dialects/dialect.ts";
import { usageOfWhole } from "../../dialects/written.ts";
import { brokenOff, readWhole, relayedHeaders } from "../../providers/call.ts";
import type { Failure } from "../../providers/failures.ts";
import { errorIn } from "../../providers/rejections.ts";
import { EventRelay } from "./relay-events.ts";

/** A reply that is nothing but an error is short. */
const ERROR_BYTES = 16_384;

interface Terms {
  checkpoint: string | null;
  upstream: string | undefined;
  amendment: Amendment | undefined;
  /** Another upstream may yet answer, so the client gets nothing, not even headers, before the first content. */
  holds: boolean;
}

type Whole = { bytes: Buffer; reply: unknown; amendment: Amendment | undefined };

/** A response that has been read until it was plainly a reply, or this `error`. */
export type Received = { init: ResponseInit; error: string | undefined; body: Whole | EventRelay };

/** Is told when a 200 ends in an error. `failure` is the upstream's, after its first content. */
export type Watcher = (failure?: Failure) => void;

function initOf(response: Response, { checkpoint, upstream = "" }: Terms): ResponseInit {
  const headers = relayedHeaders(response);
  if (checkpoint) headers.set("x-foldgate-checkpoint", checkpoint);
  headers.set("x-foldgate-upstream", upstream.toWellFormed().replace(/[^ -~]+/g, encodeURIComponent));
  return { status: response.status, headers };
}

export class Relay {
  readonly #dialect: Dialect;
  readonly #wantsStream: boolean;
  readonly #client = Promise.withResolvers<Response>();
  /** Once the client's stream is open, every later attempt goes on in it. */
  #open: EventRelay | undefined;
  /** Streams that were held back, and may have more to read. */
  #held: EventRelay[] = [];
  #chosen: Received | undefined;
  #watcher: Watcher | undefined;

  constructor(dialect: Dialect, wantsStream: boolean) {
    this.#dialect = dialect;
    this.#wantsStream = wantsStream;
  }

  /** The client's response. A stream's comes as soon as the upstream's does, unless it is held. */
  get response(): Promise<Response> {
    return this.#client.promise;
  }

  get streams(): boolean {
    return !!this.#open;
  }

  /** Throws a refusal for a response that breaks off, unless the client has its headers. */
  async receive(response: Response, terms: Terms): Promise<Received> {
    const { amendment, holds } = terms;
    const init = initOf(response, terms);
    const type = response.headers.get("content-type");
    if (response.ok && (this.#open || (type ? type.includes("text/event-stream") : this.#wantsStream))) {
      const events = this.#open ?? new EventRelay(this.#dialect);
      if (holds) this.#held.push(events);
      else this.#openStream(events, init);
      const error = await (holds ? events.hold(response.body, amendment) : events.receive(response.body, amendment));
      return { init, error, body: events };
    }
    const bytes = await readWhole(response);
    const isShort = bytes.length < ERROR_BYTES;
    const reply = amendment || isShort ? tryParse(bytes.toString()) : undefined;
    if (holds && response.ok && isShort && !isObject(reply)) throw brokenOff();
    const error = response.ok ? errorIn(asObject(reply)) : bytes.toString("utf8", 0, ERROR_BYTES);
    return { init, error, body: { bytes, reply, amendment } };
  }

  /** Says which response the client is to get. In a stream that is open already, that can only be the last to stream. */
  choose(received: Received, watcher: Watcher): void {
    this.#chosen = received;
    this.#watcher = watcher;
    if (received.body instanceof EventRelay) this.#openStream(received.body, received.init);
    this.#dropHeld();
  }

  /** Gives the client all the rest. Returns what the reply used, or undefined for a mere error. */
  async deliver(): Promise<Usage | undefined> {
    const watcher = this.#watcher as Watcher;
    if (this.#open) return this.#open.deliver(watcher);
    const { init, error, body } = this.#chosen as Received;
    const { bytes, reply, amendment } = body as Whole;
    const failed = error !== undefined;
    if (failed && init.status === 200) watcher();
    const amended = !failed && amendment && isObject(reply) ? this.#dialect.amend(reply, amendment) : undefined;
    const text = amended ? JSON.stringify({ ...amended, ...(await amendment?.finish?.(amended)) }) : bytes;
    this.#client.resolve(new Response(text, init));
    const usage = usageOfWhole(this.#dialect, bytes);
    return failed && usage.input === 0 ? undefined : usage;
  }

  /** Ends the exchange with the gateway's own error. */
  async fail(error: unknown): Promise<void> {
    this.#client.reject(error);
    this.#dropHeld();
    await this.#open?.fail(error);
  }

  #openStream(events: EventRelay, init: ResponseInit): void {
    if (this.#open) return;
    this.#open = events;
    this.#client.resolve(new Response(events.readable, init));
  }

  #dropHeld(): void {
    for (const events of this.#held.splice(0)) if (events !== this.#open) void events.cancel();
  }
}
