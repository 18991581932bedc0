import { asCount, asObject, asString, isObject, type Json } from "../../base/json.ts";
import { blocksOf } from "../../dialects/content.ts";
import { branchNote, lastBranch } from "./branch.ts";
import type { Recording } from "./recording.ts";
import { typedInPi } from "./typed.ts";

export function isPi(record: Json): boolean {
  return record.type === "message" && isObject(record.message);
}

function wireBlock(block: Json): Json {
  if (block.type === "toolCall") return { type: "tool_use", id: block.id, name: block.name, input: block.arguments };
  if (block.type !== "image") return block;
  return { type: "image", source: { type: "base64", media_type: block.mimeType, data: block.data } };
}

/** Marked as other clients mark theirs, so that it does not count as typed. */
function added(words: string): Json[] {
  return [{ role: "user", content: [{ type: "text", text: `<system-reminder>\n${words}\n</system-reminder>` }] }];
}

function textOf(content: unknown): string {
  return blocksOf(content)
    .map((block) => asString(block.text))
    .join("\n");
}

function wireMessages(record: Json): Json[] {
  if (record.type === "branch_summary") return added(asString(record.summary));
  if (record.type === "custom_message") return added(textOf(record.content));
  const message = asObject(record.message);
  const content = blocksOf(message.content).map(wireBlock);
  switch (message.role) {
    case "user":
    case "assistant":
      return content.length > 0 ? [{ role: message.role, content }] : [];
    case "toolResult": {
      const result = { type: "tool_result", tool_use_id: message.toolCallId, content, is_error: message.isError };
      return [{ role: "user", content: [result] }];
    }
    case "bashExecution":
      return message.excludeFromContext ? [] : added(`$ ${message.command}\n${message.output}`);
    default:
      return content.length > 0 ? added(textOf(content)) : [];
  }
}

export function readPi(all: Json[]): Recording {
  const entries = all.filter((record) => record.type !== "session");
  const records = lastBranch(entries, "id", (record) => record.parentId);
  const at = records.findLastIndex((record) => record.type === "compaction");
  const { summary, firstKeptEntryId, firstKeptEntryIndex } = records[at] ?? {};
  // The first format had no ids, and counted lines.
  const firstKept = records.findIndex((record) =>
    firstKeptEntryId === undefined ? record === all[Number(firstKeptEntryIndex)] : record.id === firstKeptEntryId,
  );
  const usage: Recording["usage"] = new Map();
  const typed = new Map<Json, string[]>();
  let compactions = 0;
  const messages = records.map((record) => {
    if (record.type === "compaction") compactions++;
    const wire = wireMessages(record);
    const used = asObject(asObject(record.message).usage);
    const cached = asCount(used.cacheRead);
    const input = cached + asCount(used.input) + asCount(used.cacheWrite);
    if (wire[0]?.role === "assistant" && input > 0) usage.set(wire[0], { input, cached, compactions });
    if (wire[0]) typed.set(wire[0], typedInPi(record));
    return wire;
  });
  const whole = messages.flat();
  const kept = messages.slice(firstKept < 0 ? at : firstKept).flat();
  return {
    format: "pi",
    client: "pi",
    dialect: "messages",
    request: { model: records.map((record) => asObject(record.message).model).findLast(Boolean) },
    whole,
    current: at < 0 ? whole : [...added(asString(summary)), ...kept],
    usage,
    typed,
    compactions,
    notes: branchNote(entries.filter(isPi).length - records.filter(isPi).length),
  };
}
