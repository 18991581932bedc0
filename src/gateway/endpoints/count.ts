import { weigh } from "../../compaction/decide/cut.ts";
import type { Counting, Dialect } from "../../dialects/dialect.ts";
import { relayed } from "../../providers/call.ts";
import { traitsOf } from "../../providers/index.ts";
import { isResting } from "../../providers/rest.ts";
import { requireUpstream } from "../../providers/upstream.ts";
import { type Plan, WHOLE } from "../../threads/folding/plan.ts";
import type { Context } from "../context.ts";
import { Failover } from "../failover/failover.ts";
import { applyPlan, send } from "../turn/apply.ts";
import { planFor } from "../turn/plan.ts";
import { type ModelRequest, readRequest } from "../turn/read.ts";
import { restoreResults } from "../turn/restore.ts";
import { ThreadClient } from "../turn/thread-client.ts";

const TIMEOUT_MS = 10_000;

/** Undefined where the upstream cannot count. With fallbacks, that is also while it fails, as the work goes on without it. */
async function ask(
  request: ModelRequest,
  plan: Plan,
  { path }: Counting,
  failover?: Failover,
): Promise<Response | undefined> {
  const { target } = request;
  if (failover && isResting(requireUpstream(target), target.model)) return undefined;
  const { items } = await restoreResults(request, applyPlan(request, plan, failover?.editsForOwn(plan)));
  const sent = send(request, items, path, failover && AbortSignal.timeout(TIMEOUT_MS));
  const response = await (failover ? sent.catch(() => undefined) : sent);
  if (response && (failover ? response.ok : ![404, 405, 501].includes(response.status))) return response;
  await response?.body?.cancel();
  return undefined;
}

/** Counts a request as it would go upstream now, and never compacts. Where the upstream cannot count, it is estimated. */
export async function handleCount(context: Context, dialect: Dialect, counting: Counting): Promise<Response> {
  const request = await readRequest(context, dialect, "count");
  const thread = new ThreadClient(request);
  const plan = thread.facts.holder === "gateway" ? await planFor(request, thread, { type: "count" }) : WHOLE;
  const { upstream } = request.target;
  const counts = upstream && traitsOf(upstream).counts.includes(dialect.name);
  const response = counts && (await ask(request, plan, counting, Failover.for(request, thread)));
  if (response) return relayed(response);
  return Response.json(counting.reply(weigh(request.transcript.outline, plan.checkpoint?.fold).tokens));
}
