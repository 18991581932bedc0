// One socket's life: its messages in order, the responses that it can continue, and its end.
import { waitUntil } from "cloudflare:workers";
import { invalid, isRefusal, Refusal } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import { fault, log } from "../../base/log.ts";
import { setTurnHeaders } from "../../clients/codex/socket.ts";
import { refusalEvent } from "../../dialects/responses/socket-events.ts";
import { type Envelope, readMessage } from "../../dialects/responses/socket-messages.ts";
import type { RequestLog, SocketTurn } from "../../gateway/context.ts";
import { MAX_BODY_BYTES } from "../../gateway/turn/read-bytes.ts";
import { KeptResponse } from "../../responses/kept.ts";
import { callerFor } from "../caller.ts";
import { Turn } from "./turn.ts";

/** The tenant's cache is refreshed from an age of 2.5 s on, so a revoked key shows within 3.5 s. */
const KEY_CHECK_MS = 500;
const MAX_AGE_MS = 60 * 60_000;
/** To Cloudflare a socket is one request, with one allowance of CPU time. This ends it between turns, before that does. */
const MAX_EVENTS = 100_000;
const MAX_WAITING = 32;
const MAX_LANES = 32;

const NORMAL = 1000;
const POLICY_VIOLATION = 1008;
const INTERNAL_ERROR = 1011;

interface Handshake {
  url: string;
  /** They may hold a caller's own credential, and are kept nowhere else. */
  headers: Headers;
  log: RequestLog;
  dispatch(request: Request, turn: SocketTurn): Promise<Response>;
}

/** `lane` is the client's `stream_id`. */
type Waiting = { lane?: string; bytes: number } & ({ envelope: Envelope; turn: Turn } | { refusal: Refusal });

export class Connection {
  readonly #socket: WebSocket;
  readonly #handshake: Handshake;
  readonly #openedAt = Date.now();
  readonly #waiting: Waiting[] = [];
  /** The newest response of each lane. */
  readonly #kept = new Map<string | undefined, KeptResponse>();
  #running: Turn | undefined;
  /** Undefined while messages are being answered. */
  #idleSince: number | undefined = Date.now();
  #isOpen = true;
  #turns = 0;
  #events = 0;

  constructor(socket: WebSocket, handshake: Handshake) {
    this.#socket = socket;
    this.#handshake = handshake;
  }

  open(): void {
    this.#socket.accept();
    this.#socket.addEventListener("message", ({ data }) => this.#receive(data));
    this.#socket.addEventListener("close", () => this.#end("closed"));
    this.#socket.addEventListener("error", () => this.#end("dropped"));
    void this.#watch();
  }

  async #watch(): Promise<void> {
    for (await scheduler.wait(KEY_CHECK_MS); this.#isOpen; await scheduler.wait(KEY_CHECK_MS)) {
      // While the tenant's storage is out, no key can be revoked, and a turn fails by itself.
      await callerFor(this.#handshake.headers).catch((error: unknown) => {
        if (isRefusal(error) && error.status < 500) this.#close(POLICY_VIOLATION, error);
      });
      if (this.#idleSince === undefined) continue;
      for (const kept of this.#kept.values()) kept.idleFor(Date.now() - this.#idleSince);
      this.#closeAtLimit();
    }
  }

  #receive(data: unknown): void {
    if (!this.#isOpen) return;
    const message = this.#read(data);
    if (!message) return;
    const bytes = this.#waiting.reduce((all, each) => all + each.bytes, 0);
    if (this.#waiting.length >= MAX_WAITING || (bytes > 0 && bytes + message.bytes > MAX_BODY_BYTES)) {
      const words = `At most ${MAX_WAITING} messages, of 32 MiB in all, may wait on one socket. Open more sockets.`;
      this.#close(POLICY_VIOLATION, new Refusal(429, "too_many_messages", words));
      return;
    }
    this.#waiting.push(message);
    if (this.#idleSince !== undefined) waitUntil(this.#work());
  }

  /** Undefined for a message that does not wait for its turn. */
  #read(data: unknown): Waiting | undefined {
    let lane: string | undefined;
    try {
      const { envelope, body } = readMessage(data);
      const { type } = envelope;
      lane = envelope.stream_id ?? undefined;
      if (type === "response.create") return { lane, bytes: body.length, envelope, turn: this.#turn(envelope, body) };
      if (type !== "response.interrupt")
        throw invalid(`${JSON.stringify(type)} is not supported. Send response.create.`, "type");
      this.#send({ type: "response.interrupt.accepted", response_id: envelope.response_id }, lane);
      this.#running?.interrupt(envelope.response_id);
      return undefined;
    } catch (error) {
      if (isRefusal(error)) return { lane, bytes: 0, refusal: error };
      this.#fail(error);
      return undefined;
    }
  }

  #turn({ client_metadata, previous_response_id, stream_id }: Envelope, body: Uint8Array): Turn {
    const headers = new Headers(this.#handshake.headers);
    setTurnHeaders(headers, client_metadata);
    const send = this.#sender(stream_id ?? undefined);
    return new Turn({ url: this.#handshake.url, headers, body }, previous_response_id || undefined, send);
  }

  async #work(): Promise<void> {
    this.#idleSince = undefined;
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) {
      if ("refusal" in next) this.#send(refusalEvent(next.refusal), next.lane);
      else await this.#run(next.turn, next.envelope, next.lane).catch((error: unknown) => this.#fail(error));
      this.#closeAtLimit();
    }
    this.#idleSince = Date.now();
  }

  async #run(turn: Turn, { previous_response_id: id, generate }: Envelope, lane: string | undefined): Promise<void> {
    const [previousLane, previous] = [...this.#kept].find(([, kept]) => kept.id === id) ?? [];
    const next = new KeptResponse();
    this.#turns++;
    this.#running = turn;
    const socketTurn = { previous, next, warmUp: generate === false };
    const reply = await turn.run((request) => this.#handshake.dispatch(request, socketTurn));
    this.#running = undefined;
    // A continuation that fails takes the response that it named along.
    if (reply || previous) this.#forget(reply ? lane : previousLane);
    if (reply) next.keepReply(reply.id, reply.output);
    if (next.id && this.#isOpen) this.#kept.set(lane, next);
    else next.discard();
    if (this.#kept.size > MAX_LANES) this.#forget(this.#kept.keys().next().value);
  }

  #forget(lane: string | undefined): void {
    this.#kept.get(lane)?.discard();
    this.#kept.delete(lane);
  }

  /** By itself, so that the function holds on to no message. */
  #sender(lane: string | undefined): (event: Json, text?: string) => void {
    return (event, text) => this.#send(event, lane, text);
  }

  /** `text` is the event as it came. */
  #send(event: Json, lane?: string, text?: string): void {
    if (!this.#isOpen || this.#socket.readyState !== WebSocket.OPEN) return;
    this.#events++;
    this.#socket.send((lane === undefined && text) || JSON.stringify({ ...event, stream_id: lane }));
  }

  #closeAtLimit(): void {
    if (Date.now() - this.#openedAt < MAX_AGE_MS && this.#events < MAX_EVENTS) return;
    const words = "This socket has reached its limit of 60 minutes or 100,000 events. Open a new one to go on.";
    this.#close(NORMAL, new Refusal(400, "websocket_connection_limit_reached", words));
  }

  #fail(error: unknown): void {
    log("fault", { during: "socket", fault: fault(error) });
    const words = "Foldgate failed on this socket. Its log has the cause.";
    this.#close(INTERNAL_ERROR, new Refusal(500, "internal_error", words));
  }

  #close(code: number, refusal: Refusal): void {
    if (!this.#isOpen) return;
    this.#send(refusalEvent(refusal));
    this.#end(refusal.code);
    this.#socket.close(code, refusal.code);
  }

  #end(reason: string): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    this.#waiting.length = 0;
    this.#running?.cancel();
    for (const lane of this.#kept.keys()) this.#forget(lane);
    const { tenant, owner } = this.#handshake.log;
    log("socket_closed", { tenant, owner, reason, turns: this.#turns, ms: Date.now() - this.#openedAt });
  }
}
