// The headers of a call: which of the client's go upstream, and the upstream's own.
import { Refusal } from "../base/errors.ts";
import { PROVIDERS, traitsOf } from "./index.ts";
import type { Upstream } from "./upstream.ts";

/** Of the connection, of the gateway, or about a body that has been decoded. Neither a client nor an operator sets them. */
const RESERVED =
  /^(?:host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|cdn-loop|accept-encoding|content-(?:length|encoding)|(?:mf|x-foldgate)-.*)$/;
/** About the client's way to the gateway. */
const NOT_FORWARDED = /^(?:cookie|forwarded|true-client-ip|x-real-ip|(?:proxy|cf|x-forwarded)-.*)$/;
/** Lists of features that a request's body may rely on. */
const ADDED_TO = /-beta$/;
const CREDENTIALS = ["authorization", "x-api-key", "api-key", ...PROVIDERS.flatMap(({ keyHeader }) => keyHeader ?? [])];
/** These choose an account, so they go only with the caller's own credential. */
export const ACCOUNT = new Set([...CREDENTIALS, ...PROVIDERS.flatMap(({ accountHeaders }) => accountHeaders ?? [])]);
const FOLDGATE_KEY = /\bfg_[a-z0-9-]+_[\w-]{16}/;

export interface UpstreamCall {
  /** Under the base URL, with any query. */
  path: string;
  body?: Uint8Array | string;
  /** The client's headers. Absent on the gateway's own calls, which never use a caller's credential. */
  headers?: Headers;
  signal?: AbortSignal;
}

/** Why an upstream may not have this extra header, if so. It never quotes the value. */
export function headerFault(name: string, value: string): string | undefined {
  if (!/^[\w!#$%&'*+.^`|~-]{1,100}$/.test(name)) return "is not a header's name";
  if (RESERVED.test(name) || name === "content-type") return "is set by the gateway";
  if (!/^[ -~]+$/.test(value)) return "must be printable ASCII, and not empty";
  return FOLDGATE_KEY.test(value) ? "must not hold a Foldgate key" : undefined;
}

export function requestHeaders(upstream: Upstream, call: UpstreamCall): Record<string, string> {
  const passes = upstream.pass_credential && call.headers;
  const traits = traitsOf(upstream);
  const headers: Record<string, string> = { ...traits.headers };
  for (const [name, value] of call.headers ?? []) {
    const stays = RESERVED.test(name) || NOT_FORWARDED.test(name) || (ACCOUNT.has(name) && !passes);
    if (!stays && !FOLDGATE_KEY.test(value)) headers[name] = value;
  }
  if (call.body) headers["content-type"] = "application/json";
  if (call.path.startsWith("/messages")) headers["anthropic-version"] ??= "2023-06-01";
  if (passes && !CREDENTIALS.some((name) => headers[name])) {
    const message = `Upstream "${upstream.name}" takes your own provider key: send it as usual, and the Foldgate key in x-foldgate-key.`;
    throw new Refusal(401, "missing_provider_credential", message);
  }
  if (!passes && upstream.key && (call.headers || !upstream.isCallersKey)) {
    Object.assign(headers, traits.keyHeaders(upstream.key, call.path, "anthropic-version" in headers));
  }
  for (const [name, value] of Object.entries(upstream.headers ?? {})) {
    // The tenant's account goes with the tenant's key.
    if (passes && ACCOUNT.has(name)) continue;
    headers[name] = ADDED_TO.test(name) && headers[name] ? `${headers[name]},${value}` : value;
  }
  return headers;
}

/** The caller's own provider credentials in a request. */
export function credentialsIn(headers: Headers): string[] {
  const values = CREDENTIALS.flatMap((name) => headers.get(name)?.replace(/^bearer\s+/i, "") || []);
  return values.filter((value) => !FOLDGATE_KEY.test(value));
}
