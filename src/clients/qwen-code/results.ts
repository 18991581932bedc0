// What Qwen Code writes into the result of any tool. A call that fails returns its error's message, with no mark around it.
import type { Event } from "../../compaction/ledger/events.ts";
import type { Client, Tool } from "../client.ts";

const REMINDER = "\n\n<system-reminder>\n";
const ADDED = ["--- Rule from: ", "The following skill(s) became available via the Skill tool "];
const INVALID = /^(?:params(?:\/\S{1,200})? must |Deferred tool "\w+" \(called through tool_call\) rejected )/;
const NOT_RUN = [
  String.raw`\[tool_call bridge refused\] .*`,
  String.raw`(?:\[tool_call bridge cancelled\] )?\[Operation Cancelled\] Reason: (?:User did not allow tool call|Tool call cancelled (?:before execution|while in queue)\.)`,
  String.raw`Qwen Code requires permission to use .{1,1000}, but that permission was declined\b.*`,
  String.raw`This "[\w.-]+" invocation was denied by permission rules\..*`,
  String.raw`Tool "[\w.-]+" (?:not found in registry|is a built-in tool that is disabled by default)\..*`,
  "Tool blocked by plan mode: .*",
];
/** Any other call that was cancelled may have done its work all the same. */
const UNSEEN = [
  String.raw`\[Old tool result content cleared\]`,
  String.raw`\[Pruned\] .{1,300}`,
  String.raw`\[Operation Cancelled\] Reason: (?:User intentionally cancelled|The tool had already completed|Tool call cancelled by user).*`,
  "Tool execution result was not recorded — .*",
];

/** The openings of a result of which Qwen Code has kept only a part. */
export const CUT = /^(?:Tool output was too large and has been truncated|Tool output truncated\.|<persisted-output>)/;

export function failure(label: string, output: string): Event[] {
  return [{ type: "other", label, output, outcome: "failed" }];
}

/** An error's message is one line. Advice may follow it in a paragraph of its own. */
function isError(text: string, errors: RegExp | undefined): boolean {
  const end = text.indexOf("\n");
  return (end < 0 || /^\n\n\S/.test(text.slice(end, end + 3))) && (INVALID.test(text) || !!errors?.test(text));
}

/** `errors` matches the openings of the results of calls that have changed nothing. */
export function tool(params: string[], events: Tool["events"], errors?: RegExp): Tool {
  return {
    params,
    events: (args, result, label) =>
      !result.passed && isError(result.text, errors) ? failure(label, result.text) : events(args, result, label),
  };
}

/** The rules and skills that a path has brought into play follow the tool's text, in one reminder. */
function addedAt(text: string): number {
  const at = text.endsWith("\n</system-reminder>") ? text.lastIndexOf(REMINDER) : -1;
  return at >= 0 && ADDED.some((opening) => text.startsWith(opening, at + REMINDER.length)) ? at : -1;
}

export const results: Client["results"] = {
  addedAt,
  refused: new RegExp(`^(?:${NOT_RUN.join("|")})$`),
  cleared: new RegExp(`^(?:${UNSEEN.join("|")})$`),
};
