// The harness for tests inside workerd. The Worker and its objects share the tests' isolate, and so their `fetch`.
import { exports } from "cloudflare:workers";
import { adminOf, createTenant, type Send } from "./harness.ts";
import { createUpstream, type UpstreamOptions } from "./upstream/index.ts";

export * from "./harness.ts";

type Handler = (request: Request) => Response | Promise<Response>;
const hosts = new Map<string, Handler>();

globalThis.fetch = async (input, init) => {
  const request = new Request(input, init);
  const { host } = new URL(request.url);
  const handler = hosts.get(host);
  if (!handler) throw new TypeError(`No test serves ${host}`);
  const response = await handler(request);
  // The runtime can pipe a network body or a scripted one, but not one that was made from a string.
  const streams = response.body && response.headers.get("content-type")?.includes("event-stream");
  return streams ? new Response(response.body.pipeThrough(new TransformStream()), response) : response;
};

/** Answers the gateway's calls to a host, by default a new one, and returns its origin. No other host is reachable. */
export function serve(handler: Handler, host = `${crypto.randomUUID()}.example.com`) {
  hosts.set(host, handler);
  return `https://${host}`;
}

export const send: Send = (path, init) => (exports as any).default.fetch(`https://gateway.example.com${path}`, init);
export const admin = adminOf(send);

/** A fresh tenant with a key and a mock upstream of its own. */
export function setUp(policy: object = {}, options: UpstreamOptions = {}) {
  const upstream = createUpstream(options);
  return createTenant(send, upstream, `${serve(upstream.fetch)}/v1`, policy);
}
