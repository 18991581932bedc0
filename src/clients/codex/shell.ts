// Codex's tools for running commands. Each command gets a new shell.
import { asString, type Json, strings } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Tool } from "../client.ts";
import { abortedOutcome, type Printed, printedIn } from "./output.ts";
import { leadingPatch, NOT_APPLIED, patchCallEvents, withPatches } from "./patches.ts";

const FAILED = /^(?:exec_command failed|execution error|failed in sandbox)\b/;
const GONE = /^write_stdin failed: Unknown process id/;
/** The words before a script that a shell is given. */
const GIVEN_SCRIPT = /(?:^|[\\/])(?:(?:ba|z|da)?sh|pwsh|powershell)(?:\.exe)?(?: -No\w{1,20}){0,3} -(?:l?c|Command)$/;
const CONTROL_C = "\u0003";

function commandIn({ cmd, command }: Json): string {
  const words = strings(cmd ?? command);
  if (words.length === 1 || GIVEN_SCRIPT.test(words.slice(0, -1).join(" "))) return words.at(-1) as string;
  return words.map((word) => (/^[\w./=:,@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

export function directoryIn({ workdir, working_directory }: Json): string | undefined {
  return asString(workdir ?? working_directory) || undefined;
}

/** The events of a command that printed this. */
export function commandEvents(args: Json, printed: Printed, label: string): Event[] {
  const [command, directory] = [commandIn(args), directoryIn(args)];
  const leading = leadingPatch(command, directory);
  // Codex applies a patch that stands alone by itself, with no shell.
  const isAlone = leading && !leading.rest.trim() && !printed.outcome && !printed.handle;
  const edits = isAlone && patchCallEvents(leading.patch, printed.output, label, leading.directory);
  // A terminal rewrites what passes through it.
  const stretches = args.tty ? undefined : printed.stretches;
  return edits || withPatches({ type: "ran", command, directory, ...printed, stretches });
}

/** The events of a poll of a session, or of keys that were sent to one. */
export function pollEvents({ session_id, chars }: Json, { output, outcome }: Printed): Event[] {
  const keys = asString(chars);
  const isStopped = outcome === "failed" && keys.includes(CONTROL_C);
  const polled: Event = { type: "polled", id: String(session_id), output, outcome: isStopped ? "stopped" : outcome };
  return /\w/.test(keys) ? [{ type: "touched", text: keys }, polled] : [polled];
}

function running(param: string): Tool {
  return {
    params: [param],
    events(args, { text }, label) {
      const [program, patch] = strings(args.command);
      if (patch && /^apply_?patch$/.test(program ?? "")) return patchCallEvents(patch, text, label, directoryIn(args));
      if (NOT_APPLIED.test(text)) return patchCallEvents("", text, label);
      const outcome = FAILED.test(text) ? "failed" : abortedOutcome(text);
      const printed = outcome ? { output: outcome === "failed" ? text : "", outcome } : printedIn(text);
      return printed && commandEvents(args, printed, label);
    },
  };
}

export const SHELL_TOOLS: Record<string, Tool> = {
  exec_command: running("cmd"),
  shell: running("command"),
  shell_command: running("command"),
  local_shell_call: running("command"),
  write_stdin: {
    params: ["session_id"],
    events(args, { text }, label) {
      if (GONE.test(text)) return pollEvents(args, { output: "", outcome: "unseen" });
      if (text.startsWith("write_stdin failed: ")) return [{ type: "other", label, output: text, outcome: "failed" }];
      // An interrupted poll leaves the process running.
      const printed = abortedOutcome(text) ? { output: "" } : printedIn(text);
      return printed && pollEvents(args, printed);
    },
  },
};
