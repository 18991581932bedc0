import { asCount, asObject, asObjects, isObject, type Json } from "../../base/json.ts";
import { blocksOf } from "../../dialects/content.ts";
import { branchNote, lastBranch } from "./branch.ts";
import type { Recording, Usage } from "./recording.ts";
import { typedInClaudeCode } from "./typed.ts";

export function isClaudeCode(record: Json): boolean {
  return (record.type === "user" || record.type === "assistant") && isObject(record.message);
}

const contentOf = (record: Json): Json[] => blocksOf(asObject(record.message).content);
const replyId = (record: Json): unknown => (record.type === "assistant" ? asObject(record.message).id : undefined);
const isBoundary = (record: Json): boolean => record.subtype === "compact_boundary";

/** Each block of a reply is a record, and parallel results hang off their own calls: those are not branches. */
function activeRecords(records: Json[]): Json[] {
  const parentOf = (record: Json): unknown =>
    isBoundary(record) ? (record.logicalParentUuid ?? undefined) : record.parentUuid;
  const branch = new Set(lastBranch(records, "uuid", parentOf));
  const replies = new Set([...branch].map(replyId).filter(Boolean));
  for (const record of records) if (replies.has(replyId(record))) branch.add(record);
  const calls = new Set([...branch].flatMap(contentOf).map((block) => block.id));
  const answers = (block: Json): boolean => block.type === "tool_result" && calls.has(block.tool_use_id);
  return records.filter((record) => branch.has(record) || contentOf(record).some(answers));
}

/** What an attachment adds to the request. Older logs have it only for a message typed during a turn. */
function attached(record: Json): Json[] {
  const { type, prompt } = asObject(record.attachment);
  if (type === "queued_command") return blocksOf(prompt);
  return asObjects(record.rendered).flatMap((rendered) => blocksOf(rendered.content));
}

function usageByRecord(records: Json[]): Map<Json, Usage> {
  const usages = new Map<Json, Usage>();
  let compactions = 0;
  for (const record of records) {
    if (isBoundary(record)) compactions++;
    const usage = asObject(asObject(record.message).usage);
    const cached = asCount(usage.cache_read_input_tokens);
    const input = cached + asCount(usage.input_tokens) + asCount(usage.cache_creation_input_tokens);
    if (input > 0) usages.set(record, { input, cached, compactions });
  }
  return usages;
}

/** `onRecord` is told of each record that is in the newest message. */
function messagesOf(records: Json[], onRecord: (record: Json, message: Json) => void): Json[] {
  const messages: { role: unknown; content: Json[] }[] = [];
  const replies = new Map<unknown, Json[]>();
  for (const record of records) {
    const content = record.type === "attachment" ? attached(record) : contentOf(record);
    if (content.length === 0 || record.isApiErrorMessage) continue;
    const role = record.type === "assistant" ? "assistant" : (record.renderedRole ?? "user");
    const last = messages.at(-1);
    const joined = replies.get(replyId(record)) ?? (last?.role === role ? last.content : undefined);
    if (joined) for (const block of content) joined.push(block);
    else messages.push({ role, content });
    if (replyId(record)) replies.set(replyId(record), joined ?? content);
    const newest = messages.at(-1);
    if (newest?.content === (joined ?? content)) onRecord(record, newest);
  }
  return messages;
}

function sinceCompaction(records: Json[]): Json[] {
  const at = records.findLastIndex(isBoundary);
  if (at < 0) return records;
  const { headUuid, tailUuid } = asObject(asObject(records[at]?.compactMetadata).preservedSegment);
  const [from, to] = [headUuid, tailUuid].map((uuid) => (uuid ? records.findIndex((r) => r.uuid === uuid) : -1));
  const preserved = from === undefined || to === undefined || from < 0 || to >= at ? [] : records.slice(from, to + 1);
  return [...records.slice(at, at + 2), ...preserved, ...records.slice(at + 2)];
}

export function readClaudeCode(all: Json[]): Recording {
  const linked = all.filter((record) => record.uuid !== undefined || isClaudeCode(record));
  // Older releases wrote sub-agents into their parent's file. Now each has its own, which is all side chain.
  const main = linked.filter((record) => !record.isSidechain && !record.parent_tool_use_id);
  const own = main.some(isClaudeCode) ? main : linked;
  const seen = new Set<unknown>();
  const once = own.filter((record) => !seen.has(record.uuid ?? record) && seen.add(record.uuid ?? record));
  const records = activeRecords(once.slice(0, once.findLastIndex((r) => isClaudeCode(r) || r.rendered) + 1));
  const shapes = all.map((record) => asObject(record.shape));
  const { system, tools } = shapes.findLast((shape) => asObjects(shape.tools).length > 0) ?? {};
  const models = records.map((record) => asObject(record.message).model);
  // A log that opens with a summary has nothing else of what came before it.
  const firstReply = records.findIndex((record) => record.type === "assistant");
  const reported = usageByRecord(records);
  const usage: Recording["usage"] = new Map();
  const noteUsage = (record: Json, message: Json): void => {
    const used = reported.get(record);
    if (used && !usage.has(message)) usage.set(message, used);
  };
  const typed = new Map<Json, string[]>();
  const noteWhole = (record: Json, message: Json): void => {
    noteUsage(record, message);
    typed.set(message, [...(typed.get(message) ?? []), ...typedInClaudeCode(record)]);
  };
  return {
    format: "claude-code",
    client: "claude",
    dialect: "messages",
    request: { model: models.findLast((model) => model && model !== "<synthetic>"), system, tools },
    whole: messagesOf(
      records.filter((record, at) => !record.isCompactSummary || at < firstReply),
      noteWhole,
    ),
    current: messagesOf(sinceCompaction(records), noteUsage),
    usage,
    typed,
    compactions: records.filter(isBoundary).length,
    notes: branchNote(once.filter(isClaudeCode).length - records.filter(isClaudeCode).length),
  };
}
