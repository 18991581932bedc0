// The upstreams that have just failed.
import { Cooldowns } from "./cooldowns.ts";
import type { Failure } from "./failures.ts";
import { modelKey, type Upstream } from "./upstream.ts";

const REST_SECONDS = 10;
const LONGEST_MS = 3_600_000;
const EVERY_MODEL = "";

const cooldowns = new Cooldowns(LONGEST_MS);

/** A limit on the tenant's key says nothing of the callers who bring their own. */
function keyOf(upstream: Upstream, model: string): string {
  return `${!!upstream.pass_credential} ${modelKey(upstream, model)}`;
}

/** Providers limit and overload each model by itself. Only an upstream that cannot be reached rests for all. */
export function rest(upstream: Upstream, model: string, { code, retryAfter = REST_SECONDS }: Failure): void {
  cooldowns.start(keyOf(upstream, code === "unreachable" ? EVERY_MODEL : model), retryAfter);
}

export function isResting(upstream: Upstream, model: string): boolean {
  return [model, EVERY_MODEL].some((each) => cooldowns.secondsLeft(keyOf(upstream, each)) > 0);
}
