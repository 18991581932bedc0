import { branchNote, lastBranch } from "./branch.ts";
import type { Recording } from "./recording.ts";
import { blocks, type Fields, fields, isFields, objects } from "./values.ts";

export function isClaudeCode(record: Fields): boolean {
  return (record.type === "user" || record.type === "assistant") && isFields(record.message);
}

const contentOf = (record: Fields): Fields[] => blocks(fields(record.message).content);
const replyId = (record: Fields): unknown => (record.type === "assistant" ? fields(record.message).id : undefined);
const isBoundary = (record: Fields): boolean => record.subtype === "compact_boundary";

/** Each block of a reply is a record, and parallel results hang off their own calls: those are not branches. */
function activeRecords(records: Fields[]): Fields[] {
  const parentOf = (record: Fields): unknown =>
    isBoundary(record) ? (record.logicalParentUuid ?? undefined) : record.parentUuid;
  const branch = new Set(lastBranch(records, "uuid", parentOf));
  const replies = new Set([...branch].map(replyId).filter(Boolean));
  for (const record of records) if (replies.has(replyId(record))) branch.add(record);
  const calls = new Set([...branch].flatMap(contentOf).map((block) => block.id));
  const answers = (block: Fields): boolean => block.type === "tool_result" && calls.has(block.tool_use_id);
  return records.filter((record) => branch.has(record) || contentOf(record).some(answers));
}

/** What an attachment adds to the request. Older logs have it only for a message typed during a turn. */
function attached(record: Fields): Fields[] {
  const { type, prompt } = fields(record.attachment);
  if (type === "queued_command") return blocks(prompt);
  return objects(record.rendered).flatMap((rendered) => blocks(rendered.content));
}

function messagesOf(records: Fields[]): Fields[] {
  const messages: { role: unknown; content: Fields[] }[] = [];
  const replies = new Map<unknown, Fields[]>();
  for (const record of records) {
    const content = record.type === "attachment" ? attached(record) : contentOf(record);
    if (content.length === 0 || record.isApiErrorMessage) continue;
    const role = record.type === "assistant" ? "assistant" : (record.renderedRole ?? "user");
    const last = messages.at(-1);
    const joined = replies.get(replyId(record)) ?? (last?.role === role ? last.content : undefined);
    if (joined) joined.push(...content);
    else messages.push({ role, content });
    if (replyId(record)) replies.set(replyId(record), joined ?? content);
  }
  return messages;
}

function sinceCompaction(records: Fields[]): Fields[] {
  const at = records.findLastIndex(isBoundary);
  if (at < 0) return records;
  const { headUuid, tailUuid } = fields(fields(records[at]?.compactMetadata).preservedSegment);
  const [from, to] = [headUuid, tailUuid].map((uuid) => (uuid ? records.findIndex((r) => r.uuid === uuid) : -1));
  const preserved = from === undefined || to === undefined || from < 0 || to >= at ? [] : records.slice(from, to + 1);
  return [...records.slice(at, at + 2), ...preserved, ...records.slice(at + 2)];
}

export function readClaudeCode(all: Fields[]): Recording {
  const linked = all.filter((record) => record.uuid !== undefined || isClaudeCode(record));
  // Older releases wrote sub-agents into their parent's file. Now each has its own, which is all side chain.
  const main = linked.filter((record) => !record.isSidechain && !record.parent_tool_use_id);
  const own = main.some(isClaudeCode) ? main : linked;
  const seen = new Set<unknown>();
  const once = own.filter((record) => !seen.has(record.uuid ?? record) && seen.add(record.uuid ?? record));
  const records = activeRecords(once.slice(0, once.findLastIndex((r) => isClaudeCode(r) || r.rendered) + 1));
  const shapes = all.map((record) => fields(record.shape));
  const { system, tools } = shapes.findLast((shape) => objects(shape.tools).length > 0) ?? {};
  const models = records.map((record) => fields(record.message).model);
  // A log that opens with a summary has nothing else of what came before it.
  const firstReply = records.findIndex((record) => record.type === "assistant");
  return {
    format: "claude-code",
    dialect: "messages",
    request: { model: models.findLast((model) => model && model !== "<synthetic>"), system, tools },
    whole: messagesOf(records.filter((record, at) => !record.isCompactSummary || at < firstReply)),
    current: messagesOf(sinceCompaction(records)),
    notes: branchNote(once.filter(isClaudeCode).length - records.filter(isClaudeCode).length),
  };
}
