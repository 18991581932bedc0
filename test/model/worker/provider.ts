// The strict mock upstream, scripted by the scenario, with a record of every exchange.
import { createUpstream, type Seen, SUMMARY, SUMMARY_FAULTS } from "../../support/upstream/index.ts";
import { errorResponse, overflow } from "../../support/upstream/rejection.ts";
import { frame } from "../../support/upstream/sse.ts";
import type { Fault, Turn } from "../actions.ts";
import { MARKS, mark } from "./history.ts";
import { evictThreads } from "./platform.ts";
import { SUMMARY_INPUT } from "./usage.ts";

export const EXCHANGE_HEADER = "x-exchange";
export const UNEXPLAINED = "Provider returned error";

/** One upstream call that was made for a client's request. */
export interface Attempt {
  seen: Seen;
  /** Unset when the connection was reset. */
  status?: number;
  text: string;
}

interface Exchange {
  id: string;
  turn: Turn;
  attempts: Attempt[];
  /** Happens once, after the provider has accepted the request and before it answers. */
  during?: () => Promise<unknown>;
}

/** A stream that fails before any of a reply. */
function errorStream({ dialect }: Seen) {
  const error = { type: "overloaded_error", code: "server_error", message: "The provider failed." };
  const event = dialect === "chat" ? frame({ error }) : frame({ type: "error", error }, "error");
  return new Response(event, { headers: { "content-type": "text/event-stream" } });
}

function inChunks(text: string, size: number, broken: boolean) {
  const bytes = new TextEncoder().encode(text);
  let at = 0;
  return new ReadableStream({
    pull(controller) {
      if (at < bytes.length) controller.enqueue(bytes.subarray(at, at + size));
      else if (broken) controller.error(new TypeError("Network connection lost."));
      else controller.close();
      at += size;
    },
  });
}

export class Provider {
  summarizerFault: Fault | undefined;
  /** When a summarizer last failed. */
  failedAt = -Infinity;
  onSummary = () => {};
  /** A summary holds one mark of its own, which stands for all the marks that the summarizer had read. */
  readonly summaries = new Map<string, Set<string>>();
  readonly upstream = createUpstream({
    acceptsCompaction: true,
    reply: (seen) => this.#reply(seen),
    summary: (seen) => this.#summarize(seen),
  });
  readonly #exchanges = new Map<string, Exchange>();

  /** Scripts the reply to the request that carries `id`. `attempts` fills as the gateway calls. */
  expect(turn: Turn, during?: Exchange["during"]) {
    const exchange: Exchange = { id: String(this.#exchanges.size), turn, attempts: [], during };
    this.#exchanges.set(exchange.id, exchange);
    return exchange;
  }

  fetch = async (request: Request) => {
    const id = request.headers.get(EXCHANGE_HEADER);
    const exchange = this.#exchanges.get(id ?? "");
    if (!exchange) return this.upstream.fetch(request);
    const { stream, upstream: fault } = exchange.turn;
    const attempt = { text: "" } as Attempt;
    exchange.attempts.push(attempt);
    const response = await this.upstream.fetch(request).finally(() => {
      const { requests } = this.upstream;
      [attempt.seen] = requests.splice(
        requests.findIndex(({ headers }) => headers[EXCHANGE_HEADER] === id),
        1,
      );
    });
    const text = await response.text();
    Object.assign(attempt, { status: response.status, text: stream?.crlf ? text.replaceAll("\n", "\r\n") : text });
    return new Response(inChunks(attempt.text, stream?.chunk ?? 65_536, response.ok && fault === "broken"), response);
  };

  async #reply(seen: Seen) {
    const exchange = this.#exchanges.get(seen.headers[EXCHANGE_HEADER]) as Exchange;
    const { turn, attempts, during } = exchange;
    const fault = turn.upstream;
    const resetsAt = fault === "reset once" ? 1 : fault === "overflow, then reset" ? 2 : 0;
    if (attempts.length === resetsAt) return { fault: "reset" };
    if (fault === "only an error") return turn.stream ? errorStream(seen) : { fault: "error" };
    if (String(fault).startsWith("overflow") && attempts.length === 1) {
      const wording = seen.dialect === "messages" ? "anthropic" : "openai";
      return errorResponse(overflow(wording, seen.tokens, seen.tokens - 1), seen.dialect);
    }
    const refusals = fault === "400 once" ? 1 : fault === "400 twice" ? 2 : 0;
    if (attempts.length <= refusals) return Response.json({ error: { message: UNEXPLAINED } }, { status: 400 });
    exchange.during = undefined;
    await during?.();
    if (fault === "evict") await evictThreads();
    const calls = Array.from({ length: turn.calls }, () => ({ name: "shell", args: { cmd: `grep ${mark()} src` } }));
    return {
      text: `Looking at it, ${mark()} 😀`,
      reasoning: turn.thinks && "zq0mark is a thought",
      calls,
      usage: fault === "no usage" ? null : undefined,
      fault: fault === "broken" ? "cut" : [429, 500, "reset", "cut", "error"].find((known) => known === fault),
    } as any;
  }

  #summarize({ raw }: Seen) {
    const read = (raw.match(MARKS) ?? []).flatMap((each) => [...(this.summaries.get(each) ?? [each])]);
    const own = mark();
    this.summaries.set(own, new Set(read));
    const fault = this.summarizerFault && SUMMARY_FAULTS[this.summarizerFault];
    if (fault) this.failedAt = Date.now();
    this.onSummary();
    const good = { text: `${SUMMARY} See ${own}.`, usage: { input: SUMMARY_INPUT } };
    return { ...fault, ...((!fault || this.summarizerFault === "hang") && good) };
  }
}
