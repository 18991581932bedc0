import { type Context, Hono } from "hono";
import { getPath } from "hono/utils/url";
import { restartStoppedObjects } from "../base/clock.ts";
import { isRefusal, Refusal } from "../base/errors.ts";
import { fault, log } from "../base/log.ts";
import { DIALECTS } from "../dialects/index.ts";
import type { RequestLog } from "../gateway/context.ts";
import { countOutcome } from "../gateway/outcome.ts";
import { requireSecrets } from "../tenants/access.ts";
import { CAP_REACHED } from "../tenants/usage/caps.ts";
import { api } from "./api.ts";
import type { Routed } from "./context.ts";
import { drain } from "./drain.ts";
import { sockets } from "./socket/index.ts";

/** The routes that call a model. */
const MODEL_PATHS = [...Object.values(DIALECTS).map(({ path }) => path), "/responses/compact", "/embeddings"];

/** People write a base URL with `/v1`, without it, and with a slash at its end, and clients add their own. */
function routePath(request: Request): string {
  const steps = getPath(request).split("/").filter(Boolean);
  while (steps[0] === "v1") steps.shift();
  return `/${steps.join("/")}`;
}

function refuse(c: Context<Routed>, refusal: Refusal): Response {
  const isAnthropic = c.req.path.startsWith("/messages") || c.req.header("anthropic-version");
  const headers = new Headers();
  if (refusal.retryAfter !== undefined) headers.set("retry-after", String(refusal.retryAfter));
  // The providers' SDKs would try again, or sleep until the cap resets.
  if (refusal.code === CAP_REACHED) headers.set("x-should-retry", "false");
  c.var.log.refused = refusal.code;
  return Response.json(DIALECTS[isAnthropic ? "messages" : "chat"].error(refusal), { status: refusal.status, headers });
}

export const app = new Hono<Routed>({ getPath: routePath });

app.use(async (c, next) => {
  const began = Date.now();
  const id = `req_${crypto.randomUUID().replaceAll("-", "")}`;
  const fields: RequestLog = {};
  c.set("log", fields);
  await restartStoppedObjects(began);
  await next();
  if (c.res.status >= 400) await drain(c.req.raw);
  const ms = Date.now() - began;
  const { upstreamMs = 0, waitedMs = 0, retry } = fields;
  const { headers, status } = c.res;
  headers.set("x-foldgate-request-id", id);
  if (!headers.has("x-request-id")) headers.set("x-request-id", id);
  if (retry) headers.set("x-foldgate-retry", retry);
  headers.set(
    "server-timing",
    `gateway;dur=${ms - upstreamMs - waitedMs}, wait;dur=${waitedMs}, upstream;dur=${upstreamMs}`,
  );
  // Further on, a path holds whatever the caller put there.
  const route =
    status === 404
      ? undefined
      : /^\/[a-z]+(?:\/(?:completions|compact|input_tokens|count_tokens))?/.exec(c.req.path)?.[0];
  if (c.req.method === "POST" && MODEL_PATHS.includes(c.req.path) && !c.env.socketTurn?.warmUp) {
    countOutcome(fields, { status, ms, signal: c.req.raw.signal, ended: c.var.context?.memory.released });
  }
  log("request", { id, method: c.req.method, route, status, ms, ...fields });
});

app.use(async (_, next) => {
  requireSecrets();
  await next();
});

app.get("/healthz", (c) => c.json({ ok: true }));
app.get("/metrics", async (c) => (await import("./metrics.ts")).serveMetrics(c.req.raw));
app.get("/", () => new Response(null, { status: 302, headers: { location: "/console" } }));
app.get("/console/*", async (c) => (await import("./console.ts")).serveConsole(c.req.raw));
app.all("/admin/*", async (c) => (await import("./admin/index.ts")).admin.fetch(c.req.raw, c.env, c.executionCtx));
app.route("/", api);
app.get("/responses", sockets(app));

app.notFound((c) =>
  refuse(c, new Refusal(404, "unknown_route", `Foldgate has no route ${c.req.method} ${c.req.path.slice(0, 200)}.`)),
);

app.onError((error, c) => {
  if (isRefusal(error)) return refuse(c, error);
  log("fault", { during: "request", fault: fault(error) });
  return refuse(c, new Refusal(500, "internal_error", "Foldgate failed on this request. Its log has the cause."));
});
