// Two corrections to the view of Qwen Code's messages: a call of a deferred tool, and its own text that has no usable opening.
import { asString, isObject, tryParse } from "../../base/json.ts";
import type { Part, View } from "../../compaction/view.ts";

export const ATTACHED = "--- Content from referenced files ---";
const ATTACHED_END = "\n--- End of content ---";
/** Qwen Code's own summary opens with the model's words, so only its last sentence marks it. */
const SUMMARY_END =
  /\n\nResume the prior task using the summary above\. Continue from the last in-flight step; .{1,200}$/;

/** The model reaches a deferred tool, such as `agent` or an MCP server's, through `tool_call`. */
function unwrapped(part: Part): Part {
  if (part.type !== "call" || part.name !== "tool_call") return part;
  const call = tryParse(part.input);
  if (!isObject(call) || !isObject(call.arguments) || !asString(call.name)) return part;
  return { ...part, name: asString(call.name), input: JSON.stringify(call.arguments) };
}

/** The files that a person names with "@" follow their words. A file may hold the closing mark too, so the last one counts. */
function splitAttached(text: string): Part[] | undefined {
  const start = text.indexOf(`\n${ATTACHED}\n`);
  const closing = text.lastIndexOf(ATTACHED_END);
  if (start < 0 || closing < start) return undefined;
  const end = closing + ATTACHED_END.length;
  const rest = text.slice(end).trim();
  // Marks with anything but reminders after them are part of another text, such as a command's output.
  if (rest && !(rest.startsWith("<system-reminder>") && rest.endsWith("</system-reminder>"))) return undefined;
  return [
    { type: "text", text: text.slice(0, start).trimEnd() },
    { type: "injected", text: text.slice(start + 1, end) },
    { type: "text", text: rest },
  ];
}

/** For some models Qwen Code joins a message's texts with blank lines, and for others an attached file is several parts. */
function userParts(parts: Part[]): Part[] {
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
  const texts: Part[] | undefined = SUMMARY_END.test(text.slice(-400))
    ? [{ type: "injected", text }]
    : splitAttached(text);
  return texts ? [...parts.filter(({ type }) => type !== "text"), ...texts] : parts;
}

export function qwenView(view: View): View {
  if (view.role === "model") return { ...view, parts: view.parts.map(unwrapped) };
  return view.role === "user" ? { ...view, parts: userParts(view.parts) } : view;
}
