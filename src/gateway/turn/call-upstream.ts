// One attempt: sends the request, reads the response until it is plainly a reply or an error, and says which.

import { Refusal } from "../../base/errors.ts";
import type { Amendment } from "../../dialects/dialect.ts";
import { isUnanswered } from "../../providers/call.ts";
import { failureOf } from "../../providers/failures.ts";
import { timeoutOf } from "../../providers/fallbacks.ts";
import { blamesReasoning, diagnose } from "../../providers/rejections.ts";
import type { Plan } from "../../threads/folding/plan.ts";
import type { Dispatch, Failover } from "../failover/failover.ts";
import { noteHealth, noteRefusal } from "../failover/health.ts";
import type { Relay } from "../relay/relay.ts";
import { applyPlan, checkpointIdOf, send, summaryItem } from "./apply.ts";
import type { ModelRequest } from "./read.ts";
import type { Recorder } from "./record.ts";
import { restoreResults } from "./restore.ts";
import type { Attempt, AttemptOutcome } from "./retry-rules.ts";

/** How long an upstream gets while another could take its place. A model may think for long before its first word. */
const STREAM_SECONDS = 120;
const WHOLE_SECONDS = 240;

type Means = { request: ModelRequest; relay: Relay; recorder: Recorder; path: string; failover: Failover | undefined };

/** `signal` aborts once the upstream has had its time, unless the timer was stopped. */
type Timer = { signal: AbortSignal; seconds: number; stop(): void };

function startTimer({ request, failover }: Means, plan: Plan): Timer | undefined {
  const ruled = timeoutOf(request.caller.policy, request.target.model);
  if (!ruled && !failover) return undefined;
  const seconds = ruled ?? (request.target.stream ? STREAM_SECONDS : WHOLE_SECONDS);
  const timeout = new AbortController();
  let runs = true;
  const timer = setTimeout(async () => {
    if ((ruled || (await failover?.hasSpare(plan))) && runs) timeout.abort();
  }, seconds * 1000);
  const stop = (): void => {
    runs = false;
    clearTimeout(timer);
  };
  return { signal: timeout.signal, seconds, stop };
}

async function amendmentOf({ request, recorder, failover }: Means, plan: Plan): Promise<Amendment | undefined> {
  const { sender, transcript, compaction } = request;
  const offers = compaction.params.threshold || (transcript.scope.dialect.offersItem && !sender.client?.ignoresItems);
  const hasItem = offers && plan.type === "swap";
  const folded = hasItem && applyPlan(request, plan, failover?.editsForOwn(plan));
  const amendment: Amendment = {
    item: folded ? await summaryItem(request, folded, plan.checkpoint.id, plan.calls) : undefined,
    fullContext: plan.prompt ? sender.client?.compaction?.fullContext : undefined,
    ...recorder.amendment,
  };
  return Object.values(amendment).some(Boolean) ? amendment : undefined;
}

function unanswered(error: unknown, { target }: Dispatch, timer: Timer | undefined): AttemptOutcome {
  if (!isUnanswered(error)) throw error;
  if (!timer?.signal.aborted) return { type: "unanswered", error, failure: { code: "unreachable" } };
  const message = `Upstream "${target.upstream?.name}" did not answer within ${timer.seconds} s.`;
  // Each request that finds it still hanging waits as long again.
  const failure = { code: "timeout", retryAfter: Math.max(timer.seconds, 30) };
  return { type: "unanswered", error: new Refusal(504, "upstream_timeout", message), failure };
}

export async function attempt(means: Means, call: Dispatch): Promise<Attempt> {
  const { relay, failover } = means;
  const { plan, target, omission } = call;
  const request = { ...means.request, target };
  const { log } = request;
  const folded = applyPlan(request, plan, omission && failover?.origins.edits(target, plan, omission));
  const checkpoint = checkpointIdOf(folded);
  const { items, restored } = await restoreResults(request, folded);
  const upstream = target.upstream?.name;
  const timer = startTimer(means, plan);
  const began = Date.now() - (log.upstreamMs ?? 0);
  const clock = (): unknown => Object.assign(log, { checkpoint, upstream, upstreamMs: Date.now() - began });

  let isAccepted = false;

  async function exchange(): Promise<AttemptOutcome> {
    const response = await send(request, items, means.path, timer?.signal).finally(clock);
    isAccepted = response.ok;
    const amendment = response.ok ? await amendmentOf(means, plan) : undefined;
    const received = await relay.receive(response, { checkpoint, upstream, amendment, holds: !!timer });
    const { error } = received;
    if (error === undefined) return { type: "replied", received };
    const { status } = response;
    const rejection = diagnose(status, error);
    const failure = rejection ? undefined : failureOf(response, error);
    return { type: "rejected", received, status, rejection, failure, isOfReasoning: blamesReasoning(status, error) };
  }

  const outcome = await exchange()
    .catch((error: unknown) => unanswered(error, call, timer))
    .finally(timer?.stop);
  if (timer) clock();
  if (outcome.type === "replied" || outcome.failure) noteHealth(request, outcome.failure);
  else if (outcome.type === "rejected" && target !== means.request.target) noteRefusal(request, outcome.status);
  return { ...call, checkpoint, restored, isAccepted, outcome };
}
