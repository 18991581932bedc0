import { asObject, asObjects, asString, isObject, type Json } from "../../base/json.ts";
import { CLIENTS } from "../../clients/index.ts";
import type { Recording } from "./recording.ts";

const RESPONSES_TYPE = /^(?:reasoning|compaction|additional_tools|\w+_call(?:_output)?|(?:in|out)put_\w+)$/;
const MESSAGES_BLOCK = /^(?:tool_use|tool_result|thinking|redacted_thinking|image|document|server_tool_use)$/;

export function isItem(value: Json): boolean {
  return typeof value.role === "string" || RESPONSES_TYPE.test(asString(value.type));
}

/** Messages that hold only text read the same in every dialect. */
function dialectOf(items: Json[], body: Json): Recording["dialect"] {
  if (items.some((item) => item.role === "tool" || item.tool_calls)) return "chat";
  const types = items.flatMap((item) => [item, ...asObjects(item.content)]).map(({ type }) => asString(type));
  if (body.system !== undefined || types.some((type) => MESSAGES_BLOCK.test(type))) return "messages";
  return types.some((type) => RESPONSES_TYPE.test(type) && type !== "input_audio") ? "responses" : "chat";
}

export function readItems(items: Json[]): Recording {
  const history = { whole: items, current: items, usage: new Map(), compactions: 0 };
  return { format: "messages", dialect: dialectOf(items, {}), request: {}, ...history, notes: [] };
}

/** A proxy also records what `Headers` would refuse, such as `:authority`. */
function clientOf(recorded: Json): string | undefined {
  const pairs = Object.entries(recorded).map(([name, value]): [string, string] => [name, String(value)]);
  const headers = new Headers(pairs.filter(([name, value]) => /^[\w-]+$/.test(name) && /^[ -~]*$/.test(value)));
  return CLIENTS.find((client) => client.recognises?.(headers))?.name;
}

/** A request body, bare or under `body` as proxies and batch files keep it, with any `headers` beside that. */
export function readRequest(value: Json): Recording | undefined {
  const { messages, input, ...request } = isObject(value.body) ? value.body : value;
  const items = typeof input === "string" ? [{ role: "user", content: input }] : asObjects(messages ?? input);
  if (!items.some(isItem)) return undefined;
  const dialect = messages === undefined ? "responses" : dialectOf(items, request);
  return { ...readItems(items), format: "request", client: clientOf(asObject(value.headers)), dialect, request };
}
