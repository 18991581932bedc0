// Message content, which the three dialects spell almost alike.
import { invalid } from "../base/errors.ts";
import { asObject, asObjects, asString, isObject, type Json } from "../base/json.ts";
import type { Part, Role } from "../compaction/view.ts";

export const TEXT_TYPES: ReadonlySet<unknown> = new Set(["text", "input_text", "output_text"]);
const IMAGE_TYPES: ReadonlySet<unknown> = new Set(["image", "image_url", "input_image", "computer_screenshot"]);
const FILE_TYPES: ReadonlySet<unknown> = new Set(["file", "input_file", "document", "input_audio"]);

/** Stands beside a sealed item, where a client shows or insists on readable text. */
export const SEALED_NOTICE = "Earlier steps were folded by Foldgate. The summary is sealed.";

export const MESSAGE_ROLES: ReadonlyMap<unknown, Role> = new Map<unknown, Role>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["assistant", "model"],
]);

/** `content` as an array of parts, whether it came as one, as a string or as null. */
export function blocksOf(content: unknown): Json[] {
  if (content === undefined || content === null || content === "") return [];
  if (typeof content === "string") return [{ type: "text", text: content }];
  if (!Array.isArray(content)) throw invalid("content must be a string, an array or null");
  return content.map((block: unknown) => {
    if (isObject(block)) return block;
    if (typeof block === "string") return { type: "text", text: block };
    throw invalid("each part of content must be an object");
  });
}

/** A value of a type that is unknown here, as text. Encoded data is left out: it is neither words nor tokens. */
export function otherPart(value: Json): Part {
  const text = JSON.stringify(value, (_, field: unknown) =>
    typeof field === "string" && field.length > 1_000 && /^[\w+/=:;,.-]+$/.test(field.slice(0, 1_000))
      ? "[data]"
      : field,
  );
  return { type: "other", label: asString(value.type) || asString(value.role), text };
}

function mediaUrl(block: Json): string {
  const source = asObject(block.source);
  if (source.type === "base64") return `data:${asString(source.media_type)};base64,${asString(source.data)}`;
  const urls = [
    block.image_url,
    asObject(block.image_url).url,
    source.url,
    block.file_data,
    asObject(block.file).file_data,
  ];
  return asString(urls.find(asString));
}

/** The parts of one block that is not particular to a dialect. */
export function viewBlock(block: Json): Part[] {
  if (TEXT_TYPES.has(block.type)) {
    if (typeof block.text !== "string") throw invalid("the text of a text part must be a string");
    return [{ type: "text", text: block.text }];
  }
  if (IMAGE_TYPES.has(block.type)) return [{ type: "media", kind: "image", url: mediaUrl(block) }];
  const isText = ["text", "content"].includes(asString(asObject(block.source).type));
  if (FILE_TYPES.has(block.type) && !isText) return [{ type: "media", kind: "file", url: mediaUrl(block) }];
  return [otherPart(block)];
}

export function viewContent(content: unknown): Part[] {
  const parts: Part[] = [];
  for (const block of blocksOf(content)) parts.push(...viewBlock(block));
  return parts;
}

/** A tool's output: one result, and its images beside it. */
export function viewResult(id: unknown, output: unknown, isError?: unknown): Part[] {
  const parts = viewContent(isObject(output) ? [output] : output);
  const texts = parts.filter((part) => "text" in part).map((part) => part.text);
  const lengths = texts.length > 1 && { lengths: texts.map(({ length }) => length) };
  const flags = { failed: isError === true, ...(isError === false && { passed: true }) };
  return [
    { type: "result", id: asString(id), text: texts.join("\n"), ...flags, ...lengths },
    ...parts.filter((part) => part.type === "media"),
  ];
}

export function viewCall(id: unknown, name: unknown, input: unknown): Part {
  const text = typeof input === "string" ? input : JSON.stringify(input ?? {});
  return { type: "call", id: asString(id), name: asString(name), input: text };
}

/** The blocks of an item's images and files. */
export function mediaBlocksIn(holder: Json): Json[] {
  if (IMAGE_TYPES.has(holder.type) || FILE_TYPES.has(holder.type)) return [holder];
  return [...asObjects(holder.content), ...asObjects(holder.output)].flatMap(mediaBlocksIn);
}

/** A media block with nothing but the data that it holds itself. An address or an id would have the provider fetch it. */
export function inlineCopy({ type, source, image_url, file_data, filename }: Json): Json[] {
  const { type: kind, media_type, data } = asObject(source);
  if (kind === "base64" && data) return [{ type, source: { type: kind, media_type, data } }];
  if (type === "input_file") return asString(file_data).startsWith("data:") ? [{ type, filename, file_data }] : [];
  return asString(image_url).startsWith("data:") ? [{ type: "input_image", image_url, detail: "auto" }] : [];
}

/** The message with other content, or undefined when it has none left. */
export function withBlocks(message: Json, blocks: Json[]): Json | undefined {
  return blocks.length > 0 ? { ...message, content: blocks } : undefined;
}

/** The message without the blocks that `drop` picks, or undefined when that is all of them. */
export function withoutBlocks(message: Json, drop: (block: Json) => boolean): Json | undefined {
  const blocks = asObjects(message.content);
  if (!blocks.some(drop)) return message;
  return withBlocks(
    message,
    blocks.filter((block) => !drop(block)),
  );
}

/** Anthropic binds these blocks to all that precedes them. */
export function isThinking(block: Json): boolean {
  return block.type === "thinking" || block.type === "redacted_thinking";
}

/** OpenRouter carries the same thinking in the other two dialects. */
function isAnthropics(reasoning: Json): boolean {
  return asString(reasoning.format).startsWith("anthropic");
}

/** The item without thinking that is bound to its history: the same item when it has none, undefined when it is all. */
export function withoutBoundThinking(item: Json): Json | undefined {
  if (item.type === "reasoning") return isAnthropics(item) ? undefined : item;
  if (!asObjects(item.reasoning_details).some(isAnthropics)) return withoutBlocks(item, isThinking);
  const { reasoning_details: _, reasoning: __, ...rest } = item;
  return rest;
}

/** The message's prompt-cache marker, if it has one. */
export function cacheMarker(message: Json): unknown {
  return [message, ...asObjects(message.content)].find((holder) => holder.cache_control)?.cache_control;
}

export function withoutCacheMarkers(message: Json): Json {
  const { cache_control: _, ...rest } = message;
  if (!Array.isArray(rest.content)) return rest;
  return {
    ...rest,
    content: rest.content.map((block: unknown) => (isObject(block) ? withoutCacheMarkers(block) : block)),
  };
}

export function withCacheMarker(message: Json, marker: unknown): Json {
  const blocks = blocksOf(message.content);
  return { ...message, content: blocks.with(-1, { ...blocks.at(-1), cache_control: marker }) };
}
