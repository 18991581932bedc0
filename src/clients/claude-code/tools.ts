// Claude Code's tools, under the names of this release and of older ones.
import { asObjects, asString, type Json } from "../../base/json.ts";
import type { Event, TaskFields } from "../../compaction/ledger/events.ts";
import type { Tool } from "../client.ts";
import { looking } from "../tools.ts";
import { askUserQuestion } from "./answers.ts";
import { FILE_TOOLS } from "./files.ts";
import { checked } from "./results.ts";
import { handleOf, SHELL_TOOLS } from "./shell.ts";

const LAUNCHED = /^Async agent launched successfully\..{0,300}\nagentId: (\w+)/;
const HAND_BACK = /^\[Subagent hand-back\] .{0,1000}The report follows:\n/m;
/** What follows a report, for the agent to resume the sub-agent by. */
const FOOTER = /\nagentId: \w+ \(|\n<usage>\w{1,20}_tokens: /;
const READING_AGENTS: unknown[] = ["Explore", "Plan"];
const APPROVED_PLAN = /\n## Approved Plan(?: \(edited by user\))?:\n([\s\S]*)/;

/** A tool whose result opens with `mark` when it has done its work. */
function marked(
  params: string[],
  mark: RegExp,
  events: (args: Json, match: RegExpExecArray, label: string) => Event[],
): Tool {
  return {
    params,
    events(args, { text, failed }, label) {
      const match = failed ? null : mark.exec(text);
      return match ? events(args, match, label) : undefined;
    },
  };
}

function reportIn(text: string): string {
  const frame = HAND_BACK.exec(text);
  const report = text.slice(frame ? frame.index + frame[0].length : 0).split(FOOTER, 1)[0] as string;
  return frame ? report.replace(/^ {2}/gm, "") : report;
}

const agent: Tool = {
  params: ["description", "prompt"],
  sets: "files",
  events(args, { text, failed }, label) {
    const onlyReads = READING_AGENTS.includes(args.subagent_type);
    const delegated: Event = { type: "delegated", task: asString(args.description), ...(onlyReads && { onlyReads }) };
    const id = LAUNCHED.exec(text)?.[1];
    if (id) return [{ ...delegated, handle: handleOf(id) }];
    if (!failed) return [delegated, { type: "reported", text: reportIn(text) }];
    return [delegated, { type: "reported", text: "" }, { type: "other", label, output: text, outcome: "failed" }];
  },
};

/** A skill's body follows in a text of its own, unless a sub-agent runs the skill. */
const skill: Tool = {
  params: ["skill"],
  events(args, result, label) {
    const report = /^Skill ".{1,200}" completed \(forked execution\)\.\n\nResult:\n([\s\S]*)/.exec(result.text)?.[1];
    if (report === undefined) return looking().events(args, result, label);
    return [
      { type: "delegated", task: asString(args.skill) },
      { type: "reported", text: reportIn(report) },
    ];
  },
};

const exitPlanMode = marked([], /^User has approved (?:your|the|exiting) plan.{0,200}/, (args, match, label) => {
  const given = asString(args.plan).trim();
  const text = APPROVED_PLAN.exec(match.input)?.[1]?.trim() ?? given;
  const planned: Event[] = text ? [{ type: "planned", text, ...(text !== given && { fromOutput: true }) }] : [];
  return [...planned, { type: "other", label, output: match[0], outcome: "succeeded" }];
});

/** Newer releases put quotation marks around the path. */
function moving(params: string[], mark: RegExp): Tool {
  return marked(params, mark, (_, match, label) => [
    { type: "other", label, output: match.input, outcome: "succeeded" },
    { type: "entered", directory: (match[1] as string).replace(/^“(.*)”$/, "$1") },
  ]);
}

function changed(task: TaskFields): Event[] {
  return [{ type: "listed", tasks: [task], merge: true }];
}

const todoWrite = marked(["todos"], /^Todos have been modified successfully/, ({ todos }) => [
  {
    type: "listed",
    tasks: asObjects(todos).map((todo) => ({ text: asString(todo.content), status: asString(todo.status) })),
  },
]);

const taskUpdate = marked(["taskId"], /^Updated task #(\w+)/, ({ subject, status }, [, id]) =>
  changed({ id, ...(!!subject && { text: asString(subject) }), ...(!!status && { status: asString(status) }) }),
);

const TABLE: Record<string, Tool> = {
  ...FILE_TOOLS,
  ...SHELL_TOOLS,
  Agent: agent,
  Task: agent,
  Workflow: marked(
    [],
    /^Workflow launched in background\. Task ID: (\w+)\n(?:Summary: (.*))?/,
    (_, [, id, task], label) => [{ type: "delegated", task: task ?? label, handle: handleOf(id as string) }],
  ),
  Skill: skill,
  AskUserQuestion: askUserQuestion,
  ExitPlanMode: { ...exitPlanMode, sets: "plan" },
  TodoWrite: { ...todoWrite, sets: "tasks" },
  TaskCreate: marked(["subject"], /^Task #(\w+) created successfully/, ({ subject }, [, id]) =>
    changed({ id, text: asString(subject), status: "pending" }),
  ),
  TaskUpdate: { ...taskUpdate, sets: "tasks" },
  EnterWorktree: moving(
    [],
    /^(?:Created|Entered) worktree at (.{1,4096}?)(?: on branch .{1,300})?\. The session is now working in/,
  ),
  ExitWorktree: moving(["action"], /^Exited [\s\S]{0,9000}? Session is now back in (.{1,4096}?)\.(?= |$)/),
  Glob: looking("pattern"),
  Grep: looking("pattern"),
  LS: looking("path"),
  LSP: looking("operation"),
  WebFetch: looking("url"),
  WebSearch: looking("query"),
  ToolSearch: looking("query"),
  TaskGet: looking("taskId"),
  TaskList: looking(),
  ListAgents: looking(),
  CronList: looking(),
  EnterPlanMode: looking(),
  ReportFindings: looking("findings"),
  ListMcpResourcesTool: looking(),
  ReadMcpResourceTool: looking("uri"),
};

export const TOOLS: Record<string, Tool> = Object.fromEntries(
  Object.entries(TABLE).map(([name, tool]) => [name, checked(tool)]),
);
