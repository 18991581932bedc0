// Several user messages as one. This is done on every request, to messages that may hold images, so none is decoded.
import { Buffer } from "node:buffer";
import { asObjects, type Json } from "../base/json.ts";
import { eachMember, OPEN_ARRAY, parseSlice, readName, skipSpace, skipValue } from "../base/json-bytes.ts";
import { bytesOf, type Item, type Scope } from "./item.ts";

interface Message {
  fields: Json;
  /** A JSON string or array, unless it is empty. */
  content: Buffer[];
}

function readMessage(item: Item): Message {
  const bytes = bytesOf(item);
  const members = new Map<string, Buffer>();
  eachMember(bytes, 0, (at) => {
    const { name, value } = readName(bytes, at);
    const end = skipValue(bytes, value);
    members.set(name, bytes.subarray(value, end));
    return end;
  });
  const content = members.get("content") ?? Buffer.from("null");
  members.delete("content");
  const isEmpty =
    content.toString("latin1", 0, 4) === "null" || content.length - (isList(content) ? skipSpace(content, 1) : 1) === 1;
  const fields = [...members].map(([name, value]) => [name, parseSlice(value, 0, value.length)]);
  return { fields: Object.fromEntries(fields), content: isEmpty ? [] : [content] };
}

export function isUserMessage(item: Item): boolean {
  return readMessage(item).fields.role === "user";
}

function isList(content: Buffer): boolean {
  return content[0] === OPEN_ARRAY;
}

/** Strings stay a string, since some providers take nothing else. */
function joinContents({ dialect }: Scope, contents: Buffer[]): Buffer[] {
  const type = asObjects(dialect.userMessage("").content)[0]?.type ?? "text";
  const asList = contents.some(isList);
  const pieces = contents.flatMap((content) => {
    const gap = Buffer.from(asList ? "," : "\\n\\n");
    if (!asList || isList(content)) return [gap, content.subarray(1, -1)];
    return [gap, Buffer.from(`{"type":"${type}","text":`), content, Buffer.from("}")];
  });
  return [Buffer.from(asList ? "[" : '"'), ...pieces.slice(1), Buffer.from(asList ? "]" : '"')];
}

/** The items as one, or as they are unless each is a user message on the wire. The result has the first one's facts. */
export function joinMessages(scope: Scope, items: Item[]): Item[] {
  const messages = items.length > 1 ? items.map(readMessage) : [];
  if (messages.length === 0 || messages.some(({ fields }) => fields.role !== "user")) return items;
  // A message has one name, so where several people speak, each one's goes before their words.
  const isShared = new Set(messages.flatMap(({ fields }) => fields.name ?? [])).size > 1;
  const contents = messages.flatMap(({ fields, content }) =>
    isShared && fields.name ? [Buffer.from(JSON.stringify(`${fields.name}:`)), ...content] : content,
  );
  const all = Object.fromEntries(messages.flatMap(({ fields }) => Object.entries(fields)));
  const fields = JSON.stringify({ ...all, id: undefined, ...(isShared && { name: undefined }) });
  const opening = Buffer.from(`${fields.slice(0, -1)},"content":`);
  const source = Buffer.concat([opening, ...joinContents(scope, contents), Buffer.from("}")]);
  return [{ source, start: 0, facts: { ...(items[0] as Item).facts, bytes: source.length } }];
}
