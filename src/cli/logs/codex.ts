import { asObject, asObjects, asString, isObject, type Json } from "../../base/json.ts";
import { blocksOf } from "../../dialects/content.ts";
import type { Recording } from "./recording.ts";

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
  return {
    format: "codex",
    dialect: "responses",
    request: { model, instructions: inHistory ? undefined : prompt || undefined },
    whole,
    current,
    notes: parent
      ? [`This is a fork. Its earlier history is in the rollout of thread ${parent}, and is left out.`]
      : [],
  };
}
