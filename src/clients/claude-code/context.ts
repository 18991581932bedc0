// The context that Claude Code gives its model. For some models each piece has a `<system-reminder>` to itself, in a user
// message or after a result. For others the pieces are joined by blank lines, in a system message.
import { asObject, asString, tryParse } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Notice } from "../client.ts";
import { skillLoaded } from "./skills.ts";

/** How a piece opens, as a regular expression's source, and what its whole text means. */
type Piece = [opening: string, events: (text: string) => Event[]];

export const ANYWHERE: Notice["in"] = ["user", "system", "tool"];
export const PIECE_START = String.raw`(?<=^|\n\n|<system-reminder>\n?)`;
export const REMINDER_END = String.raw`\n?</system-reminder>|$`;

const DIRECTORY = /^ - Primary working directory: (.{1,4096}?)(?: \(was .{1,4096}\))?$/m;
const TRUNCATED_SKILL = "[... skill content truncated for compaction";

function nothing(): Event[] {
  return [];
}

function loaded(name: string): (text: string) => Event[] {
  return (text) => [{ type: "loaded", name, text }];
}

/** A later list may hold only what is new, so a list replaces only one that has the same first entry. */
function list(name: string): (text: string) => Event[] {
  return (text) => loaded(`${name}, from ${/\n(?:- |## )?([\w:.-]{1,100}?)(?:: |\n|$)/.exec(text)?.[1]}`)(text);
}

/** The directory is left out of the text, where it would go out of date. */
function environment(name: string): (text: string) => Event[] {
  return (text) => {
    const line = DIRECTORY.exec(text);
    const rest = text.slice(line ? line.index + line[0].length + 1 : 0);
    const entered: Event[] = line ? [{ type: "entered", directory: line[1] as string }] : [];
    return rest ? [...entered, ...loaded(name)(rest)] : entered;
  };
}

function touched(path: RegExp): (text: string) => Event[] {
  return (text) => [{ type: "touched", text: path.exec(text)?.[1] ?? text }];
}

/** A skill that is sent again after a compaction must not replace its whole text with a part. */
function skillAgain(text: string): Event[] {
  const [, name = "", body = ""] = /^### Skill: (.*)\n.*\n\n([\s\S]*?)(?:\n\n---)?$/.exec(text) ?? [];
  return body.includes(TRUNCATED_SKILL) ? [] : [skillLoaded(name, body)];
}

/** A file that the user has mentioned comes as a call and a result in two texts. Only the call names the file. */
function mentioned(text: string): Event[] {
  const path = asString(asObject(tryParse(text.slice(text.indexOf("{")))).file_path);
  return path ? [{ type: "read", path, excerpts: [], whole: false }] : [];
}

/** Each of these ends at the next blank line. */
const PARAGRAPHS: Piece[] = [
  [String.raw`# Environment\nYou have been invoked`, environment("environment")],
  [String.raw`# Environment update\n`, environment("changes to the environment")],
  ["You are powered by the model", loaded("model")],
  [String.raw`(?:# currentDate\n|The date has changed\. )?Today's date is `, loaded("date")],
  [String.raw`# userEmail\n`, loaded("user's email")],
  ["Attribution for git commits and pull requests", loaded("attribution")],
  ["The following deferred tools are now available", list("deferred tools")],
  [
    String.raw`Note: .{1,4096} (?:changed on disk since you last read it|was modified, either by the user or by a linter)\.`,
    touched(/^Note: (.*?) (?:changed on disk since|was modified, either by)/),
  ],
  // The result before this notice reads like a whole file, and its last line may be cut.
  [String.raw`\[Truncated: PARTIAL view — `, touched(/ — (.*?): showing /)],
  [String.raw`Called the \w{1,40} tool with the following input: `, mentioned],
  [String.raw`(?:# claudeMd\n)?Codebase and user instructions are shown below`, nothing],
  ["Instruction files were re-read ", nothing],
  [" {0,8}IMPORTANT: this context may or may not be relevant", nothing],
  ["Note: .{1,4096} was read (?:or changed )?before (?:this|the last) conversation was summarized", nothing],
  [String.raw`\.\.\. \[\d+ lines truncated\]`, nothing],
  ["The user hasn't heard from you in a while", nothing],
  ["(?:The TodoWrite tool hasn't|The task tools haven't) been used recently", nothing],
  ["This is a reminder that your todo list is currently empty", nothing],
  ["Whenever you read a file, you should consider whether it", nothing],
  ["<total_tokens>|Token usage: |USD budget: |Output tokens — ", nothing],
  ["(?:Plan|Auto) mode still active", nothing],
  [".{1,100} output style is active", nothing],
  ["The user has requested reasoning effort level", nothing],
  ["The user opened the file ", nothing],
  [String.raw`\[SYSTEM NOTIFICATION - NOT USER INPUT\]`, nothing],
];

/** Each of these runs to the next piece. */
const SECTIONS: Piece[] = [
  [String.raw`# gitStatus\n`, loaded("git status")],
  ["Available agent types for the Agent tool:|New agent types are now available", list("agent types")],
  ["The following skills are available for use with the Skill tool:", list("skills")],
  [String.raw`# MCP Server Instructions\n`, list("instructions of MCP servers")],
  [String.raw`Plan mode is active\.|## Exited Plan Mode\n`, loaded("plan mode")],
  [String.raw`## Auto Mode Active\n|While auto mode is active:|## Exited Auto Mode\n`, loaded("auto mode")],
  [String.raw`### Skill: .{1,200}\nPath: `, skillAgain],
  [
    "A plan file exists from plan mode at: ",
    (text) => [{ type: "planned", text: text.replace(/\n\nIf this plan is relevant.{0,200}$/, ""), fromOutput: true }],
  ],
  // What a hook prints as a session starts is context for all of that session.
  [String.raw`SessionStart(?::\w{1,20})? hook success: `, loaded("SessionStart hook")],
  [String.raw`\S{1,200} hook additional context: `, (text) => loaded(text.slice(0, text.indexOf(": ")))(text)],
  [String.raw`\S{1,200} hook success: `, nothing],
  ["The following skills were invoked ", nothing],
  [String.raw`## Re-entering Plan Mode\n`, nothing],
  ["Here are the existing (?:tasks|contents of your todo list):", nothing],
  [String.raw`Result of calling the \w{1,40} tool:`, nothing],
  ["The user selected the lines ", nothing],
  ["<new-diagnostics>", nothing],
];

const OPENINGS = [...PARAGRAPHS, ...SECTIONS].map(([opening]) => opening);
const NEXT_PIECE = String.raw`\n\n(?:${OPENINGS.join("|")}|<task-notification>|Contents of .{1,4096}:\n\n|\S{1,200} hook (?:feedback|blocking|stopped))`;

function noticeOf([opening, events]: Piece, end: string): Notice {
  return {
    // A piece that opens with a heading may follow its lead-in without a blank line.
    pattern: new RegExp(String.raw`(?:${PIECE_START}|(?<=\n)(?=# ))(?:${opening})[^]*?(?=${end}|${REMINDER_END})`),
    in: ANYWHERE,
    events: ([text]) => events(text.trimEnd()),
  };
}

export const CONTEXT: Notice[] = [
  { pattern: /As you answer the user's questions, you can use the following context:/, in: ["user"], events: nothing },
  ...PARAGRAPHS.map((piece) => noticeOf(piece, String.raw`\n\n|\n# currentDate\n`)),
  ...SECTIONS.map((piece) => noticeOf(piece, NEXT_PIECE)),
];
