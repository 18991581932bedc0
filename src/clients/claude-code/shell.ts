// Claude Code's shell, and the tools that watch or stop what runs in the background.
import { asObject, asString, type Json, tryParse } from "../../base/json.ts";
import type { Event, Handle, Outcome, Ran } from "../../compaction/ledger/events.ts";
import type { Result, Tool } from "../client.ts";
import { STOPPED } from "./results.ts";

const EXIT_CODE = /^Exit code \d+(?:\n|$)/;
const NO_OUTPUT = "(Bash completed with no output)";
const BACKGROUND =
  /(?:^|\n)Command (?:running in background with|was manually backgrounded by user with|.{0,100}moved to the background) \(?ID: (\w+).{0,2000}$/;
const MODIFIED = /(?:^|\n)\[This command modified \d+ files? .{1,5000}\]$/;
const RESET = /(?:^|\n)Shell cwd was reset to (.{1,4096})$/;
const PREVIEW =
  /^<persisted-output>\n.{1,4200}\n\nPreview \(first .{1,20}\):\n([\s\S]*?)\n(?:\.\.\.\n)?<\/persisted-output>/;
const CUT = /\n\n\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\./;
const ABORTED = "<error>Command was aborted before completion</error>";
/** Claude Code reports no failure for a status of 1 where one of these programs ends the command. */
const EXCUSED = /(?:^|[;&|(\n]) {0,8}(?:git )?(?:[ef]?grep|rg|diff|cmp|find|test|\[)\s/;
const OUTCOMES = new Map<string | undefined, Outcome>([
  ["completed", "succeeded"],
  ["failed", "failed"],
  ["killed", "stopped"],
  ["stopped", "stopped"],
]);

export function handleOf(id: string): Handle {
  return { kind: "task", id };
}

/** Undefined for a task that runs on. */
export function outcomeOf(status: string | undefined): Outcome | undefined {
  return OUTCOMES.get(status);
}

/** The text in the first element of this name, which ends at the last closing tag if it `mayHoldTags`. */
export function element(text: string, name: string, mayHoldTags = false): string | undefined {
  const from = text.indexOf(`<${name}>`);
  const to = mayHoldTags ? text.lastIndexOf(`</${name}>`) : text.indexOf(`</${name}>`, from);
  return from >= 0 && to > from ? text.slice(from + name.length + 2, to).trim() : undefined;
}

/** Only the start of an output that was cut is taken as whole lines: its end may be cut too, without a mark. */
function printed(text: string): Pick<Ran, "output" | "stretches"> {
  if (text === NO_OUTPUT) return { output: "", stretches: [""] };
  const preview = PREVIEW.exec(text)?.[1];
  // A reminder that no notice knows may be the client's or the program's.
  const reminder = text.trimEnd().endsWith("</system-reminder>") ? text.indexOf("<system-reminder>") : -1;
  const cut = preview?.length ?? CUT.exec(text)?.index ?? reminder;
  if (cut < 0) return text.startsWith("<persisted-output>") ? { output: text } : { output: text, stretches: [text] };
  const start = (preview ?? text).slice(0, cut).trimEnd();
  return { output: text, stretches: [start.slice(0, Math.max(0, start.lastIndexOf("\n"))), ""] };
}

function shell(args: Json, { text: whole, failed, passed }: Result): Event[] {
  const text = whole.replace(MODIFIED, "");
  const command = asString(args.command);
  const ran: Ran = { type: "ran", command, output: "" };
  if (!passed && STOPPED.test(text)) return [{ ...ran, outcome: "stopped" }];
  const status = passed ? undefined : EXIT_CODE.exec(text)?.[0];
  // The shell stays where it was after a command that fails, and both streams of such a command are trimmed and joined.
  if (status) return [{ ...ran, output: text.slice(status.length), outcome: "failed" }];
  // A host program words its own refusals, so this command may never have run.
  if (failed) return [{ ...ran, output: text, unverified: true }];
  if (text.endsWith(ABORTED)) return [{ ...ran, output: text.slice(0, -ABORTED.length), outcome: "stopped" }];
  const background = BACKGROUND.exec(text);
  // The words for a call that asked for the background are a program's own in the result of any other.
  if (background?.[0].includes("running in background") && !args.run_in_background)
    return [{ ...ran, output: text, unverified: true }];
  if (background)
    return [{ ...ran, output: text.slice(0, background.index), handle: handleOf(background[1] as string) }];
  const reset = RESET.exec(text);
  const outcome = EXCUSED.test(command) ? undefined : "succeeded";
  const ended: Ran = { ...ran, ...printed(text.slice(0, reset?.index)), trimmed: true, outcome };
  return reset ? [ended, { type: "entered", directory: reset[1] as string }] : [ended];
}

/** The status stands before the output, which may hold the same tags. */
function poll(param: string, tag: string): Tool {
  return {
    params: [param],
    events(args, { text }) {
      const head = text.split(/<(?:output|stdout|stderr)>/, 1)[0] as string;
      const status = element(head, "status");
      if (!status) return undefined;
      const [id, output] = [asString(args[param]), element(text, tag, true) ?? ""];
      const outcome = Number(element(head, "exit_code")) && status === "completed" ? "failed" : outcomeOf(status);
      const isAgent = element(head, "task_type")?.endsWith("_agent");
      return [isAgent && outcome ? { type: "reported", id, text: output } : { type: "polled", id, output, outcome }];
    },
  };
}

const stop: Tool = {
  params: [],
  events(args, { text }) {
    const fields = asObject(tryParse(text));
    if (!/^Successfully (?:stopped|killed) /.test(asString(fields.message))) return undefined;
    const id = asString(fields.task_id ?? args.task_id ?? args.shell_id);
    const isAgent = /_(?:agent|workflow)$/.test(asString(fields.task_type));
    return [isAgent ? { type: "reported", id, text: "" } : { type: "polled", id, output: "", outcome: "stopped" }];
  },
};

export const SHELL_TOOLS: Record<string, Tool> = {
  Bash: { params: ["command"], events: shell, keepsDirectory: "shell" },
  Monitor: {
    params: ["command"],
    events(args, { text }) {
      const id = /^Monitor started \(task (\w+)/.exec(text)?.[1];
      return id ? [{ type: "ran", command: asString(args.command), output: "", handle: handleOf(id) }] : undefined;
    },
  },
  TaskOutput: poll("task_id", "output"),
  BashOutput: poll("bash_id", "stdout"),
  TaskStop: stop,
  KillShell: stop,
};
