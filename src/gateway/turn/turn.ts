// A request's way, for every dialect: read, plan, attempt, relay, record.
import type { Dialect } from "../../dialects/dialect.ts";
import type { Context } from "../context.ts";
import { answer } from "./answer.ts";
import { forward } from "./forward.ts";
import { keepForSocket } from "./keep.ts";
import { planTurn } from "./plan.ts";
import { type ModelRequest, readRequest } from "./read.ts";
import { ThreadClient } from "./thread-client.ts";

export async function handleTurn(
  context: Context,
  dialect: Dialect,
  headStart?: () => Promise<ModelRequest>,
): Promise<Response> {
  const request = await (headStart?.() ?? readRequest(context, dialect, "turn"));
  const thread = new ThreadClient(request);
  if (request.compaction.asked) return answer(request, thread);
  const plan = await planTurn(request, thread);
  if (plan.type === "swap" && request.compaction.params.threshold?.pause) return answer(request, thread, plan);
  keepForSocket(request, thread);
  return forward(request, thread, plan);
}
