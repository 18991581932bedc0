// Hermes's shell, and the processes that it leaves running.
import { asObjects, asString, type Json } from "../../base/json.ts";
import type { Event, Outcome } from "../../compaction/ledger/events.ts";
import type { Tool } from "../client.ts";
import { errorEvents, jsonTool, MASKED } from "./results.ts";

const GAP = /\n\n\.\.\. \[OUTPUT TRUNCATED - [\d,]+ chars omitted out of [\d,]+ total\] \.\.\.\n\n/;
/** The note that ends the output of a command which Hermes has stopped, by the exit code that Hermes then gives. */
const STOPPED: Record<number, RegExp> = {
  124: /\n?\[Command timed out after \S+s\]$/,
  130: /\n?\[Command interrupted\]$/,
};

/** Hermes strips the white space around an output and cuts it within lines, so each line at an edge is left out. */
function stretchesOf(output: string): string[] | undefined {
  if (MASKED.test(output)) return undefined;
  if (output === "") return [""];
  const pieces = output.split(GAP);
  const inner = (piece: string, at: number): string =>
    piece
      .split("\n")
      .slice(1, at < pieces.length - 1 ? -1 : undefined)
      .join("\n");
  return ["", ...pieces.map(inner)];
}

function terminal(args: Json, fields: Json, label: string): Event[] | undefined {
  const { exit_code: code, session_id: id } = fields;
  const directory = asString(args.workdir) || undefined;
  const ran = { type: "ran", command: asString(args.command), directory, output: "" } as const;
  if (code === 124 && fields.error) return [{ ...ran, outcome: "stopped" }];
  if (fields.error || fields.status) return errorEvents(fields, label);
  if (typeof id === "string") return [{ ...ran, handle: { kind: "session", id } }];
  if (typeof code !== "number") return undefined;
  const output = asString(fields.output);
  const [note] = STOPPED[code]?.exec(output.slice(-100)) ?? [];
  if (note) return [{ ...ran, output: output.slice(0, -note.length), outcome: "stopped" }];
  const outcome = code === 0 ? "succeeded" : "failed";
  return [{ ...ran, output, outcome, stretches: stretchesOf(output), trimmed: true }];
}

/** Undefined while the process runs. */
function outcomeOf({ status, exit_code: code, completion_reason: reason }: Json): Outcome | undefined {
  if (status === "killed" || reason === "killed") return "stopped";
  if (status !== "exited" && status !== "already_exited" && status !== "not_found") return undefined;
  if (typeof code !== "number" || reason === "lost") return "unseen";
  return code === 0 ? "succeeded" : "failed";
}

function polled(id: unknown, fields: Json): Event {
  const output = asString(fields.output ?? fields.output_preview);
  return { type: "polled", id: String(id), output, outcome: outcomeOf(fields) };
}

function process(args: Json, fields: Json, label: string): Event[] {
  if (args.action === "list") return asObjects(fields.processes).map((each) => polled(each.session_id, each));
  if (fields.error && !outcomeOf(fields)) return errorEvents(fields, label);
  const typed: Event[] = args.data ? [{ type: "touched", text: asString(args.data) }] : [];
  return [...typed, polled(args.session_id, fields)];
}

export const terminalTools: Record<string, Tool> = {
  terminal: { ...jsonTool(["command"], terminal), keepsDirectory: "agent" },
  process: jsonTool(["action"], process),
};
