// Reading and deleting stored responses, and the Conversations API.
import { Hono, type Context as HonoContext } from "hono";
import * as z from "zod";
import { check, invalid } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import { responses } from "../dialects/responses/index.ts";
import { asListed, listPage } from "../dialects/responses/listed.ts";
import type { Context } from "../gateway/context.ts";
import { readBytes } from "../gateway/turn/read-bytes.ts";
import { Body } from "../items/body.ts";
import { arrayOf } from "../items/item.ts";
import { expand } from "../items/summary/expand.ts";
import { accessById, notFound, type Use, withConversation, withResponses } from "../responses/calls.ts";
import type { Conversation } from "../responses/conversation.ts";
import { resolveReferences } from "../responses/read.ts";
import type { Responses } from "../responses/responses.ts";
import { mintId, threadKey } from "../threads/ids.ts";
import type { Routed } from "./context.ts";

type RouteContext = HonoContext<Routed>;

const MAX_ITEMS_ADDED = 20;

const pageSchema = z.object({
  after: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(100).default(20),
  order: z.enum(["asc", "desc"]).default("desc"),
});
const metadataSchema = z
  .record(z.string().max(64), z.string().max(512))
  .refine((pairs) => Object.keys(pairs).length <= 16, "at most 16 pairs")
  .nullish();

/** A body's metadata, and its items as a JSON array. They are checked as a request's are, or they could wedge every later one. */
async function readEntries(context: Context): Promise<{ metadata: Json; items: Uint8Array }> {
  const { caller } = context;
  if (caller.policy.retention_days === 0)
    throw invalid("This tenant stores no message text, and so has no conversations.");
  const bytes = await readBytes(context);
  const scope = { dialect: responses, salt: caller.tenant.dataKeys.salt };
  const body = bytes.length > 0 ? new Body(scope, bytes, "items") : undefined;
  const items = await resolveReferences(caller, scope, body?.items ?? []);
  if (items.length > MAX_ITEMS_ADDED) throw invalid(`items: at most ${MAX_ITEMS_ADDED} at a time`, "items");
  if (items.some(({ facts }) => facts.role === "checkpoint" || facts.special === "trigger")) {
    throw invalid("items: this type of item cannot be stored", "items");
  }
  await expand(scope, caller.tenant.dataKeys, items);
  return { metadata: check(metadataSchema, body?.get("metadata"), ["metadata"]) ?? {}, items: arrayOf(items) };
}

/** What `use` finds for the response that the path names. */
async function response<T>(c: RouteContext, use: Use<Responses, T | false | undefined>): Promise<T> {
  const id = c.req.param("id") ?? "";
  const found = await withResponses(accessById(c.var.context.caller, id), use);
  if (!found) throw notFound("Response", id);
  return found;
}

async function conversation(
  c: RouteContext,
  use: Use<Conversation, Json>,
  id = c.req.param("id") ?? "",
): Promise<Response> {
  return Response.json(await withConversation(c.var.context.caller, id, use));
}

export const stored = new Hono<Routed>()
  .get("/responses/:id", async (c) => {
    if (c.req.query("stream") === "true") throw invalid("A stored response cannot be streamed again.", "stream");
    return Response.json(await response(c, (all) => all.get(c.req.param("id"))));
  })
  .delete("/responses/:id", async (c) => {
    const id = c.req.param("id");
    return Response.json({ id, object: "response", deleted: await response(c, (all) => all.delete(id)) });
  })
  .post("/responses/:id/cancel", () => {
    throw invalid("Only background responses can be cancelled, and they are not supported.");
  })
  .get("/responses/:id/input_items", async (c) => {
    const id = c.req.param("id");
    const { after, limit, order } = check(pageSchema, c.req.query());
    const own = await response(c, (all) => all.input(id));
    const input = own.map((item, index) => asListed(item, `msg_${id.slice(-16)}${index}`));
    const items = order === "asc" ? input : input.reverse();
    const start = items.findIndex((item) => item.id === after) + 1;
    if (after !== undefined && start === 0) throw notFound("Item", after, "after");
    return Response.json(listPage(items.slice(start), limit));
  })
  .post("/conversations", async (c) => {
    const { metadata, items } = await readEntries(c.var.context);
    return conversation(c, (it) => it.create(metadata, items), mintId("conv", threadKey(c.var.context.caller)));
  })
  .get("/conversations/:id", (c) => conversation(c, (it) => it.get()))
  .post("/conversations/:id", async (c) => {
    const { metadata } = await readEntries(c.var.context);
    return conversation(c, (it) => it.update(metadata));
  })
  .delete("/conversations/:id", (c) => {
    const deleted = { id: c.req.param("id"), object: "conversation.deleted", deleted: true };
    return conversation(c, (it) => it.delete().then(() => deleted));
  })
  .post("/conversations/:id/items", async (c) => {
    const { items } = await readEntries(c.var.context);
    return conversation(c, async (it) => listPage(await it.add(items)));
  })
  .get("/conversations/:id/items", (c) => {
    const page = check(pageSchema, c.req.query());
    return conversation(c, async (it) => listPage(await it.list(page), page.limit));
  })
  .get("/conversations/:id/items/:item", (c) => conversation(c, (it) => it.item(c.req.param("item"))))
  .delete("/conversations/:id/items/:item", (c) => conversation(c, (it) => it.remove(c.req.param("item"))));
