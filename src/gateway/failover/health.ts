// What an attempt says of its upstream: for the tenant's metrics and webhooks, and for the requests that follow.
import { log } from "../../base/log.ts";
import type { Failure } from "../../providers/failures.ts";
import { fallbacksOf } from "../../providers/fallbacks.ts";
import { rest } from "../../providers/rest.ts";
import type { Route } from "../../providers/route.ts";
import { tallyAttempt } from "../../tenants/metrics/tally.ts";
import type { Context } from "../context.ts";
import type { Watcher } from "../relay/relay.ts";

type Called = Pick<Context, "caller" | "log"> & { http: Pick<Request, "signal">; target: Route };

/** The limit is that of the caller's own login, and says nothing of the upstream. */
export function isOwnLimit({ upstream }: Route, failure: Failure | undefined): boolean {
  return !!failure?.isLimit && !!upstream?.pass_credential;
}

/** With no `failure`, the upstream has answered. */
export function noteHealth({ caller: { tenant, policy }, http, target }: Called, failure?: Failure): void {
  const { upstream, model } = target;
  if (!upstream || http.signal.aborted || isOwnLimit(target, failure)) return;
  tallyAttempt(tenant, upstream.name, failure?.code, fallbacksOf(policy, model).length > 0);
  if (!failure) return;
  rest(upstream, model, failure);
  log("upstream_failed", { tenant: tenant.name, upstream: upstream.name, model, failure: failure.code });
}

/** No client is shown a fallback's refusal, so a wrong key or model would go unnoticed. */
export function noteRefusal({ caller, target: { upstream, model } }: Called, status: number): void {
  log("fallback_refused", { tenant: caller.tenant.name, upstream: upstream?.name, model, status });
}

/** For the errors that a status of 200 hides. It keeps nothing of the request's body. */
export function watchReply({ caller, log, http: { signal }, target }: Called): Watcher {
  return (failure) => {
    if (signal.aborted) return;
    log.failed = true;
    if (failure) noteHealth({ caller, log, http: { signal }, target }, failure);
  };
}
