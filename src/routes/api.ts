// The routes that take a tenant key.
import { Hono } from "hono";
import { Refusal } from "../base/errors.ts";
import { DIALECTS } from "../dialects/index.ts";
import { handleCompact } from "../gateway/answer.ts";
import { handleCount } from "../gateway/count.ts";
import { handleEmbeddings, handleModels } from "../gateway/pass.ts";
import { handleTurn } from "../gateway/turn.ts";
import { admit, authenticate } from "../tenants/access.ts";
import type { Routed } from "./context.ts";
import { stored } from "./stored.ts";

/** A client may send a provider's credential beside the gateway's key. */
function keyOf(headers: Headers): string | undefined {
  const bearer = headers.get("authorization")?.replace(/^bearer\s+/i, "");
  const offered = [bearer, headers.get("x-api-key")].filter(Boolean);
  return headers.get("x-foldgate-key") ?? offered.find((key) => key?.startsWith("fg_")) ?? offered[0] ?? undefined;
}

export const api = new Hono<Routed>();

api.use(async (c, next) => {
  // Codex falls back to HTTP at once on this status, and only after seven attempts on any other.
  if (c.req.header("upgrade")?.toLowerCase() === "websocket") {
    throw new Refusal(426, "websocket_unsupported", "WebSocket mode is not supported. Use HTTP.");
  }
  const caller = await authenticate(keyOf(c.req.raw.headers));
  Object.assign(c.var.trace, { tenant: caller.tenant.name, owner: caller.owner });
  await admit(caller);
  c.set("caller", caller);
  await next();
});

for (const dialect of Object.values(DIALECTS)) {
  api.post(dialect.path, (c) => handleTurn(dialect, c.req.raw, c.var.caller, c.var.trace));
}
api.post("/responses/compact", (c) => handleCompact(c.req.raw, c.var.caller));
api.post("/responses/input_tokens", (c) => handleCount(DIALECTS.responses, c.req.raw, c.var.caller));
api.post("/messages/count_tokens", (c) => handleCount(DIALECTS.messages, c.req.raw, c.var.caller));
api.get("/models", (c) => handleModels(c.req.raw, c.var.caller));
api.post("/embeddings", (c) => handleEmbeddings(c.req.raw, c.var.caller));
api.post("/recall", async (c) => (await import("./recall.ts")).handleRecall(c.req.raw, c.var.caller));
api.all("/mcp", async (c) => (await import("./mcp.ts")).serveMcp(c.var.caller, c.req.raw));
api.route("/", stored);
