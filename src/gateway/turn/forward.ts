// Steps 3 to 5, for a request that an upstream is to answer: attempt, relay, record.
import { waitUntil } from "cloudflare:workers";
import type { Plan } from "../../threads/folding/plan.ts";
import type { RequestLog } from "../context.ts";
import { noteLateError } from "../outcome.ts";
import { Relay } from "../relay/relay.ts";
import { attemptUpstream } from "./attempt.ts";
import type { ModelRequest } from "./read.ts";
import { Recorder } from "./record.ts";
import type { ThreadClient } from "./thread-client.ts";

/** The request is out of this function's reach, so that its body is not held while a reply streams. */
async function finish(attempts: Promise<boolean>, relay: Relay, recorder: Recorder, log: RequestLog): Promise<void> {
  try {
    const streams = (await attempts) && relay.streams;
    const [usage] = await Promise.all([relay.deliver(), streams && recorder.release()]);
    if (usage) await recorder.record(usage);
  } catch (error) {
    if (relay.streams) noteLateError(log, error);
    await relay.fail(error);
  }
}

/** `path` is under the dialect's own. */
export function forward(request: ModelRequest, thread: ThreadClient, plan: Plan, path = ""): Promise<Response> {
  const relay = new Relay(request.transcript.scope.dialect, request.target.stream);
  const recorder = new Recorder(request, thread);
  const attempts = attemptUpstream({ request, thread, relay, recorder, path }, plan);
  waitUntil(request.memory.keepDuring(finish(attempts, relay, recorder, request.log)));
  return relay.response;
}
