// Finds the summary items in a log's records, and puts ordinary messages in their places.
import { asObject, asObjects, asString, type Json } from "../../base/json.ts";
import { isPlaintext } from "../../compaction/checkpoint/plaintext.ts";
import { blocksOf, TEXT_TYPES } from "../../dialects/content.ts";
import { NOTICE } from "../../dialects/notice.ts";
import { unpackCompaction } from "../../dialects/openai.ts";
import { responses } from "../../dialects/responses/index.ts";
import { unpackText } from "../../items/summary/in-text.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { TOKEN_PREFIX } from "../../sealing/item-token.ts";
import { type Retold, retell } from "./retell.ts";

export type Open = (token: string) => Promise<Reply<"unseal">>;
type Retell = (token: string) => Promise<Retold>;

const BEFORE_TOKEN = new RegExp(`${NOTICE}(?=${TOKEN_PREFIX})`);

/** A client's summary message, or the reply that it was made from. Any other text that holds an item only quotes it. */
function tokenIn(text: string): string | undefined {
  const notice = BEFORE_TOKEN.exec(text);
  if (notice?.index === 0) return text.slice(notice[0].length).trim();
  return unpackText({ role: "user", content: text })?.token;
}

async function rewriteText(text: string, tell: Retell): Promise<Retold> {
  const token = tokenIn(text);
  if (token === undefined) return { text, media: [] };
  const retold = await tell(token);
  return { ...retold, text: text.replace(BEFORE_TOKEN, "").replace(token, () => retold.text) };
}

async function rewriteItem(item: Json, tell: Retell): Promise<Json> {
  const token = unpackCompaction(item)?.token;
  if (token !== undefined) {
    // A plaintext item that was edited down to bare words is those words.
    const { text, media } =
      token.startsWith(TOKEN_PREFIX) || isPlaintext(token) ? await tell(token) : { text: token, media: [] };
    const message = responses.userMessage(text);
    return { ...message, content: [...asObjects(message.content), ...media] };
  }
  if (item.role !== "user" && item.role !== "assistant") return item;
  const blocks = typeof item.content === "string" ? blocksOf(item.content) : asObjects(item.content);
  const at = blocks.findIndex((block) => TEXT_TYPES.has(block.type) && tokenIn(asString(block.text)) !== undefined);
  if (at < 0) return item;
  const { text, media } = await rewriteText(asString(blocks[at]?.text), tell);
  if (typeof item.content === "string" && media.length === 0) return { ...item, content: text };
  return { ...item, content: blocks.toSpliced(at, 1, { ...blocks[at], text }, ...(item.role === "user" ? media : [])) };
}

/** Codex's record of a compaction: the history that it goes on with, and the summary once more. */
async function rewriteCompacted(payload: Json, open: Open): Promise<Json> {
  const history = asObjects(payload.replacement_history);
  const tell: Retell = async (token) => retell(await open(token), history);
  const rewritten: Json = { ...payload, message: (await rewriteText(asString(payload.message), tell)).text };
  if (history.length > 0)
    rewritten.replacement_history = await Promise.all(history.map((item) => rewriteItem(item, tell)));
  return rewritten;
}

export async function rewriteRecord(record: Json, open: Open): Promise<Json> {
  const payload = asObject(record.payload);
  if (record.type === "compacted") return { ...record, payload: await rewriteCompacted(payload, open) };
  if (record.type === "response_item") {
    // It came with a reply, so the head and tail are in the log around it.
    const tell: Retell = async (token) => ({ text: (await open(token)).text, media: [] });
    return { ...record, payload: await rewriteItem(payload, tell) };
  }
  if (!asObject(record.message).role) return record;
  const tell: Retell = async (token) => retell(await open(token));
  return { ...record, message: await rewriteItem(asObject(record.message), tell) };
}
