import { branchNote, lastBranch } from "./branch.ts";
import type { Recording } from "./recording.ts";
import { blocks, type Fields, fields, isFields, text } from "./values.ts";

export function isPi(record: Fields): boolean {
  return record.type === "message" && isFields(record.message);
}

function wireBlock(block: Fields): Fields {
  if (block.type === "toolCall") return { type: "tool_use", id: block.id, name: block.name, input: block.arguments };
  if (block.type !== "image") return block;
  return { type: "image", source: { type: "base64", media_type: block.mimeType, data: block.data } };
}

/** Marked as other clients mark theirs, so that it does not count as typed. */
function added(words: string): Fields[] {
  return [{ role: "user", content: [{ type: "text", text: `<system-reminder>\n${words}\n</system-reminder>` }] }];
}

function textOf(content: unknown): string {
  return blocks(content)
    .map((block) => text(block.text) ?? "")
    .join("\n");
}

function wireMessages(record: Fields): Fields[] {
  if (record.type === "branch_summary") return added(text(record.summary) ?? "");
  if (record.type === "custom_message") return added(textOf(record.content));
  const message = fields(record.message);
  const content = blocks(message.content).map(wireBlock);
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

export function readPi(all: Fields[]): Recording {
  const entries = all.filter((record) => record.type !== "session");
  const records = lastBranch(entries, "id", (record) => record.parentId);
  const at = records.findLastIndex((record) => record.type === "compaction");
  const { summary, firstKeptEntryId, firstKeptEntryIndex } = records[at] ?? {};
  // The first format had no ids, and counted lines.
  const firstKept = records.findIndex((record) =>
    firstKeptEntryId === undefined ? record === all[Number(firstKeptEntryIndex)] : record.id === firstKeptEntryId,
  );
  const whole = records.flatMap(wireMessages);
  const kept = records.slice(firstKept < 0 ? at : firstKept).flatMap(wireMessages);
  return {
    format: "pi",
    dialect: "messages",
    request: { model: records.map((record) => fields(record.message).model).findLast(Boolean) },
    whole,
    current: at < 0 ? whole : [...added(text(summary) ?? ""), ...kept],
    notes: branchNote(entries.filter(isPi).length - records.filter(isPi).length),
  };
}
