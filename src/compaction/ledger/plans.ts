import { asObject } from "../../base/json.ts";
import { clip, fieldsOf } from "../../base/text.ts";
import type { Ledger, Task } from "./schema.ts";

const PLANNING_TOOL = /todo|plan|task/i;
/** An update looks for its task among this many of the newest, so that a list of updates takes linear work. */
const SEARCHED_TASKS = 500;

export function isPlanning(tool: string): boolean {
  return PLANNING_TOOL.test(tool);
}

function field(fields: Record<string, unknown>, ...keys: string[]): string | undefined {
  const value = keys.map((key) => fields[key]).find((entry) => typeof entry === "string" || typeof entry === "number");
  return value === undefined ? undefined : clip(String(value), 200);
}

function readTask(entry: unknown): Task[] {
  const fields = typeof entry === "object" && entry !== null ? (entry as Record<string, unknown>) : { text: entry };
  const text = field(fields, "content", "step", "subject", "title", "text", "task", "description");
  const id = field(fields, "id");
  return text ? [{ ...(id && { id }), text, status: field(fields, "status") ?? "pending" }] : [];
}

function updateTask(ledger: Ledger, fields: Record<string, unknown>): void {
  const id = field(fields, "taskId", "task_id", "id");
  const task = id === undefined ? undefined : ledger.tasks.slice(-SEARCHED_TASKS).findLast((entry) => entry.id === id);
  if (!task) return void ledger.tasks.push(...readTask(fields.status && fields.content ? fields : undefined));
  task.status = field(fields, "status") ?? task.status;
  task.text = field(fields, "subject", "content") ?? task.text;
}

/**
 * Notes a call that sets a plan, or sets or updates a to-do list. If it creates a single task, that task's text is
 * returned for `addTask`, because only the result gives its id.
 */
export function notePlanning(ledger: Ledger, item: number, name: string, input: string): string | undefined {
  const fields = isPlanning(name) ? fieldsOf(input) : undefined;
  if (!fields) return undefined;
  const list = fields.todos ?? fields.plan ?? fields.tasks ?? fields.todoList;
  if (typeof list === "string") ledger.plan = { item, text: list };
  else if (Array.isArray(list) && fields.merge === true) for (const entry of list) updateTask(ledger, asObject(entry));
  else if (Array.isArray(list)) ledger.tasks = list.flatMap(readTask);
  else if (/create|add/i.test(name)) return field(fields, "subject", "title");
  else updateTask(ledger, fields);
  return undefined;
}

export function addTask(ledger: Ledger, text: string, result: string): void {
  const id = /\d{1,9}/.exec(result.slice(0, 200))?.[0];
  ledger.tasks.push({ ...(id && { id }), text, status: "pending" });
}

export function isUnfinished({ status }: Task): boolean {
  return !/^(?:completed|done|cancell?ed)$/.test(status);
}
