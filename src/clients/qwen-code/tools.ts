// Qwen Code's table of tools, with those for plans, questions, skills and sub-agents.

import { asObjects, asString, type Json } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Result, Tool } from "../client.ts";
import { looking, withOptions } from "../tools.ts";
import { fileTools } from "./files.ts";
import { failure, tool } from "./results.ts";
import { shellTools } from "./shell.ts";
import { skillName } from "./skills.ts";

const LISTED =
  /^(?:Todos have been modified successfully|Todo list is already up to date|Todo list has been cleared)\./;
const LAUNCHED = /^Background agent launched successfully\.\ntask_id: (\S{1,200}) /;
const UNFINISHED =
  /^(?:Failed to run subagent: |Subagent did not complete \(terminate mode: |Agent was cancelled by the user\.)/;
const ANSWERS = "User has provided the following answers:\n\n";
const MOST_QUESTIONS = 20;

function writeTodos({ todos }: Json, { text }: Result): Event[] | undefined {
  if (!LISTED.test(text)) return undefined;
  const tasks = asObjects(todos).map(({ id, content, status }) => ({
    id: asString(id),
    text: asString(content),
    status: asString(status),
  }));
  return [{ type: "listed", tasks }];
}

/** After an approval Qwen Code replaces the call's plan with a note of the file that holds it, and that note is kept. */
function exitPlanMode({ plan }: Json, { text }: Result, label: string): Event[] {
  const isApproved = text.startsWith("User approved. You can now start coding.");
  return [isApproved ? { type: "planned", text: asString(plan) } : { type: "other", label, output: text }];
}

function agent(args: Json, { text, failed }: Result, label: string): Event[] {
  const delegated = { type: "delegated", task: asString(args.description) } as const;
  const id = LAUNCHED.exec(text)?.[1];
  if (id) return [{ ...delegated, handle: { kind: "agent", id } }];
  if (failed || UNFINISHED.test(text)) return [delegated, ...failure(label, text)];
  return [delegated, { type: "reported", text: text === "(subagent produced no model-visible output)" ? "" : text }];
}

function wordingOf({ question, options }: Json): string {
  return withOptions(question, options);
}

/** The result lists `**header**: answer` and escapes nothing. Undefined unless it answers every question, in order. */
function eachAnswer(asked: Json[], list: string): Event[] | undefined {
  const marks = asked.map(({ header }, at) => `\n**${asString(header) || `Question ${at + 1}`}**: `);
  const events: Event[] = [];
  let rest = `\n${list}`;
  for (const [at, each] of asked.entries()) {
    const [mark = "", next] = marks.slice(at, at + 2);
    const end = next ? rest.indexOf(next, mark.length) : rest.length;
    if (!rest.startsWith(mark) || end < 0) return undefined;
    events.push({ type: "answered", question: wordingOf(each), text: rest.slice(mark.length, end) });
    rest = rest.slice(end);
  }
  return events;
}

function ask({ questions }: Json, { text }: Result, label: string): Event[] {
  const asked = asObjects(questions).slice(0, MOST_QUESTIONS);
  if (asked.length === 0 || !text.startsWith(`${ANSWERS}**`)) return [{ type: "other", label, output: text }];
  const list = text.slice(ANSWERS.length);
  return eachAnswer(asked, list) ?? [{ type: "answered", question: asked.map(wordingOf).join("\n"), text: list }];
}

function skill(args: Json, result: Result, label: string): Event[] | undefined {
  const name = skillName(result.text);
  return name ? [{ type: "loaded", name, text: result.text }] : looking().events(args, result, label);
}

export const tools: Record<string, Tool> = {
  ...fileTools,
  ...shellTools,
  todo_write: { ...tool(["todos"], writeTodos, /^Each todo must /), sets: "tasks" },
  exit_plan_mode: { ...tool(["plan"], exitPlanMode), sets: "plan" },
  agent: { ...tool(["description", "prompt"], agent, /^Subagent "[^"\n]{1,200}" not found\b/), sets: "files" },
  ask_user_question: tool(["questions"], ask),
  skill: tool([], skill),
  enter_plan_mode: looking(),
  glob: looking("pattern"),
  grep_search: looking("pattern"),
  list_directory: looking("path"),
  tool_search: looking("query"),
  web_fetch: looking("url"),
  web_search: looking("query"),
  record_artifact: looking("title"),
  display_image: looking("file_path"),
  zoom_image: looking("file_path"),
};
