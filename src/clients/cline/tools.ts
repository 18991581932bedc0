// Cline's tools.

import { asString, type Json } from "../../base/json.ts";
import type { Event, TaskFields } from "../../compaction/ledger/events.ts";
import type { Result, Tool } from "../client.ts";
import { looking, withOptions } from "../tools.ts";
import { answered, completed, executed, inside, patched, read, saved } from "./results.ts";

const FAILED = "The tool execution failed with the following error:\n<error>";
const TASK = /^ {0,8}- \[([ xX])\] (.+)/gm;

const TABLE: Record<string, Tool> = {
  read_file: { params: ["path"], events: read },
  write_to_file: { params: ["path", "content"], events: saved },
  replace_in_file: { params: ["path", "diff"], events: saved },
  new_rule: { params: ["path", "content"], events: saved },
  apply_patch: { params: ["input"], events: patched },
  execute_command: { params: ["command"], events: executed },
  ask_followup_question: {
    params: ["question"],
    events({ question, options }, { text }) {
      const asked = withOptions(question, options);
      return text.startsWith("<answer>") ? answered(asked, inside(text, "answer")) : undefined;
    },
  },
  attempt_completion: { params: ["result"], events: completed },
  plan_mode_respond: {
    params: ["response"],
    events({ response }, { text }) {
      const words = inside(text, "user_message");
      // A reply in plan mode may be a mere question. It is a plan once the user lets the agent act on it.
      const isPlan = text.startsWith("[The user has switched to ACT MODE");
      const said: Event = { type: "said", speaker: "agent", text: asString(response) };
      const planned: Event[] = isPlan ? [{ type: "planned", text: said.text }] : [];
      return isPlan || words ? [...planned, ...answered(response, words)] : [said];
    },
  },
  act_mode_respond: {
    params: ["response"],
    events: ({ response }) => [{ type: "said", speaker: "agent", text: asString(response) }],
  },
  use_skill: {
    params: ["skill_name"],
    events: (args, { text }) =>
      text.startsWith('# Skill "') ? [{ type: "loaded", name: asString(args.skill_name), text }] : undefined,
  },
  use_subagents: {
    params: ["prompt_1"],
    sets: "files",
    events(args, { text }) {
      const task = Object.keys(args).flatMap((key) => (key.startsWith("prompt_") ? asString(args[key]) : []));
      if (!text.startsWith("Subagent results:")) return undefined;
      return [
        { type: "delegated", task: task.join("; ") },
        { type: "reported", text },
      ];
    },
  },
  focus_chain: { params: ["task_progress"], events: () => [] },
  search_files: looking("regex"),
  list_files: looking("path"),
  list_code_definition_names: looking("path"),
  web_fetch: looking("url"),
  web_search: looking("query"),
  access_mcp_resource: looking("uri"),
  load_mcp_documentation: looking(),
};

/** The model calls these as it does the others, but their results prove nothing. */
const UNKNOWN = [
  "browser_action",
  "use_mcp_tool",
  "new_task",
  "condense",
  "summarize_task",
  "report_bug",
  "generate_explanation",
];

export const TOOL_NAMES = [...Object.keys(TABLE), ...UNKNOWN];

/** A patch or a command may fail halfway. An edit that fails is undone. */
function failure(args: Json, { text }: Result, label: string): Event[] {
  const failed: Event = { type: "other", label, output: inside(text, "error") ?? "", outcome: "failed" };
  const script = asString(args.input ?? args.command);
  return script ? [{ type: "touched", text: script }, failed] : [failed];
}

/** Any call may fail in the same words, and any may carry the whole to-do list. */
function withCommonMarks(tool: Tool): Tool {
  return {
    ...tool,
    events(args, result, label) {
      const events = result.text.startsWith(FAILED) ? failure(args, result, label) : tool.events(args, result, label);
      const tasks = Array.from(
        asString(args.task_progress).matchAll(TASK),
        ([, mark, text]): TaskFields => ({ text, status: mark === " " ? "pending" : "completed" }),
      );
      return events && tasks.length > 0 ? [...events, { type: "listed", tasks }] : events;
    },
  };
}

export const TOOLS: Record<string, Tool> = Object.fromEntries(
  Object.entries(TABLE).map(([name, tool]) => [name, withCommonMarks(tool)]),
);
