// A tool's output within an item, which is a message of its own, an output item or a block.
import { asObjects, isObject, type Json } from "../base/json.ts";
import { blocksOf, withoutCacheMarkers } from "./content.ts";

function fieldOf(holder: Json): string {
  return "output" in holder ? "output" : "content";
}

function holderOf(item: Json, id: string): Json {
  return asObjects(item.content).find((block) => block.tool_use_id === id) ?? item;
}

/** The output that answers the call `id`, as it was sent: text, or blocks. */
export function outputOf(item: Json, id: string): unknown {
  const holder = holderOf(item, id);
  return holder[fieldOf(holder)];
}

/** The item with more `outputs` after the one that answers the call `id`. */
export function withMoreOutput(item: Json, id: string, ...outputs: unknown[]): Json {
  const holder = holderOf(item, id);
  const field = fieldOf(holder);
  const asBlocks = (output: unknown): Json[] =>
    typeof output === "string" && output
      ? [{ type: field === "output" ? "input_text" : "text", text: output }]
      : blocksOf(isObject(output) ? [output] : output);
  const all = [holder[field], ...outputs];
  // A request may have only four cache markers, so the added blocks bring none.
  const joined = all.every((output) => typeof output === "string")
    ? all.join("")
    : [...asBlocks(holder[field]), ...outputs.flatMap(asBlocks).map(withoutCacheMarkers)];
  const amended = { ...holder, [field]: joined };
  if (holder === item) return amended;
  return { ...item, content: blocksOf(item.content).map((block) => (block === holder ? amended : block)) };
}

/** The item with nothing but its results, which have these texts in order. */
export function withOutputs(item: Json, texts: string[]): Json {
  const { cache_control: _, ...rest } = item;
  const blocks = asObjects(item.content).filter((block) => block.tool_use_id);
  if (blocks.length === 0) return { ...rest, [fieldOf(item)]: texts.join("\n") };
  return { ...rest, content: blocks.map((block, at) => ({ ...withoutCacheMarkers(block), content: texts[at] ?? "" })) };
}
