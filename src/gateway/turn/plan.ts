// Step 2: has the state machine decide how a request goes on, and waits where it says so.

import { Buffer } from "node:buffer";
import { readerFor } from "../../clients/events/index.ts";
import type { Compacted, ModelCall } from "../../compaction/checkpoint/compact.ts";
import { weigh } from "../../compaction/decide/cut.ts";
import { type MachineEvent, run } from "../../compaction/decide/machine.ts";
import { MemoryHost } from "../../compaction/decide/memory-host.ts";
import { firstSight, type State } from "../../compaction/decide/state.ts";
import type { View } from "../../compaction/view.ts";
import { checkpointIn, checkpointJson, checkpointTokens, parseItem, viewOf } from "../../items/item.ts";
import { lendUpstreams } from "../../threads/folding/lent-upstreams.ts";
import { type Plan, WHOLE } from "../../threads/folding/plan.ts";
import { announce, countsOf, servicesFor } from "../../threads/folding/services.ts";
import { mintId } from "../../threads/ids.ts";
import type { ModelRequest } from "./read.ts";
import type { ThreadClient } from "./thread-client.ts";

/** A client that asks has nothing to go on with meanwhile, so it waits for as long as summarizers take. */
const ASK_SECONDS = 600;

/** Where no text is stored, the checkpoint is made from the request alone, and held by the client if at all. */
async function planInRequest(
  request: ModelRequest,
  thread: ThreadClient,
  state: State<never>,
  event: MachineEvent,
): Promise<Plan> {
  const { caller, access, transcript } = request;
  const { history, outline, scope } = transcript;
  const calls: ModelCall[] = [];
  function* read(from: number, to: number): Generator<View> {
    for (const item of history.slice(from, to)) yield viewOf(scope, parseItem(item));
  }
  async function account(result: Compacted): Promise<void> {
    if (thread.isRewritten) return;
    const compaction = countsOf(result);
    calls.push(...result.calls);
    announce(caller, access.key, compaction);
    await thread.recordHandover({ outcome: result.outcome, retryAfter: result.retryAfter, compaction });
  }
  const returned = history[outline.head];
  const host = new MemoryHost(state, {
    source: { read, reader: readerFor(scope.client), returned: returned && checkpointIn(parseItem(returned)) },
    policy: caller.policy,
    pins: thread.known?.type === "wait" ? thread.known.pins : undefined,
    services: servicesFor(caller, access.key, account),
    newId: () => mintId("cmp", access.key),
    tokensOf: checkpointTokens,
  });
  await run(host, event);
  const made = host.state().prepared ?? host.state().active;
  if (!made) return WHOLE;
  const checkpoint = { id: made.id, fold: made, item: Buffer.from(JSON.stringify(checkpointJson(made.checkpoint))) };
  return {
    type: thread.isRewritten ? "folded" : "swap",
    checkpoint,
    unbindBefore: history.length,
    prompt: false,
    calls,
  };
}

/** The plan after `event`. `limits` are for a request that the upstream found too large. */
export async function planFor(
  request: ModelRequest,
  thread: ThreadClient,
  event: MachineEvent,
  limits = request.compaction.limits,
): Promise<Plan> {
  const { access, caller, compaction, log } = request;
  if (!access.listed) return WHOLE;
  lendUpstreams(access.key, caller);
  const { holder } = thread.facts;
  const unseen = (): State<never> => firstSight({ ...thread.planRequest, limits });
  // Such a client gets its item even while storage is out.
  const needsNoThread = event.type === "ask" && holder === "client";
  const decided =
    needsNoThread || thread.isRewritten
      ? undefined
      : await thread.decide(compaction.enabled ? event : { type: "count" }, limits);
  if (decided?.type === "plan") return decided.plan;
  await thread.trackRewrites();
  if (thread.isRewritten) {
    // No summary would outlast the next request, so it goes on as if the summarizer were resting.
    const job = { state: "failed", end: 0, backedOff: true } as const;
    return planInRequest(request, thread, { ...unseen(), seen: true, job }, event);
  }
  const began = Date.now();
  const waited =
    holder === "client"
      ? planInRequest(request, thread, decided?.state ?? unseen(), event)
      : thread.wait(event, limits, event.type === "ask" ? ASK_SECONDS : caller.policy.max_wait_seconds);
  return waited.finally(() => {
    log.waitedMs = (log.waitedMs ?? 0) + Date.now() - began;
  });
}

/** When storage fails, a request below the ceiling goes on as it is. */
export function planTurn(request: ModelRequest, thread: ThreadClient): Promise<Plan> {
  const { compaction, transcript } = request;
  return planFor(request, thread, { type: "request" }).catch((error: unknown) => {
    if (compaction.enabled && weigh(transcript.outline).tokens >= compaction.limits.ceiling) throw error;
    return WHOLE;
  });
}
