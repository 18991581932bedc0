// A history's items as the entries of a request body, in each dialect.
import type { Call, History, Item } from "./history.ts";

/** The results that the client has replaced, with what it put in their place. */
export type Cleared = Map<Call, string>;

const textBlocks = (texts: (string | undefined)[], type = "text") =>
  texts.flatMap((text) => (text ? { type, text } : []));

export function xmlOf({ name, args }: Call) {
  const fields = Object.entries(args).map(([key, value]) => `<${key}>${value}</${key}>\n`);
  return `<${name}>\n${fields.join("")}</${name}>`;
}

function xmlEntry({ role, words, calls: [call] = [] }: Item) {
  if (role === "assistant") return { role, content: `${words}\n\n${xmlOf(call)}` };
  const split = call.result.indexOf("] Result:\n") + "] Result:".length;
  return {
    role: "user",
    content: textBlocks([call.result.slice(0, split), call.result.slice(split + 1), call.addition]),
  };
}

export function entryOf(item: Item, { dialect, client }: History, cleared: Cleared): any {
  const { role, words, notice, calls = [] } = item;
  const [call] = calls;
  const resultOf = (one: Call) => cleared.get(one) ?? one.result;
  if (client.writesXml && call) return xmlEntry(item);
  if (dialect === "chat") {
    if (role === "tool") return { role, tool_call_id: call.id, content: resultOf(call) };
    const made = calls.map(({ id, name, args }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const content = words && notice ? textBlocks([words, notice]) : (words ?? notice ?? null);
    return { role, content, ...(call && { tool_calls: made }) };
  }
  if (dialect === "messages") {
    const result = (one: Call) => ({
      type: "tool_result",
      tool_use_id: one.id,
      content: resultOf(one),
      // Claude Code says of each command whether it failed, and of other tools only that they did.
      ...((one.isError || one.name === "Bash") && !cleared.has(one) && { is_error: !!one.isError }),
    });
    if (role === "tool") return { role: "user", content: calls.map(result) };
    const uses = calls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: args }));
    return { role, content: [...textBlocks([words, notice]), ...uses] };
  }
  if (!call) {
    const content = textBlocks([words, notice], role === "assistant" ? "output_text" : "input_text");
    return { type: "message", role: role === "system" ? "developer" : role, content };
  }
  const isCustom = typeof call.args === "string";
  const type = isCustom ? "custom_tool_call" : "function_call";
  if (role === "tool") return { type: `${type}_output`, call_id: call.id, output: resultOf(call) };
  return {
    type,
    call_id: call.id,
    name: call.name,
    ...(isCustom ? { input: call.args } : { arguments: JSON.stringify(call.args) }),
  };
}

export function bodyOf({ dialect, client }: History, entries: any[]) {
  const tools = Object.entries(client.tools).map(([name, names]) => {
    const parameters = { type: "object", properties: Object.fromEntries(names.split(" ").map((key) => [key, {}])) };
    if (dialect === "messages") return { name, input_schema: parameters };
    if (dialect === "chat") return { type: "function", function: { name, parameters } };
    return names ? { type: "function", name, parameters } : { type: "custom", name };
  });
  const common = { model: "main", ...(tools.length > 0 && { tools }) };
  if (dialect === "messages") return { ...common, max_tokens: 1_024, system: client.prompt, messages: entries };
  if (dialect === "chat") return { ...common, messages: [{ role: "system", content: client.prompt }, ...entries] };
  const prompt = { type: "message", role: "developer", content: textBlocks([client.prompt], "input_text") };
  return { ...common, store: false, input: [prompt, ...entries] };
}
