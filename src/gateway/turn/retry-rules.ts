// When a request goes upstream again: where, and with what plan.

import type { Refusal } from "../../base/errors.ts";
import { weigh } from "../../compaction/decide/cut.ts";
import { type Limits, limitsFor } from "../../compaction/decide/limits.ts";
import { overflowCut } from "../../compaction/decide/next-cut.ts";
import { firstSight } from "../../compaction/decide/state.ts";
import type { Item } from "../../items/item.ts";
import type { Failure } from "../../providers/failures.ts";
import { learnTraits } from "../../providers/index.ts";
import type { Rejection } from "../../providers/rejections.ts";
import type { Dispatch, Failover } from "../failover/failover.ts";
import { isOwnLimit } from "../failover/health.ts";
import type { Received } from "../relay/relay.ts";
import { planFor } from "./plan.ts";
import type { ModelRequest } from "./read.ts";
import type { ThreadClient } from "./thread-client.ts";

const SMALLEST_WINDOW = 2_048;

/** Nothing of an attempt has reached the client until it is `replied`, but for the events that announce a reply. */
export type AttemptOutcome =
  | { type: "replied"; received: Received; failure?: undefined }
  | ({ type: "rejected"; received: Received; status: number; failure: Failure | undefined } & Diagnosis)
  | { type: "unanswered"; error: Refusal; failure: Failure };

type Diagnosis = { rejection: Rejection | undefined; isOfReasoning: boolean };

/** `restored` items got a folded result back. `isAccepted` means that the upstream began a 200, whatever came of that. */
export type Attempt = Dispatch & {
  checkpoint: string | null;
  restored: Item[];
  isAccepted: boolean;
  outcome: AttemptOutcome;
};

export type Situation = { request: ModelRequest; thread: ThreadClient; failover: Failover | undefined };

/** Its name goes into `x-foldgate-retry`. */
export interface Rule {
  name: string;
  /** It runs out by itself. Any other is followed once at most for each upstream. */
  repeats?: boolean;
  /** The next attempt, if the rule applies and has one that could do better. */
  next(situation: Situation, failed: Attempt): Promise<Dispatch | undefined>;
  /** Called when the request fails all the same. True if the client is to get the error from before this rule. */
  undo?(situation: Situation, failed: Attempt, last: Attempt): Promise<boolean>;
}

function rejectionIn({ outcome }: Attempt): Rejection | undefined {
  return outcome.type === "rejected" ? outcome.rejection : undefined;
}

/** A stand-in's refusal changes nothing about the thread. */
function isAtFallback({ request }: Situation, { target }: Attempt): boolean {
  return target !== request.target;
}

/** Thinking that was signed over a folded history is also refused where that checkpoint is no longer in use. */
const binding: Rule = {
  name: "binding",
  async next(situation, failed) {
    const { request, thread } = situation;
    const { transcript } = request;
    const { target } = failed;
    if (rejectionIn(failed) !== "binding" || !transcript.history.some(({ facts }) => facts.thinking)) return undefined;
    if (target.upstream) learnTraits(target.upstream, target.model, { bindsThinking: true });
    if (isAtFallback(situation, failed)) return undefined;
    const stays = thread.facts.holder === "gateway" ? planFor(request, thread, { type: "binding" }) : undefined;
    const stored = await stays?.catch(() => undefined);
    // A swap still owes the client its summary item, and the thread does not know of a fold that is on trial.
    const plan = failed.plan.checkpoint ? failed.plan : (stored ?? failed.plan);
    return { ...failed, plan: { ...plan, unbindBefore: transcript.history.length } };
  },
};

/** The thread does not know who made each item, nor whether two upstreams of one provider can read each other's. */
const foreign: Rule = {
  name: "foreign",
  repeats: true,
  async next(situation, failed) {
    const { outcome, target, plan } = failed;
    if (outcome.type !== "rejected" || !outcome.isOfReasoning || outcome.failure || !failed.omission) return undefined;
    if (outcome.rejection === "overflow" || outcome.rejection === "reasoning") return undefined;
    const omission = situation.failover?.origins.wider(target, plan, failed.omission);
    return omission && { plan, target, omission };
  },
};

/** The limits for a request that the upstream has refused. Its window is smaller than that request, whatever was known of it. */
function limitsAfter({ request, thread }: Situation, failed: Attempt): Limits {
  const { outline, limits } = thread.facts;
  const size = weigh(outline, failed.plan.checkpoint?.fold).tokens;
  const window = Math.min(Math.max(size, SMALLEST_WINDOW), limits.trigger / 0.8);
  return { ...limitsFor(request.caller.policy, request.target.model, window), roomy: limits };
}

/** A refusal with no reason may be a passing one. Before a history is folded for it, the same request is sent once more. */
const unexplained: Rule = {
  name: "unexplained",
  async next(situation, failed) {
    const { facts, hasThread } = situation.thread;
    if (rejectionIn(failed) !== "unexplained" || isAtFallback(situation, failed)) return undefined;
    const state = firstSight({ ...facts, limits: limitsAfter(situation, failed) });
    const mayFold = hasThread && facts.holder === "gateway" && overflowCut(state, undefined);
    return mayFold ? failed : undefined;
  },
};

/** Providers limit more than tokens, so a refusal with no reason that comes again is tried folded too. */
const overflow: Rule = {
  name: "overflow",
  async next(situation, failed) {
    const { request, thread } = situation;
    if (isAtFallback(situation, failed)) return undefined;
    const guess = rejectionIn(failed) === "unexplained";
    if ((!guess && rejectionIn(failed) !== "overflow") || thread.facts.holder === "client") return undefined;
    const planned = planFor(request, thread, { type: "overflow", guess }, limitsAfter(situation, failed));
    const plan = await (guess ? planned.catch(() => undefined) : planned);
    return plan?.checkpoint && plan.checkpoint.id !== failed.plan.checkpoint?.id ? { ...failed, plan } : undefined;
  },
  async undo({ thread }, failed, { plan, outcome }) {
    const refused = outcome.type === "rejected" && (!!outcome.rejection || [400, 413, 422].includes(outcome.status));
    // A passing failure says nothing against a fold that the upstream asked for.
    if (!plan.checkpoint || (!refused && rejectionIn(failed) === "overflow")) return false;
    await thread.withdraw(plan.checkpoint.id, refused).catch(() => undefined);
    return true;
  },
};

/** The gateway asked for encrypted reasoning, to store it, of a model whose name did not say that it has none. */
const reasoning: Rule = {
  name: "reasoning",
  async next(_, failed) {
    const { target } = failed;
    if (rejectionIn(failed) !== "reasoning" || !target.upstream || !target.changes.include) return undefined;
    learnTraits(target.upstream, target.model, { reasons: false });
    delete target.changes.include;
    return failed;
  },
};

/** Straight after a summary, the call can land on that connection just as the server closes it, before any reply. */
const connection: Rule = {
  name: "connection",
  next: async (_, failed) =>
    failed.outcome.failure?.code === "unreachable" && !failed.isAccepted && failed.plan.calls.length > 0
      ? failed
      : undefined,
};

/**
 * Whatever a stand-in refuses, the others may take: it may have a smaller window, a wrong key, or no such model. And a
 * thread stays with its stand-in while the model's own upstream refuses what that has written.
 */
const fallback: Rule = {
  name: "fallback",
  repeats: true,
  async next(situation, failed) {
    const { failover } = situation;
    const { outcome } = failed;
    const { failure } = outcome;
    if (isOwnLimit(failed.target, failure)) failover?.spareTenantKeys();
    // A 5xx that was taken for an overflow may have been none.
    const isServers = outcome.type === "rejected" && outcome.status >= 500;
    const isStranded = outcome.type === "rejected" && outcome.isOfReasoning && failover?.origins.isMixed;
    return failure || isServers || isStranded || isAtFallback(situation, failed)
      ? failover?.next(failed.plan)
      : undefined;
  },
  // The client can wait out a failure, and would give up on a stand-in's refusal.
  undo: async (situation, _, last) => isAtFallback(situation, last) && !last.outcome.failure,
};

export const RULES = [binding, foreign, unexplained, overflow, reasoning, connection, fallback];
