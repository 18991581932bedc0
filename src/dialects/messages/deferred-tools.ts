// A deferred tool is offered to the model only while a reference to it stands in the history.
import { asObject, asObjects, asString, type Json } from "../../base/json.ts";

/** The tools that a message's results refer to: those of a client's own search, and of the provider's. */
export function referencedTools(blocks: Json[]): string[] {
  return blocks
    .flatMap(({ content }) => [...asObjects(content), ...asObjects(asObject(content).tool_references)])
    .filter((block) => block.type === "tool_reference")
    .map((block) => asString(block.tool_name).slice(0, 200));
}

/**
 * A tool whose reference was folded is no longer deferred. Keeping the reference would not do: the provider refuses one
 * to a tool that the client has since taken away.
 */
export function loadTools(names: string[], field: (name: string) => unknown): Json {
  const tools = names.length > 0 ? asObjects(field("tools")) : [];
  const loaded = tools.map((tool) => {
    return tool.defer_loading && names.includes(asString(tool.name)) ? { ...tool, defer_loading: undefined } : tool;
  });
  return loaded.some((tool, at) => tool !== tools[at]) ? { tools: loaded } : {};
}
