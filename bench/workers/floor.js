// The least that a gateway with an object for each thread can do: hold the body, make one call, forward.
import { DurableObject } from "cloudflare:workers";

export class Thread extends DurableObject {
  plan(bytes) {
    return bytes;
  }
}

export default {
  async fetch(request, env) {
    if (request.method !== "POST") return new Response("ok");
    const body = await request.arrayBuffer();
    await env.THREADS.getByName(request.headers.get("x-session-id")).plan(body.byteLength);
    const headers = { "content-type": "application/json" };
    return fetch(env.UPSTREAM + new URL(request.url).pathname, { method: "POST", headers, body });
  },
};

export class Tenant extends DurableObject {}
