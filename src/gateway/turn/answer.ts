// Answers a client that asks for compaction. The main model is not called.
import { waitUntil } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import { invalid, isRefusal, storageUnavailable } from "../../base/errors.ts";
import { formatEvent } from "../../base/events.ts";
import type { Json } from "../../base/json.ts";
import { emptyCheckpoint } from "../../compaction/checkpoint/checkpoint.ts";
import type { Answer, Answered, Dialect } from "../../dialects/dialect.ts";
import { checkpointJson } from "../../items/item.ts";
import { itemFromJson } from "../../items/read-items.ts";
import type { Plan } from "../../threads/folding/plan.ts";
import { checkpointIdIn, mintId } from "../../threads/ids.ts";
import type { Context } from "../context.ts";
import { Failover } from "../failover/failover.ts";
import { noteLateError } from "../outcome.ts";
import { applyPlan, checkpointIdOf, summaryItem } from "./apply.ts";
import { forward } from "./forward.ts";
import { keepForSocket } from "./keep.ts";
import { planFor, planTurn } from "./plan.ts";
import { type ModelRequest, readRequest } from "./read.ts";
import { Recorder } from "./record.ts";
import { ThreadClient } from "./thread-client.ts";

/** An answer that comes sooner can name its checkpoint in a header. */
const HOLD_HEADERS_MS = 1_000;
const KEEP_ALIVE_MS = 3_000;

/** Makes the summary item, and stores the reply that `whole` makes of it. */
async function make(
  request: ModelRequest,
  thread: ThreadClient,
  recorder: Recorder,
  whole: Answer["whole"],
  ready?: Plan,
): Promise<Answered> {
  const { scope, lead, history, outline } = request.transcript;
  const plan = ready ?? (await planFor(request, thread, { type: "ask", focus: request.compaction.asked?.focus }));
  keepForSocket(request, thread);
  const edits = Failover.for(request, thread)?.editsForOwn(plan);
  const folded = applyPlan(request, { ...plan, unbindBefore: plan.checkpoint ? history.length : 0 }, edits);
  const id = checkpointIdOf(folded) ?? mintId("cmp", request.access.key);
  if (!checkpointIdOf(folded)) {
    const nothing = itemFromJson(scope, checkpointJson(emptyCheckpoint(id)));
    folded.splice(lead.length + outline.head, outline.start - outline.head, nothing);
  }
  const item = await summaryItem(request, folded, id, plan.calls);
  if (ready && thread.facts.holder === "client") await thread.recordHandover({ outcome: "handed" });
  const fields = await recorder.amendment.finish?.(whole({ item }));
  waitUntil(request.memory.keepDuring(recorder.record()));
  return { item, fields };
}

function named(made: Answered | undefined): Record<string, string> {
  return made ? { "x-foldgate-checkpoint": checkpointIdIn(made.item.id) } : {};
}

async function stream(reply: Answer, made: Promise<Answered>): Promise<Response> {
  const early = await Promise.race([made, scheduler.wait(HOLD_HEADERS_MS).then(() => undefined)]);
  const headers = { "content-type": "text/event-stream; charset=utf-8", "cache-control": "no-cache", ...named(early) };
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  const write = (events: Json[], end = ""): Promise<void> =>
    writer.write(Buffer.concat([...events.map(formatEvent), Buffer.from(end)])).catch(() => undefined);
  void write(reply.opening());
  const timer = setInterval(() => void write([reply.keepAlive()]), KEEP_ALIVE_MS);
  const failed = (error: unknown): Json[] => [reply.failure(isRefusal(error) ? error : storageUnavailable())];
  const close = async (events: Json[]): Promise<void> => {
    clearInterval(timer);
    await write(events, reply.end);
    await writer.close().catch(() => undefined);
  };
  waitUntil(made.then(reply.closing, failed).then(close));
  return new Response(readable, { headers });
}

/** `ready` is the swap of a request that asked to pause at one. With `write`, the reply is that, and is not streamed. */
export async function answer(
  request: ModelRequest,
  thread: ThreadClient,
  ready?: Plan,
  write?: Write,
): Promise<Response> {
  const { transcript, target, compaction, memory, log } = request;
  const recorder = new Recorder(request, thread);
  const id = recorder.amendment.fields?.id as string | undefined;
  const facts = { id, model: target.model, asText: compaction.asked?.asText, onDemand: !!compaction.params.now };
  const reply = transcript.scope.dialect.answer?.(facts);
  if (!reply) throw invalid("This API has no request for compaction.");
  const whole: Answer["whole"] = write ? (answered) => write(id, answered) : reply.whole;
  const making = make(request, thread, recorder, whole, ready);
  const streams = target.stream && !write;
  if (streams) making.catch((error: unknown) => noteLateError(log, error));
  const made = memory.keepDuring(making);
  if (streams) return stream(reply, made);
  return Response.json(whole(await made), { headers: named(await made) });
}

type Write = (id: string | undefined, answered: Answered) => Json;

/** A dialect's own route for compaction, whose reply `write` makes. */
export async function handleCompact(context: Context, dialect: Dialect, write: Write): Promise<Response> {
  const request = await readRequest(context, dialect, "compact");
  if (request.compaction.enabled) return answer(request, new ThreadClient(request), undefined, write);
  // The provider's item is not stored here. It is recorded as a turn, since only the upstream that made it can read it.
  const passed = { ...request, stored: undefined };
  const thread = new ThreadClient(passed);
  return forward(passed, thread, await planTurn(passed, thread), "/compact");
}
