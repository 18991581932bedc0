// The agent's to-do list.
import { clip } from "../../../base/text.ts";
import type { TaskFields } from "../events.ts";
import type { Ledger, Task } from "../schema.ts";

const MAX_TASKS = 500;

export function noteTasks(ledger: Ledger, tasks: TaskFields[], merge = false): void {
  const all = merge ? ledger.tasks : [];
  for (const fields of tasks.slice(-MAX_TASKS)) {
    const [id, text, status] = [fields.id, fields.text, fields.status].map((each) => each && clip(each, 200));
    const task = merge && id ? all.findLast((each) => each.id === id) : undefined;
    if (task) Object.assign(task, { text: text || task.text, status: status || task.status });
    else if (text) all.push({ ...(id && { id }), text, status: status || "pending" });
  }
  ledger.tasks = all.filter(({ status }) => status !== "deleted").slice(-MAX_TASKS);
}

export function isUnfinished({ status }: Task): boolean {
  return !/^(?:completed|done|cancell?ed)$/.test(status);
}
