// Cline has the model write its calls as XML, and sends each tool's output as a user message.
import type { Part, ResultPart, View } from "../../compaction/view.ts";
import { DETAILS, isNotice, LEAD_IN } from "./notices.ts";
import { TOOL_NAMES } from "./tools.ts";

/** A call that is written as text has no id, so its tool's name stands for one. */
const ID_PREFIX = "text-tool:";
const MOST_CALLS = 20;
const CALL = new RegExp(`<(${TOOL_NAMES.join("|")})>`);
const ARGUMENT = /\s*<(\w{1,40})>/y;
export const HEADING = new RegExp(
  String.raw`^\[(${TOOL_NAMES.join("|")}|subagents)(?: (?:for|to) [^]{0,100000}?)?\] Result:\n?`,
);
/** Cline puts all that a person types between tags. A workflow that the person has invoked comes first. */
const TYPED = new RegExp(
  String.raw`^(?:<explicit_instructions [^]{0,100000}?</explicit_instructions>|${LEAD_IN})?\s{0,8}(?=<(task|feedback|answer|user_message)>)`,
);

/** The id of the next call or result of this tool in a message that has these `parts` so far. */
function idFor(name: string, parts: Part[]): string {
  const id = ID_PREFIX + name;
  const earlier = parts.filter((part) => "id" in part && part.id.split("#", 1)[0] === id).length;
  return earlier > 0 ? `${id}#${earlier + 1}` : id;
}

/** The elements that make up all of `body`, or undefined if it holds anything else. */
function argumentsIn(body: string): Record<string, string> | undefined {
  const entries: [string, string][] = [];
  for (let at = 0; at < body.length; ) {
    ARGUMENT.lastIndex = at;
    const name = ARGUMENT.exec(body)?.[1];
    // A file's content may hold the very tag that closes it.
    const isContent = name === "content" && !entries.some(([key]) => key === name);
    const close = isContent ? body.lastIndexOf("</content>") : body.indexOf(`</${name}>`, ARGUMENT.lastIndex);
    if (!name || close < ARGUMENT.lastIndex) return undefined;
    entries.push([name, body.slice(ARGUMENT.lastIndex, close).trim()]);
    at = close + name.length + 3;
  }
  return Object.fromEntries(entries);
}

/** A reply's text, as its words and its calls. */
function splitCalls(text: string): Part[] {
  const parts: Part[] = [];
  let rest = text;
  for (let count = 0; count < MOST_CALLS; count++) {
    const opening = CALL.exec(rest);
    const name = opening?.[1] as string;
    const end = opening ? rest.indexOf(`</${name}>`, opening.index) : -1;
    if (!opening || end < 0) break;
    const args = argumentsIn(rest.slice(opening.index + opening[0].length, end).trim());
    if (!args) break;
    parts.push({ type: "text", text: rest.slice(0, opening.index) });
    parts.push({ type: "call", id: idFor(name, parts), name, input: JSON.stringify(args) });
    rest = rest.slice(end + name.length + 3);
  }
  parts.push({
    type: "text",
    text: rest.replace(/^\s{0,8}\[Response interrupted by a tool use result[^\]]{0,200}\]/, ""),
  });
  return parts.filter((part) => part.type !== "text" || /\S/.test(part.text));
}

/** A text that holds a person's words, as those words and what Cline has put around them. */
function splitTyped(text: string): Part[] | undefined {
  const [before, tag] = TYPED.exec(text) ?? [];
  const close = before === undefined ? -1 : text.indexOf(`</${tag}>`, before.length);
  if (before === undefined || close < 0) return undefined;
  const end = close + `</${tag}>`.length;
  const parts = [
    { type: "injected", text: before },
    { type: "text", text: text.slice(before.length, end) },
    { type: "injected", text: text.slice(end) },
  ] as const;
  return parts.filter((part) => /\S/.test(part.text));
}

/**
 * A user message's parts, with tools' output as results. Output may follow its heading in parts of its own. A result keeps
 * a short heading, so that a message which is made of that result's text reads as a result again.
 */
function joinResults(parts: Part[]): Part[] {
  const joined: Part[] = [];
  // Output that comes with an image has no heading. Beside the details, a text without a person's tags is output.
  const hasDetails = parts.some((part) => part.type === "text" && part.text.startsWith(DETAILS));
  let result: ResultPart | undefined;
  let lastHeading: string | undefined;
  let opening = "";
  for (const part of parts) {
    if (part.type !== "text") {
      joined.push(part);
      continue;
    }
    const { text } = part;
    // What follows a bare heading is output, whatever it begins with.
    const isAwaited = !!result && result.text === opening;
    const [heading, name = ""] = (!isAwaited && HEADING.exec(text)) || [];
    const isFeedback = result?.id === `${ID_PREFIX}attempt_completion` && text.startsWith("<feedback>");
    const own =
      isAwaited || isFeedback
        ? undefined
        : (splitTyped(text) ?? (isNotice(text) && [{ type: "injected", text } as const]));
    if (own) joined.push(...own);
    else if (heading ? heading !== lastHeading && joined.length < 10 * MOST_CALLS : !result && hasDetails) {
      const id = idFor(name === "subagents" ? "use_subagents" : name, joined);
      opening = heading ? `[${name}] Result:\n` : "";
      // One text can stand for a message only where that message has one result, with a heading.
      const isStructured = !heading || !!result;
      result = { type: "result", id, text: opening + text.slice(heading?.length), failed: false, isStructured };
      lastHeading = heading;
      joined.push(result);
    } else if (result) result.text += isAwaited ? text : `\n${text}`;
    else joined.push(part);
  }
  return joined;
}

export function clineView(view: View): View {
  const { parts } = view;
  if (view.role === "model" && !parts.some(({ type }) => type === "call")) {
    return { ...view, parts: parts.flatMap((part) => (part.type === "text" ? splitCalls(part.text) : part)) };
  }
  if (view.role !== "user") return view;
  const joined = joinResults(parts);
  const has = (type: Part["type"]): boolean => joined.some((part) => part.type === type);
  return { ...view, role: has("result") && !has("text") ? "tool" : "user", parts: joined };
}
