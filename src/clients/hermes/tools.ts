// Hermes's tools.

import { asObjects, asString, type Json } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Tool } from "../client.ts";
import { looking, withOptions } from "../tools.ts";
import { fileTools } from "./files.ts";
import { errorEvents, jsonTool } from "./results.ts";
import { terminalTools } from "./terminal.ts";

/** What Hermes gives as the answer when nobody has answered. */
const NO_ANSWER =
  /^(?:$|The user did not provide a response|\[(?:oneshot mode: |user did not respond|clarify prompt could not))/;

/** The result holds the whole list, also after a call that merges. */
function todo(_: Json, fields: Json, label: string): Event[] | undefined {
  if (fields.error) return errorEvents(fields, label);
  if (!Array.isArray(fields.todos)) return undefined;
  const tasks = asObjects(fields.todos).map(({ id, content, status }) => ({
    id: asString(id),
    text: asString(content),
    status: asString(status),
  }));
  return [{ type: "listed", tasks }];
}

function clarify(args: Json, fields: Json, label: string): Event[] {
  if (fields.error) return errorEvents(fields, label);
  const text = asString(fields.user_response);
  if (NO_ANSWER.test(text)) return [{ type: "other", label, output: text, looks: true }];
  return [{ type: "answered", question: withOptions(args.question, fields.choices_offered), text }];
}

function delegate(args: Json, fields: Json, label: string): Event[] {
  if (fields.error) return errorEvents(fields, label);
  const goals = asObjects(args.tasks).map(({ goal }) => asString(goal));
  const task = goals.join("; ") || asString(args.goal);
  const id = asString(fields.delegation_id);
  if (fields.status === "dispatched" && id) return [{ type: "delegated", task, handle: { kind: "delegation", id } }];
  const reports = asObjects(fields.results).flatMap(({ summary, error }) => [summary, error].map(asString));
  return [
    { type: "delegated", task },
    { type: "reported", text: reports.filter(Boolean).join("\n\n") },
  ];
}

function viewSkill(args: Json, fields: Json, label: string): Event[] | undefined {
  if (fields.error) return errorEvents(fields, label);
  const { name, content: text } = fields;
  if (typeof name !== "string" || typeof text !== "string") return undefined;
  return [args.file_path ? { type: "other", label, output: text, looks: true } : { type: "loaded", name, text }];
}

function executeCode(args: Json, fields: Json, label: string): Event[] {
  if (asString(fields.error).startsWith("BLOCKED: ")) return errorEvents(fields, label);
  const output = asString(fields.output) || asString(fields.error);
  const outcome = fields.status === "success" ? "succeeded" : fields.error ? "failed" : undefined;
  return [
    { type: "touched", text: asString(args.code) },
    { type: "other", label, output, outcome },
  ];
}

/** A tool that changes Hermes's own records, and none of the project's files. */
function keeping(...params: string[]): Tool {
  return jsonTool(params, (_, fields, label) =>
    fields.error ? errorEvents(fields, label) : [{ type: "other", label, output: JSON.stringify(fields) }],
  );
}

export const tools: Record<string, Tool> = {
  ...fileTools,
  ...terminalTools,
  todo: { ...jsonTool([], todo), sets: "tasks" },
  clarify: jsonTool(["question"], clarify),
  delegate_task: { ...jsonTool([], delegate), sets: "files" },
  skill_view: jsonTool(["name"], viewSkill),
  execute_code: jsonTool(["code"], executeCode),
  memory: keeping("target"),
  skill_manage: keeping("action", "name"),
  cronjob: keeping("action"),
  skills_list: looking(),
  session_search: looking(),
  vision_analyze: looking("image_url"),
  web_search: looking("query"),
  web_extract: looking("urls"),
  read_terminal: looking(),
  browser_snapshot: looking(),
  browser_get_images: looking(),
  browser_vision: looking("question"),
};
