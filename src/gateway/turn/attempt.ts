// Step 3: the attempt loop. It calls upstreams until one answers, or no rule has another attempt to offer.
import { NO_USAGE } from "../../dialects/dialect.ts";
import type { Plan } from "../../threads/folding/plan.ts";
import { type Dispatch, Failover } from "../failover/failover.ts";
import { watchReply } from "../failover/health.ts";
import { noteServed } from "../failover/served.ts";
import type { Relay } from "../relay/relay.ts";
import { attempt } from "./call-upstream.ts";
import type { ModelRequest } from "./read.ts";
import type { Recorder } from "./record.ts";
import { type Attempt, RULES, type Rule, type Situation } from "./retry-rules.ts";
import type { ThreadClient } from "./thread-client.ts";

/** One request on its way, to `path` under its dialect's own. */
export type Exchange = { request: ModelRequest; thread: ThreadClient; relay: Relay; recorder: Recorder; path: string };

/** A rule that was followed, and the attempt that it answered. */
type Retry = { rule: Rule; failed: Attempt };

async function nextCall(situation: Situation, retries: Retry[], failed: Attempt): Promise<Dispatch | undefined> {
  const { http, log } = situation.request;
  if (http.signal.aborted) return undefined;
  for (const rule of RULES) {
    const isSpent = !rule.repeats && retries.some((each) => each.rule === rule && each.failed.target === failed.target);
    const call = isSpent ? undefined : await rule.next(situation, failed);
    if (!call) continue;
    retries.push({ rule, failed });
    log.retry = [...new Set(retries.map((each) => each.rule.name))].join(", ");
    return call;
  }
  return undefined;
}

/** The attempt whose error the client gets. The newest rule is asked first. */
async function errorToGive(situation: Situation, retries: Retry[], last: Attempt): Promise<Attempt> {
  let given = last;
  for (const { rule, failed } of retries.toReversed()) if (await rule.undo?.(situation, failed, given)) given = failed;
  return given;
}

/** Leaves the client's response with the relay, and throws when there is none. False for an error. */
export async function attemptUpstream(exchange: Exchange, plan: Plan): Promise<boolean> {
  const { request, thread, relay, recorder } = exchange;
  const failover = Failover.for(request, thread);
  const situation = { ...exchange, failover };
  const retries: Retry[] = [];
  let last = await attempt(situation, (await failover?.next(plan)) ?? { plan, target: request.target });
  while (last.outcome.type !== "replied") {
    const call = await nextCall(situation, retries, last);
    if (!call) break;
    last = await attempt(situation, call);
  }
  if (last.outcome.type !== "replied") last = await errorToGive(situation, retries, last);

  const { target, outcome, checkpoint, omission } = last;
  request.log.upstream = target.upstream?.name;
  const sent = { ...request, target };
  recorder.sent(sent, last);
  if (outcome.type === "unanswered") {
    // The provider bills the input of a reply that the client has left, though it was still held back.
    if (last.isAccepted && request.http.signal.aborted) await recorder.record(NO_USAGE);
    throw outcome.error;
  }
  relay.choose(outcome.received, watchReply(sent));
  if (outcome.type !== "replied") return false;
  if (omission) {
    noteServed(sent, checkpoint);
    failover?.origins.noteAccepted(target, last.plan, omission);
  }
  if (thread.facts.holder === "client" && (last.plan.prompt || last.plan.checkpoint))
    await thread.recordHandover({ outcome: "handed" });
  return true;
}
