// The routes that take a tenant key.
import { waitUntil } from "cloudflare:workers";
import { Hono } from "hono";
import { Refusal } from "../base/errors.ts";
import { DIALECTS } from "../dialects/index.ts";
import { compactedResponse, emptyResponse } from "../dialects/responses/answer.ts";
import { handleCount } from "../gateway/endpoints/count.ts";
import { handleEmbeddings } from "../gateway/endpoints/embeddings.ts";
import { handleModels } from "../gateway/endpoints/pass.ts";
import { handleSideRoute, SIDE_ROUTES } from "../gateway/endpoints/side-routes.ts";
import { Reservation } from "../gateway/memory.ts";
import { handleCompact } from "../gateway/turn/answer.ts";
import { HeadStart } from "../gateway/turn/head-start.ts";
import { handleWarmUp } from "../gateway/turn/keep.ts";
import { handleTurn } from "../gateway/turn/turn.ts";
import { loadCatalogue } from "../providers/catalogue.ts";
import { admit } from "../tenants/access.ts";
import { callerFor, likelyCallerFor } from "./caller.ts";
import type { Routed } from "./context.ts";
import { runs } from "./runs.ts";
import { stored } from "./stored.ts";

export const api = new Hono<Routed>();

let isCold = true;

/** An isolate's first request waits for its tenant with nothing to do, and will then need the catalogue. */
function preload(): void {
  // After the call to the tenant has gone out.
  if (isCold) waitUntil(scheduler.wait(1).then(loadCatalogue));
  isCold = false;
}

async function beginTurn(http: Request, path: string, memory: Reservation): Promise<HeadStart | undefined> {
  const dialect = Object.values(DIALECTS).find((each) => each.path === path);
  if (!dialect || http.method !== "POST") return undefined;
  const guess = await likelyCallerFor(http.headers).catch(() => undefined);
  if (!guess) return undefined;
  const { ticket: _, ...caller } = guess;
  return HeadStart.begin({ http, caller, memory }, dialect);
}

api.use(async (c, next) => {
  const opensSocket = c.req.header("upgrade")?.toLowerCase() === "websocket";
  if (opensSocket && c.req.path !== DIALECTS.responses.path) {
    throw new Refusal(426, "websocket_unsupported", "Only /v1/responses takes a WebSocket. Use HTTP.");
  }
  const socket = c.env.socketTurn;
  if (socket) c.var.log.transport = "websocket";
  preload();
  const memory = new Reservation(c.req.raw.signal);
  // An open socket keeps the tenant's cache fresh.
  const headStart = socket ? undefined : await beginTurn(c.req.raw, c.req.path, memory);
  c.set("headStart", headStart);
  try {
    const { ticket, ...caller } = await callerFor(c.req.raw.headers);
    c.set("ticket", ticket);
    Object.assign(c.var.log, { tenant: caller.tenant.name, owner: caller.owner });
    c.set("opensSocket", opensSocket && c.req.method === "GET");
    // A socket's turns are admitted one by one.
    if (!c.var.opensSocket) await admit(caller);
    c.set("context", { http: c.req.raw, caller, log: c.var.log, memory, socket });
    await next();
  } finally {
    await headStart?.end(memory);
    memory.release();
  }
});
api.route("/", runs);

api.post("/responses", (c, next) =>
  c.var.context.socket?.warmUp ? handleWarmUp(c.var.context, DIALECTS.responses, emptyResponse) : next(),
);
for (const dialect of Object.values(DIALECTS)) {
  const { path, counting } = dialect;
  api.post(path, ({ var: { context, headStart } }) =>
    handleTurn(context, dialect, headStart && (() => headStart.take(context))),
  );
  if (counting) api.post(path + counting.path, (c) => handleCount(c.var.context, dialect, counting));
}
api.post("/responses/compact", (c) => handleCompact(c.var.context, DIALECTS.responses, compactedResponse));
api.get("/models", (c) => handleModels(c.var.context));
api.post("/embeddings", (c) => handleEmbeddings(c.var.context, DIALECTS.chat));
for (const path of SIDE_ROUTES) api.post(path, (c) => handleSideRoute(c.var.context, path));
api.get("/threads", async (c) => c.json(await (await import("./own.ts")).listOwnThreads(c.var.context)));
api.get("/threads/:id", async (c) =>
  c.json(await (await import("./own.ts")).getOwnThread(c.var.context, c.req.param("id"))),
);
api.get("/usage", async (c) => c.json(await (await import("./own.ts")).getOwnUsage(c.var.context)));
api.post("/recall", async (c) => (await import("./recall.ts")).handleRecall(c.var.context));
api.all("/mcp", async (c) => (await import("./mcp.ts")).serveMcp(c.var.context.caller, c.req.raw));
api.route("/", stored);
