// What all of Hermes's results share. A tool returns a JSON object on one line, and Hermes may add notes after it.
import { asString, isObject, type Json, tryParse } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Client, Tool } from "../client.ts";

const ADDED =
  /\n\n?\[(?:OUT-OF-BAND USER MESSAGE|Subdirectory context discovered: |Tool loop |Hint: Results truncated)/;
/** Hermes wraps a page or another server's text, and takes this tag out of what it wraps. */
const WRAPPER_END = "\n</untrusted_tool_result>";
const REASON = /^BLOCKED: .{0,200}? Reason given by the user: "/;
/** The forms in which Hermes hides what looks like a secret. A line that holds one is not the file's own. */
export const MASKED = /«redacted|\[REDACTED PRIVATE KEY\]|(?<![*/])\*{3,4}(?![*/])|[\w-]{4}\.\.\.[\w=+/-]{4}/;

export const results: Client["results"] = {
  addedAt(text) {
    const from = text.startsWith("<untrusted_tool_result ") ? Math.max(0, text.indexOf(WRAPPER_END)) : 0;
    const at = text.slice(from).search(ADDED);
    return at < 0 ? -1 : from + at;
  },
  refused: /^\[Tool execution skipped — .*\]$/,
  // Hermes's own compression leaves a gist that opens with the tool's name. A cancelled call may have started.
  cleared:
    /^\[(?:\w{1,80}\] |Old tool output cleared|Duplicate tool output|Result unavailable|Orphan recovery: |Tool execution cancelled)[\s\S]{0,1000}$/,
};

/** The events of a result that reports an error. */
export function errorEvents({ error, status }: Json, label: string): Event[] {
  const output = asString(error);
  if (status !== "blocked" && status !== "pending_approval" && !output.startsWith("BLOCKED: ")) {
    return [{ type: "other", label, output, outcome: "failed" }];
  }
  const [opening] = REASON.exec(output) ?? [];
  const reason = opening && output.slice(opening.length, output.lastIndexOf('". The user has NOT'));
  const refused: Event = { type: "other", label, output: "", outcome: "refused" };
  return reason ? [refused, { type: "relayed", text: reason }] : [refused];
}

/** A tool whose `events` are given its result's fields. */
export function jsonTool(
  params: string[],
  events: (args: Json, fields: Json, label: string) => Event[] | undefined,
): Tool {
  return {
    params,
    events(args, { text }, label) {
      const fields = tryParse(text);
      return isObject(fields) ? events(args, fields, label) : undefined;
    },
  };
}
