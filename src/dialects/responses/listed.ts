import type { Json } from "../../base/json.ts";

/** An item as the API lists it: with a type, with content in parts, and with `id` unless it has its own. */
export function asListed(item: Json, id: string): Json {
  const part = item.role === "assistant" ? { type: "output_text", annotations: [] } : { type: "input_text" };
  const content = typeof item.content === "string" && item.role ? { content: [{ ...part, text: item.content }] } : {};
  return { ...item, id: item.id ?? id, type: item.type ?? "message", ...content };
}

/** A page of a list, from items of which any beyond `limit` only show that there are more. */
export function listPage(items: Json[], limit = items.length): Json {
  const data = items.slice(0, limit);
  return {
    object: "list",
    data,
    first_id: data[0]?.id ?? null,
    last_id: data.at(-1)?.id ?? null,
    has_more: items.length > limit,
  };
}
