// One turn on a socket: a message goes in as a request, and the response comes out as events.
import { waitUntil } from "cloudflare:workers";
import type { Buffer } from "node:buffer";
import { EventSplitter, eventData } from "../../base/events.ts";
import { asObject, asString, isObject, type Json, tryParse } from "../../base/json.ts";
import { headerEvents } from "../../clients/codex/socket.ts";
import { errorEvent, eventsOf, SocketReply } from "../../dialects/responses/socket-events.ts";

/** How long an upstream may keep its stream open after the last event. */
const LINGER_MS = 5_000;

type Reader = ReadableStreamDefaultReader<Uint8Array>;
type Send = (event: Json, text?: string) => void;

export class Turn {
  readonly #abort = new AbortController();
  readonly #request: Request;
  readonly #reply: SocketReply;
  readonly #send: Send;
  #reader: Reader | undefined;

  constructor(post: { url: string; headers: Headers; body: Uint8Array }, previous: string | undefined, send: Send) {
    const { url, headers, body } = post;
    headers.set("content-length", String(body.length));
    this.#request = new Request(url, { method: "POST", headers, body, signal: this.#abort.signal });
    this.#reply = new SocketReply(previous);
    this.#send = send;
  }

  /** Ends with the reply's last event. Returns the reply, if it can be continued. */
  async run(dispatch: (request: Request) => Promise<Response>): Promise<{ id: string; output: Json[] } | undefined> {
    const response = await dispatch(this.#request);
    const { ok, status, headers, body } = response;
    if (!ok) {
      const text = await response.text();
      this.#send(errorEvent(status, tryParse(text) ?? (text || `The status was ${status}.`), headers));
      return undefined;
    }
    for (const event of headerEvents(this.#request.headers, headers)) this.#send(event);
    if (body && (headers.get("content-type")?.includes("text/event-stream") ?? true)) await this.#relay(body);
    else for (const event of eventsOf(asObject(tryParse(await response.text())))) this.#pass(event);
    if (this.#isUnfinished) this.#send(this.#reply.brokenOff());
    const { output, response: last } = this.#reply;
    return output ? { id: asString(last.id), output } : undefined;
  }

  /** Does nothing for another response, or once this one has ended. */
  interrupt(id: unknown): void {
    if (!id || id !== this.#reply.response.id || !this.#isUnfinished) return;
    this.#send(this.#reply.interrupted());
    this.cancel();
  }

  /** As when a client hangs up. */
  cancel(): void {
    this.#abort.abort();
    void this.#reader?.cancel().catch(() => undefined);
  }

  get #isUnfinished(): boolean {
    return this.#reply.output === undefined;
  }

  async #relay(body: ReadableStream<Uint8Array>): Promise<void> {
    const splitter = new EventSplitter();
    this.#reader = body.getReader();
    if (this.#abort.signal.aborted) this.cancel();
    for (let chunk = await this.#read(); chunk; chunk = await this.#read()) {
      for (const event of splitter.push(chunk)) this.#passBytes(event);
      if (!this.#isUnfinished) return waitUntil(this.#drain());
    }
    this.#passBytes(splitter.rest());
  }

  /** The turn is recorded when its stream ends, which the next turn need not wait for. */
  async #drain(): Promise<void> {
    const timer = setTimeout(() => this.cancel(), LINGER_MS);
    while (await this.#read());
    clearTimeout(timer);
  }

  /** Undefined at the stream's end, and when it breaks. */
  async #read(): Promise<Uint8Array | undefined> {
    return (await this.#reader?.read().catch(() => undefined))?.value;
  }

  /** Some servers send an error as bare JSON. */
  #passBytes(bytes: Buffer): void {
    const text = eventData(bytes) || bytes.toString();
    const event = tryParse(text);
    if (isObject(event)) this.#pass(event, text);
  }

  #pass(event: Json, text?: string): void {
    const edited = this.#isUnfinished && this.#reply.edit(event);
    if (edited) this.#send(edited, edited === event ? text : undefined);
  }
}
