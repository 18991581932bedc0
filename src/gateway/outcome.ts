// How a request for a model ended, for the metrics and the usage's errors.
import { waitUntil } from "cloudflare:workers";
import { isRefusal } from "../base/errors.ts";
import { tallyRequest } from "../tenants/metrics/tally.ts";
import type { RequestOutcome } from "../tenants/types.ts";
import { CAP_REACHED } from "../tenants/usage/caps.ts";
import type { RequestLog } from "./context.ts";

/** With these an upstream finds fault with the request itself. */
const INVALID = [400, 404, 413, 422];

interface Ending {
  status: number;
  ms: number;
  signal: AbortSignal;
  /** Settles when the request's work has ended, which may be after its response has begun. */
  ended: Promise<void> | undefined;
}

/** For the gateway's own error in a stream that is open. */
export function noteLateError(log: RequestLog, error: unknown): void {
  const { code, status } = isRefusal(error) ? error : { code: "internal_error", status: 500 };
  Object.assign(log, { refused: code, lateStatus: status });
}

function outcomeOf({ refused, failed, lateStatus }: RequestLog, ending: Ending): RequestOutcome {
  const status = lateStatus ?? ending.status;
  if (status < 400 && !failed) return "ok";
  if (ending.signal.aborted) return "cancelled";
  if (refused === undefined) return INVALID.includes(status) ? "invalid" : "upstream_error";
  if (refused === CAP_REACHED) return "capped";
  if (refused.startsWith("upstream_")) return "upstream_error";
  if (status >= 500) return "gateway_error";
  if (status === 429) return "rate_limited";
  return status === 401 ? "unauthorized" : "invalid";
}

export function countOutcome(log: RequestLog, ending: Ending): void {
  const count = (): void => {
    const { tenant, owner, model } = log;
    tallyRequest(tenant, { at: Date.now(), outcome: outcomeOf(log, ending), ms: ending.ms, owner, model });
  };
  if (ending.ended && ending.status < 400) waitUntil(ending.ended.finally(count));
  else count();
}
