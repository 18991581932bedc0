// Takes a folded request apart: the pieces of its record, the block in its carrier's result, and the items around those.
import { isDeepStrictEqual } from "node:util";
import { type Item, withoutBlocks } from "./history.ts";

const RECORD = /<foldgate_(checkpoint|record)\b.*?<\/foldgate_\1>/gs;
export const BLOCK = /\n\n<foldgate_output checkpoint=.*<\/foldgate_output>$/s;

/** A swap takes out thinking, which was signed over the unfolded history. */
const bare = (json: any) => withoutBlocks(asBlocks(json), "thinking");
/** A message that was joined with the checkpoint no longer shows whether its text was a string. */
const asBlocks = (json: any) =>
  json.role === "user" && typeof json.content === "string"
    ? { ...json, content: [{ type: "text", text: json.content }] }
    : json;
const spellings = new WeakMap<object, string>();
function spell(json: any) {
  if (!spellings.has(json)) spellings.set(json, JSON.stringify(bare(json)));
  return spellings.get(json);
}
export const same = (a: any, b: any) => !!a && !!b && (spell(a) === spell(b) || isDeepStrictEqual(bare(a), bare(b)));

export const textOf = ({ content }: any): string =>
  typeof content === "string" ? content : (content?.[0]?.text ?? "");
export const isCheckpoint = (json: any) => textOf(json).startsWith("<foldgate_checkpoint");
export const isRecord = (json: any) => isCheckpoint(json) || textOf(json).startsWith("<foldgate_record>");

/** The tool results that an item is or holds. */
export function resultsIn(json: any): { id: string; text: string }[] {
  if (json.tool_call_id) return [{ id: json.tool_call_id, text: json.content }];
  if ("output" in json) return [{ id: json.call_id, text: json.output }];
  const blocks = Array.isArray(json.content) ? json.content : [];
  return blocks.flatMap(({ tool_use_id: id, content: text }: any) => (id ? { id, text } : []));
}

export const requestIn = ({ json }: Item) => withoutBlocks(json, "tool_result");

/** In Messages, the instruction that ends the head may stand later, before the first reply. This puts it back. */
export function withHeadWhole(truth: Item[], items: any[]) {
  const [request, entry] = truth;
  if (request?.kind !== "user" || entry?.kind !== "system") return items;
  const at = items.findIndex((json) => json.role === "assistant" || same(json, entry.json));
  return items[at]?.role === "system" ? items.toSpliced(at, 1).toSpliced(1, 0, items[at]) : items;
}

/** The texts that were joined as a string, given those that there are. */
function textsIn(joined: string, known: string[]): string[] {
  const first = known
    .filter((text) => `${joined}\n\n`.startsWith(`${text}\n\n`))
    .sort((a, b) => b.length - a.length)[0];
  if (!first) return joined ? [joined] : [];
  return [first, ...textsIn(joined.slice(first.length + 2), known)];
}

/** The messages that one user message was joined from. */
function messagesIn(json: any, requests: any[], opensHistory: boolean) {
  const { content } = json;
  const results = resultsIn(json).length > 0 ? [withoutBlocks(json, "text")] : [];
  const texts: string[] =
    typeof content === "string"
      ? textsIn(content, [...requests.map(textOf), ...(content.match(RECORD) ?? [])])
      : content.flatMap(({ text }: any) => text ?? []);
  const messages = texts.map((text, index) => {
    const found = requests[opensHistory && index === 0 ? "find" : "findLast"]((each) => textOf(each) === text);
    return found ?? { role: "user", content: text };
  });
  return [...results, ...messages];
}

/** A fold joins the user messages that it puts side by side. This parts them, and puts back what stood between. */
export function parted(truth: Item[], items: any[]) {
  const from = items.findIndex(
    ({ role, content }) => role === "user" && /<foldgate_checkpoint/.test(JSON.stringify(content)),
  );
  if (from < 0) return items;
  const requests = truth.filter(({ kind }) => kind === "user").map(requestIn);
  const head = truth.findIndex(({ kind }) => kind === "reply");
  const later = head < 0 ? [] : truth.slice(head).filter(({ kind }) => kind === "system");
  const apart = items.slice(0, from);
  for (const [index, json] of items.entries()) {
    if (index < from) continue;
    const isJoined = json.role === "user" && !truth.some((item) => item.json.role === "user" && same(item.json, json));
    const messages = isJoined ? messagesIn(json, requests, index === from) : [json];
    const stays = apart.findLastIndex((each) => !later.some((item) => same(item.json, each))) + 1;
    const moved = messages.length > 1 ? apart.splice(stays) : [];
    apart.push(...messages.slice(0, -1), ...moved, ...messages.slice(-1));
  }
  return apart;
}
