import { asCount, asObject, asObjects, asString, isObject, type Json } from "../../base/json.ts";
import { blocksOf } from "../../dialects/content.ts";
import type { Recording, Usage } from "./recording.ts";
import { typedInCodex } from "./typed.ts";

export function isCodex(record: Json): boolean {
  return (record.type === "response_item" || record.type === "session_meta") && isObject(record.payload);
}

function words(item: Json | undefined): string {
  return blocksOf(item?.content)
    .map((block) => asString(block.text))
    .join("");
}

/** Codex wraps the context that it sends in the user's name. */
function startsTurn(item: Json): boolean {
  return item.role === "user" && !/^\s*(?:<[a-z_]+>|# AGENTS\.md instructions)/.test(words(item));
}

function rollBack(items: Json[], turns: number): Json[] {
  const starts = items.flatMap((item, at) => (startsTurn(item) ? [at] : []));
  return turns > 0 ? items.slice(0, starts.at(-turns) ?? starts[0]) : items;
}

function isReply({ role, type }: Json): boolean {
  return role === undefined ? !asString(type).endsWith("_output") : role === "assistant";
}

/** A count is logged after its reply's items, or by older releases before them, and is repeated until there is a new one. */
function usageOf(records: Json[]): Pick<Recording, "usage" | "compactions"> {
  const usage: Recording["usage"] = new Map();
  let reply: Json | undefined;
  let count: Usage | undefined;
  let [last, compactions] = ["", 0];
  for (const record of records) {
    const payload = asObject(record.payload);
    if (record.type === "compacted") compactions++;
    if (record.type === "compacted" || payload.role === "user") [reply, count] = [undefined, undefined];
    else if (record.type === "response_item" && payload.type !== "ghost_snapshot" && isReply(payload))
      reply ??= payload;
    else if (payload.type === "token_count") {
      const { last_token_usage, total_token_usage } = asObject(payload.info);
      const { input_tokens, cached_input_tokens } = asObject(last_token_usage);
      const [input, cached] = [asCount(input_tokens), asCount(cached_input_tokens)];
      const sum = JSON.stringify(total_token_usage ?? last_token_usage);
      if (input === 0 || sum === last) continue;
      [last, count] = [sum, { input, cached: Math.min(input, cached), compactions }];
    }
    if (!reply || !count) continue;
    usage.set(reply, count);
    [reply, count] = [undefined, undefined];
  }
  return { usage, compactions };
}

export function readCodex(records: Json[]): Recording {
  const meta = asObject(records.find((record) => record.type === "session_meta")?.payload);
  let whole: Json[] = [];
  let current: Json[] = [];
  let model: unknown;
  for (const record of records) {
    const payload = asObject(record.payload);
    if (record.type === "turn_context") model = payload.model ?? model;
    else if (record.type === "response_item" && payload.type !== "ghost_snapshot") {
      whole.push(payload);
      current.push(payload);
    } else if (payload.type === "thread_rolled_back") {
      whole = rollBack(whole, Number(payload.num_turns));
      current = rollBack(current, Number(payload.num_turns));
    } else if (record.type === "compacted") {
      const summary = asString(payload.message);
      // The reply in which the model wrote the summary is logged like any other.
      const last = whole.at(-1);
      if (last?.role === "assistant" && words(last) && summary.endsWith(words(last))) whole.pop();
      current = Array.isArray(payload.replacement_history)
        ? asObjects(payload.replacement_history)
        : [...current.filter((item) => item.role === "user"), { role: "user", content: summary }];
      if (whole.length === 0) whole = [...current];
    }
  }
  const parent = asString(asObject(meta.history_base).thread_id);
  const prompt = asString(asObject(meta.base_instructions).text) || asString(meta.base_instructions);
  // Some models get the system prompt as an item.
  const inHistory = whole.slice(0, 5).some((item) => words(item) === prompt);
  const typed = typedInCodex(records, whole);
  const notes: string[] = [];
  if (parent) notes.push(`This is a fork. Its earlier history is in the rollout of thread ${parent}, and is left out.`);
  if (!typed) notes.push("This rollout has no record of what was typed, so the gateway's own reading is used.");
  return {
    format: "codex",
    client: "codex",
    dialect: "responses",
    request: { model, instructions: inHistory ? undefined : prompt || undefined },
    whole,
    current,
    ...usageOf(records),
    typed,
    notes,
  };
}
