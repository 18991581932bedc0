// What Claude Code writes in the place of any tool's result.
import type { Tool } from "../client.ts";

const REJECTED = String.raw`(?:The user doesn't want to proceed with this tool use|Permission for this tool use was denied)\. The tool use was rejected \([^)]{0,100}\)\. `;
const MEMORY_HINT = String.raw`\n\nNote: The user's next message may contain a correction`;
const CORRECTION = "Correction to the text above: this call was stopped while running";

const REFUSALS = [
  String.raw`${REJECTED}(?:To tell you how to proceed, the|The) user said:\n(?<reason>[^]*?)(?=${MEMORY_HINT}|$)`,
  `${REJECTED}(?![^]{0,200}${CORRECTION})`,
  "The user doesn't want to take this action right now",
  String.raw`Permission to use \S{1,200} [^]{0,4000}?has been denied`,
  "Permission for this action (?:has been denied|was denied|was not settled)",
  "Claude requested permissions to ",
  "This command requires approval",
  String.raw`.{1,4200} needs approval\. .{0,4200}Claude Code asks before`,
  "Auto mode is unavailable: ",
  String.raw`Cannot \w{1,20} .{1,4096} while in plan mode\.`,
  String.raw`PreToolUse:\S{1,200} hook (?:blocking )?error`,
  "<tool_use_error>(?:Sibling tool call errored|Cancelled: parallel tool call)",
];

export const REFUSED = new RegExp(`^(?:${REFUSALS.join("|")})[^]*`);

export const CLEARED = /^\[Old tool result content cleared\]$/;

/** The user stopped the call while it ran, so any part of its work may be done. */
export const STOPPED = new RegExp(
  String.raw`^(?:${REJECTED}[^]{0,200}${CORRECTION}|\[Request interrupted by user for tool use\])`,
);

/** Claude Code checks a call before it runs the tool, and wraps the fault in a tag. Such a call has changed nothing. */
export function checked(tool: Tool): Tool {
  return {
    ...tool,
    events(args, result, label) {
      const fault = result.passed ? undefined : /^<tool_use_error>([\s\S]*)<\/tool_use_error>/.exec(result.text)?.[1];
      if (fault === undefined) return tool.events(args, result, label);
      return [{ type: "other", label, output: fault, outcome: "failed" }];
    },
  };
}
