// What each client's log records as typed by a person. The gateway's own marks are measured against this, so none is used here.
import { asObject, asObjects, asString, type Json } from "../../base/json.ts";
import { blocksOf } from "../../dialects/content.ts";
import type { Recording } from "./recording.ts";

/** Claude Code logs these as it logs a prompt, with no field to tell them apart. */
const UNMARKED =
  /^(?:\[Request interrupted by user|<(?:task-notification|system-reminder|(?:local-command|bash)-[a-z]+|ide_[a-z_]+)>)/;
const COMMAND = /^<command-(?:name|message)>/;

function textsOf(content: unknown): string[] {
  return blocksOf(content).flatMap((block) => (typeof block.text === "string" ? [block.text] : []));
}

function isFromPerson({ isMeta, origin, promptSource }: Json): boolean {
  return !isMeta && promptSource !== "system" && (asObject(origin).kind ?? "human") === "human";
}

/** A slash command counts for the words that were typed after its name. */
function withoutCommand(text: string): string {
  return COMMAND.test(text) ? (text.split(/<\/?command-args>/)[1] ?? "") : text;
}

export function typedInClaudeCode(record: Json): string[] {
  if (record.isSidechain || record.isCompactSummary || !isFromPerson(record)) return [];
  const queued = asObject(record.attachment);
  const isPrompt = queued.type === "queued_command" && (queued.commandMode ?? "prompt") === "prompt";
  const queuedTexts = isPrompt && isFromPerson(queued) ? textsOf(queued.prompt) : [];
  const texts = record.type === "user" ? textsOf(asObject(record.message).content) : queuedTexts;
  return texts.filter((text) => !UNMARKED.test(text)).map(withoutCommand);
}

/** Codex logs each prompt again as an event, which newer releases call a completed item. */
function promptsIn({ type, payload }: Json): string[] {
  const event = type === "event_msg" ? asObject(payload) : {};
  if (event.type === "user_message") return [asString(event.message)];
  const item = event.type === "item_completed" ? asObject(event.item) : {};
  return item.type === "UserMessage" ? asObjects(item.content).map((part) => asString(part.text)) : [];
}

export function typedInCodex(records: Json[], items: Json[]): Recording["typed"] {
  const prompts = new Set(records.flatMap(promptsIn));
  if (prompts.size === 0) return undefined;
  const typedIn = (item: Json): string[] => {
    const texts = textsOf(item.content);
    return prompts.has(texts.join("")) ? [texts.join("")] : texts.filter((text) => prompts.has(text));
  };
  return new Map(items.filter((item) => item.role === "user").map((item) => [item, typedIn(item)]));
}

/** pi has other roles for its own text, but writes a skill into the prompt that invokes the skill. */
export function typedInPi(record: Json): string[] {
  const { role, content } = asObject(record.message);
  const texts = role === "user" ? textsOf(content) : [];
  return texts.map((text) => (text.startsWith("<skill name=") ? (text.split("\n</skill>").at(-1) ?? "") : text));
}
