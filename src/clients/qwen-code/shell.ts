// Qwen Code's tools for commands. Each command has a shell of its own, so a `cd` does not last.
import { asString, type Json } from "../../base/json.ts";
import type { Event, Ran } from "../../compaction/ledger/events.ts";
import type { Result, Tool } from "../client.ts";
import { CUT, tool } from "./results.ts";

const NOT_RUN =
  /^(?:Blocked: (?:standalone )?sleep |Refusing to run `git commit` in background mode: |Command was cancelled by user before it could start\.)/;
const HEADING = /^Directory: .{1,2000}\nOutput \(stdout and stderr combined\): /;
const PREVIEW = "\n\nTruncated part of the output:\n";
const FOOTER = /^\nExecution Error: (.*)\nExit Code: (\S+)\nSignal: (\S+)\nProcess Group PGID: (\S+)(?:\n\n|$)/;
const NONE = "(none)";
const STOPPED =
  /^Command (?:timed out after \d+ms|was cancelled by user) before it could complete\.(?: Below is the output before it (?:timed out|was cancelled):\n| There was no output before it (?:timed out|was cancelled)\.|$)/;
const STARTED = /^(?:Background shell|(Monitor)) started\.\nid: (\w{1,100})\n/;
const MOVED =
  /^Foreground command "[\s\S]{1,4000}?" (?:promoted to|was moved to the) background as (bg_\w+)[.,].*\nStatus: running\./;
const ENDED =
  /^(?:Cancellation requested for background shell|Cancelled paused background agent|Monitor) "([^"\n]{1,200})"(?: cancelled)?\./;

type Ending = Pick<Ran, "output" | "outcome" | "stretches">;

/** How a command ended, from the report around its output. */
function endingOf(report: string, isCut: boolean): Ending | undefined {
  const stopped = STOPPED.exec(report);
  if (stopped) return { output: report.slice(stopped[0].length), outcome: "stopped" };
  const start = HEADING.exec(report)?.[0].length;
  const end = report.lastIndexOf("\nExecution Error: ");
  const footer = start !== undefined && end >= start ? FOOTER.exec(report.slice(end)) : null;
  if (!footer) return undefined;
  const [, error, code, signal, group] = footer;
  const printed = report.slice(start, end);
  const output = printed === "(empty)" ? "" : printed;
  const isSignalled = signal !== NONE && signal !== "0";
  const outcome = isSignalled ? "stopped" : code === "0" && error === NONE ? "succeeded" : "failed";
  // A command has a process group only in a terminal, which turns tabs into spaces.
  if (isCut || group !== NONE || !output.includes("\n")) return { output, outcome };
  // Qwen Code trims the output, so its first line may have lost its indentation.
  return { output, outcome, stretches: ["", output.slice(output.indexOf("\n") + 1)] };
}

function run(args: Json, { text }: Result): Event[] | undefined {
  const directory = asString(args.directory) || undefined;
  const ran = { type: "ran", command: asString(args.command), directory, output: "" } as const;
  const [, monitor, id = MOVED.exec(text)?.[1]] = STARTED.exec(text) ?? [];
  if (id) return [{ ...ran, handle: { kind: monitor ? "monitor" : "background shell", id } }];
  // Qwen Code carries out a simple `sed -i` by itself, once a person has approved it.
  if (/^sed edit (?:applied|made no changes) to .*\.$/.test(text)) return [{ ...ran, outcome: "succeeded" }];
  const preview = CUT.test(text) ? text.indexOf(PREVIEW) : -1;
  const ending = endingOf(preview < 0 ? text : text.slice(preview + PREVIEW.length), preview >= 0);
  return ending && [{ ...ran, ...ending }];
}

/** A sub-agent that is still at work ends only with the notification that follows. */
function stop(_: Json, { text }: Result, label: string): Event[] {
  const id = ENDED.exec(text)?.[1];
  return [id ? { type: "polled", id, output: "", outcome: "stopped" } : { type: "other", label, output: text }];
}

export const shellTools: Record<string, Tool> = {
  run_shell_command: tool(["command"], run, NOT_RUN),
  monitor: tool(["command"], run),
  task_stop: tool(["task_id"], stop, /^Task not found: /),
};
