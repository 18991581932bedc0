import { Buffer } from "node:buffer";
import { isRefusal, Refusal } from "../base/errors.ts";
import { explainBlock } from "./blocked.ts";
import { ACCOUNT, requestHeaders, type UpstreamCall } from "./headers.ts";
import { traitsOf } from "./index.ts";
import type { Upstream } from "./upstream.ts";

/** `openai-model` makes Codex warn of a flagged account whenever it names another model than the one asked for. */
const NOT_RELAYED =
  /^(?:connection|keep-alive|transfer-encoding|alt-svc|set-cookie|content-(?:length|encoding)|openai-model|(?:cf|x-foldgate|access-control)-.*)$/;

/** A server may repeat a request's headers in its response. */
function withoutEchoes({ headers = {} }: Upstream, response: Response): Response {
  const echoed = Object.keys(headers).filter((name) => response.headers.get(name) === headers[name]);
  if (echoed.length === 0) return response;
  const copy = new Response(response.body, response);
  for (const name of echoed) copy.headers.delete(name);
  return copy;
}

export async function callUpstream(upstream: Upstream, call: UpstreamCall): Promise<Response> {
  const { body } = call;
  // The runtime ignores a request's own signal on the calls that it makes, but not one that follows it.
  const signal = call.signal && AbortSignal.any([call.signal]);
  const init = { method: body ? "POST" : "GET", headers: requestHeaders(upstream, call), body, signal };
  const response = await fetch(traitsOf(upstream).url(upstream.url, call.path), { ...init, redirect: "manual" }).catch(
    () => {
      throw new Refusal(502, "upstream_unreachable", `Upstream "${upstream.name}" could not be reached.`);
    },
  );
  if (response.status < 300 || response.status >= 400) return explainBlock(upstream, withoutEchoes(upstream, response));
  await response.body?.cancel();
  const message = `Upstream "${upstream.name}" answered with a redirect, which is not followed. Check its URL.`;
  throw new Refusal(502, "upstream_redirect", message);
}

/** Whether a call has thrown for the upstream's sake, and not for the request's. */
export function isUnanswered(error: unknown): error is Refusal {
  return isRefusal(error) && ["upstream_unreachable", "upstream_redirect"].includes(error.code);
}

export function brokenOff(): Refusal {
  return new Refusal(502, "upstream_unreachable", "The upstream broke off its reply.");
}

export async function readWhole(response: Response): Promise<Buffer> {
  const bytes = await response.arrayBuffer().catch(() => {
    throw brokenOff();
  });
  return Buffer.from(bytes);
}

/** The upstream's response headers that the client gets. */
export function relayedHeaders(response: Response): Headers {
  return new Headers([...response.headers].filter(([name]) => !NOT_RELAYED.test(name) && !ACCOUNT.has(name)));
}

export function relayed(response: Response): Response {
  return new Response(response.body, { status: response.status, headers: relayedHeaders(response) });
}
