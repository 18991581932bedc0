// opencode's tools. A tool that fails returns its error's message, with no mark around it.

import { asObjects, asString, type Json } from "../../base/json.ts";
import type { Change, Event } from "../../compaction/ledger/events.ts";
import type { Client, Result, Tool } from "../client.ts";
import { patchEvents } from "../patch.ts";
import { looking, withOptions } from "../tools.ts";
import { readEvents } from "./read.ts";
import { taskIn } from "./task.ts";

const INVALID = /^The (?:\w+ tool was called with invalid arguments|arguments provided to the tool are invalid): /;
const NOT_READ = /^(?:File not found: |Cannot read binary file: |Offset \d+ is out of range )/;
const NOT_EDITED =
  /^(?:Could not find oldString |Found multiple matches |No changes to apply: |oldString (?:cannot|not) |Refusing replacement |Path is a directory|File .{1,2000} not found$|You must read )/;
const NOT_PATCHED = /^(?:apply_patch verification failed: |patch rejected: |patchText is required)/;
const START_CUT = /^\.\.\.output truncated\.\.\.\n\nFull output saved to: .*\n\n/;
const STOPPED =
  /\n\n<(shell|bash)_metadata>\n(?:\w+ tool terminated command |User aborted the command)[^<]{0,500}<\/\1_metadata>$/;
const ANSWERS =
  /^User has answered your questions: ([\s\S]*)"\. You can now continue with the user's answers in mind\.$/;
const MOST_QUESTIONS = 20;

/** `errors` matches the results of calls that have changed nothing. */
function tool(params: string[], events: Tool["events"], errors?: RegExp): Tool {
  return {
    params,
    events(args, result, label) {
      const hasFailed = INVALID.test(result.text) || errors?.test(result.text);
      return hasFailed
        ? [{ type: "other", label, output: result.text, outcome: "failed" }]
        : events(args, result, label);
    },
  };
}

function read(args: Json, result: Result, label: string): Event[] | undefined {
  return readEvents(result.text) ?? looking().events(args, result, label);
}

function changeOf({ oldString, newString, replaceAll }: Json): Change {
  if (oldString === "") return { type: "written", text: asString(newString) };
  const [old = "", text = ""] = [oldString, newString].map((each) => asString(each).replaceAll("\r\n", "\n"));
  if (!replaceAll) return { type: "replaced", old, text, loose: true };
  // opencode hands the new text to String.replaceAll, which expands these patterns.
  return /\$[$&`']/.test(text) ? { type: "unknown" } : { type: "replaced", old, text, all: true, loose: true };
}

function edit(args: Json, { text }: Result): Event[] | undefined {
  if (!text.startsWith("Edit applied successfully.")) return undefined;
  return [{ type: "edited", path: asString(args.filePath), change: changeOf(args) }];
}

function write({ filePath, content }: Json, { text }: Result): Event[] | undefined {
  if (!text.startsWith("Wrote file successfully.")) return undefined;
  return [{ type: "edited", path: asString(filePath), change: { type: "written", text: asString(content) } }];
}

function applyPatch({ patchText }: Json, { text }: Result): Event[] | undefined {
  return text.startsWith("Success. Updated the following files:\n") ? patchEvents(asString(patchText)) : undefined;
}

/** opencode does not tell the model a command's exit status. */
function bash(args: Json, { text, failed }: Result): Event[] | undefined {
  if (failed) return undefined;
  const [cut = ""] = START_CUT.exec(text) ?? [];
  const [stopped = ""] = STOPPED.exec(text.slice(-1_000)) ?? [];
  const printed = text.slice(cut.length, text.length - stopped.length);
  const output = printed === "(no output)" ? "" : printed;
  const directory = asString(args.workdir) || undefined;
  const ran = { type: "ran", command: asString(args.command), directory, output } as const;
  if (stopped) return [{ ...ran, outcome: "stopped" }];
  // A text without a newline may be a plugin's error, and "..." opens the last part of an interrupted command's output.
  if (output !== "" && (!output.includes("\n") || output.startsWith("...\n\n"))) return [ran];
  return [{ ...ran, stretches: cut ? ["", output.slice(output.indexOf("\n") + 1)] : [output] }];
}

function todowrite({ todos }: Json, { text }: Result): Event[] | undefined {
  if (!/^\[(?:\]$|\n {2}\{\n)/.test(text)) return undefined;
  const tasks = asObjects(todos).map(({ content, status }) => ({ text: asString(content), status: asString(status) }));
  return [{ type: "listed", tasks }];
}

function task(args: Json, { text }: Result, label: string): Event[] {
  const delegated = { type: "delegated", task: asString(args.description) } as const;
  const agent = taskIn(text);
  if (agent?.isRunning) return [{ ...delegated, handle: { kind: "task", id: agent.id } }];
  if (agent) return [delegated, { type: "reported", text: agent.report }];
  const outcome = /^(?:Subagent failed |Task cancelled$)/.test(text) ? "failed" : undefined;
  return [delegated, { type: "other", label, output: text, outcome }];
}

/** The result lists `"question"="answer"` and escapes nothing, so only the next question shows where an answer ends. */
function question(args: Json, { text }: Result): Event[] | undefined {
  const asked = asObjects(args.questions);
  const marks = asked.map((each, at) => `${at > 0 ? '", ' : ""}"${asString(each.question)}"="`);
  let rest = ANSWERS.exec(text)?.[1] ?? "";
  const events: Event[] = [];
  for (const [at, each] of asked.slice(0, MOST_QUESTIONS).entries()) {
    const [mark = "", next] = marks.slice(at, at + 2);
    const end = next ? rest.indexOf(next, mark.length) : rest.length;
    if (!rest.startsWith(mark) || end < 0) return undefined;
    const answer = rest.slice(mark.length, end);
    const question = withOptions(each.question, each.options);
    if (answer !== "Unanswered") events.push({ type: "answered", question, text: answer });
    rest = rest.slice(end);
  }
  return events;
}

function skill(args: Json, result: Result, label: string): Event[] | undefined {
  const name = /^<skill_content name="([^"\n]{1,200})">\n/.exec(result.text)?.[1];
  return name ? [{ type: "loaded", name, text: result.text }] : looking().events(args, result, label);
}

export const tools: Record<string, Tool> = {
  read: tool(["filePath"], read, NOT_READ),
  edit: tool(["filePath", "oldString", "newString"], edit, NOT_EDITED),
  write: tool(["filePath", "content"], write),
  apply_patch: tool(["patchText"], applyPatch, NOT_PATCHED),
  bash: tool(["command"], bash, /^Invalid timeout value: /),
  todowrite: { ...tool(["todos"], todowrite), sets: "tasks" },
  task: {
    ...tool(
      ["description", "prompt", "subagent_type"],
      task,
      /^(?:Unknown agent type: |Subagent depth |Background subagents )/,
    ),
    sets: "files",
  },
  question: tool(["questions"], question),
  skill: tool(["name"], skill),
  plan_exit: looking(),
  glob: looking("pattern"),
  grep: looking("pattern"),
  lsp: looking("operation", "filePath"),
  webfetch: looking("url"),
  websearch: looking("query"),
};

export const results: Client["results"] = {
  refused:
    /^(?:Error: )?The user (?:rejected permission to use this specific tool call(?:\.| with the following feedback: (?<reason>[\s\S]*))|has specified a rule which prevents you from using this specific tool call\..*|dismissed this question)$/,
  // A call that was interrupted may have done its work all the same.
  cleared: /^(?:\[Old tool result content cleared\]|\[Tool execution was interrupted\]|Tool execution aborted)$/,
};
