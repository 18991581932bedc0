// The strict mock upstream, scripted by the scenario, with a record of every exchange.
import { createUpstream, type Seen, SUMMARY, SUMMARY_FAULTS } from "../../support/upstream/index.ts";
import { errorResponse, overflow } from "../../support/upstream/rejection.ts";
import type { Fault, Turn } from "../actions.ts";
import { MARKS, mark } from "./history.ts";
import { evictThreads } from "./platform.ts";

export const EXCHANGE_HEADER = "x-exchange";

/** One upstream call that was made for a client's request. */
export interface Attempt {
  seen: Seen;
  /** Unset when the connection was reset. */
  status?: number;
  text: string;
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
  /** A summary holds one mark of its own, which stands for all the marks that the summarizer had read. */
  readonly summaries = new Map<string, Set<string>>();
  readonly upstream = createUpstream({
    acceptsCompaction: true,
    reply: (seen) => this.#reply(seen),
    summary: (seen) => this.#summarize(seen),
  });
  readonly #exchanges = new Map<string, { turn: Turn; attempts: Attempt[] }>();

  /** Scripts the reply to the request that carries `id`. `attempts` fills as the gateway calls. */
  expect(turn: Turn) {
    const exchange = { id: String(this.#exchanges.size), turn, attempts: [] as Attempt[] };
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
    const { turn, attempts } = this.#exchanges.get(seen.headers[EXCHANGE_HEADER]) as any;
    const fault: Turn["upstream"] = turn.upstream;
    if (fault === "overflow" && attempts.length === 1) {
      const wording = seen.dialect === "messages" ? "anthropic" : "openai";
      return errorResponse(overflow(wording, seen.tokens, seen.tokens - 1), seen.dialect);
    }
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
    return { ...fault, ...((!fault || this.summarizerFault === "hang") && { text: `${SUMMARY} See ${own}.` }) };
  }
}
