// The text that Claude Code adds to a thread: how it is told from a person's, and what it means.
import type { Event } from "../../compaction/ledger/events.ts";
import type { Client, Notice } from "../client.ts";
import { ANYWHERE, CONTEXT, PIECE_START, REMINDER_END } from "./context.ts";
import { element, outcomeOf } from "./shell.ts";
import { skillLoaded } from "./skills.ts";

export const PREAMBLE = "This session is being continued from a previous conversation";
const MID_TURN = "The user sent a new message while you were working:\n";
const MID_TURN_END = String.raw`\n\n(?:This is how Claude Code surfaces messages|IMPORTANT: After completing your current task).{0,400}`;
const INTERRUPTED = String.raw`\[Request interrupted by user[^\]\n]{0,40}\]`;
const RULES = String.raw`Contents of ((?:[/~]|\w:\\).{1,4096}?)(?: \([^()\n]{1,200}\))?:\n\n`;
const RULES_END = String.raw`\n\nContents of (?:[/~]|\w:\\).{1,4096}:\n\n|\n# (?:currentDate|userEmail|gitStatus)\n|\n {6}IMPORTANT: this context`;
/** One word, or several run together: "Git hook error" is what a person types. */
const HOOK_EVENTS = "Stop|Notification|(?:[A-Z][a-z]{2,15}){2,5}";
const REMINDER = "\n<system-reminder>\n";
const MOST_REMINDERS = 50;
const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

/** Each of these held only for its own turn, and takes the rest of its text. */
const PASSING_TEXTS = [
  "Caveat: The messages below were generated",
  "Continue from where you left off and finish the response.",
  "Continue from where you left off. This session",
  "Output token limit hit.",
  "The previous response failed to produce a valid tool call",
  "Your tool call was malformed and could not be parsed.",
];
/** Each of these held only for its own turn, and ends its line. */
const PASSING_LINES = [
  String.raw`Tools? loaded\.`,
  String.raw`Continue from where you left off\.`,
  String.raw`\[Image(?::| source:| not shown)[^\]\n]{0,1000}\]`,
  "(?:Full transcript available at|Read the output file to retrieve the result): .{1,1000}",
  "Skill .{1,200} already loaded above.{0,200}",
  String.raw`\(Re-invocation of /.{1,400}\)`,
];
const PASSING_TAGS = String.raw`local-command-(?:caveat|stdout|stderr)|ide_\w{1,30}`;

export const INJECTED: Client["injected"] = {
  openings: [...PASSING_TEXTS, MID_TURN, "Base directory for this skill:", "[SYSTEM NOTIFICATION"],
  notices: [
    ...PASSING_LINES,
    INTERRUPTED,
    String.raw`(?:${HOOK_EVENTS})(?::\S{1,200})? hook (?:feedback|success|(?:blocking )?error|additional context|stopped continuation)\b[^]*`,
  ],
  tags: `${PASSING_TAGS}|system-reminder|command-(?:name|message|args)|bash-(?:input|stdout|stderr)|(?:task|bash|agent)-notification|(?:user-prompt-submit|session-start)-hook|teammate-message`,
};

function notice(source: string, places: Notice["in"], events: Notice["events"] = () => []): Notice {
  return { pattern: new RegExp(source), in: places, events };
}

/** The status and the summary stand before anything that the task has written. */
function taskEvents(text: string): Event[] {
  const field = (name: string, mayHoldTags = false): string | undefined =>
    element(text, name, mayHoldTags)?.replace(/&(?:lt|gt|amp);/g, (entity) => ENTITIES[entity] as string);
  const [id, summary = ""] = [field("task-id"), field("summary")];
  const outcome = outcomeOf(element(text.split("<summary>", 1)[0] as string, "status"));
  if (!id) return [];
  const isAgent = /^(?:Agent|(?:Dynamic w|W)orkflow) "/.test(summary);
  if (isAgent && outcome) return [{ type: "reported", id, text: field("result", true) ?? summary }];
  return [{ type: "polled", id, output: field("event", true) ?? summary, outcome }];
}

/** A command that opens with its name was run by Claude Code itself, and asks nothing of the agent. */
function commandEvents(text: string): Event[] {
  const words = element(text, "command-args", true);
  if (!words && text.startsWith("<command-name>")) return [];
  return [{ type: "said", speaker: "user", text: [element(text, "command-name"), words].filter(Boolean).join(" ") }];
}

export const NOTICES: Notice[] = [
  // A summary may quote any notice.
  notice(`^${PREAMBLE}[^]*`, ["user"], ([text]) => [{ type: "said", speaker: "client", text }]),
  notice("^Base directory for this skill: [^]*", ["user"], ([text]) => [skillLoaded("", text)]),
  notice(String.raw`^Launching skill: (.*)\n([^]*)`, ["user"], ([, name = "", body = ""]) => [skillLoaded(name, body)]),
  notice(`${PIECE_START}${RULES}[^]*?(?=${RULES_END}|${REMINDER_END})`, ANYWHERE, ([text, name = ""]) => [
    { type: "loaded", name, text: text.trimEnd() },
  ]),
  notice(
    String.raw`(?<=^|<system-reminder>\n)${MID_TURN}([^]*?)(?:${MID_TURN_END})?(?=${REMINDER_END})`,
    ANYWHERE,
    ([, text = ""]) => [{ type: "said", speaker: "user", text }],
  ),
  notice(
    String.raw`(?<![^\n])<command-(?:name|message)>(?:[^<]{0,200}<\/?command-(?:name|message)>){1,3}(?:\s*<command-args>[^]*?(?:</command-args>|$))?`,
    ["user"],
    ([text]) => commandEvents(text),
  ),
  // The user can run a command in the agent's shell.
  notice(String.raw`(?<![^\n])<bash-input>([^]*?)(?:</bash-input>|$)`, ["user"], ([text, command = ""]) => [
    { type: "said", speaker: "user", text },
    { type: "ran", command, output: "" },
  ]),
  notice("<bash-std(?:out|err)>[^]*", ["user"], ([text]) => [
    {
      type: "other",
      label: "The user's own command",
      output: text.replace(/<\/?bash-std(?:out|err)>/g, "\n").trim(),
      looks: true,
    },
  ]),
  notice(String.raw`(?<![^\n])<task-notification>[^]*?(?:\n</task-notification>|$)`, ANYWHERE, ([text]) =>
    taskEvents(text),
  ),
  notice(String.raw`(?<![^\n])${INTERRUPTED}`, ["user"], () => [{ type: "interrupted" }]),
  notice(String.raw`(?<![^\n])(?:${PASSING_LINES.join("|")})(?![^\n])`, ["user"]),
  notice(`^(?:${PASSING_TEXTS.join("|")})[^]*`, ["user"]),
  notice(String.raw`<(${PASSING_TAGS})>[^]*?(?:</\1>|$)`, ["user"]),
  ...CONTEXT,
];

/** A program may print a reminder's tags too, so a result ends only at a known reminder among those that close the text. */
export function addedAt(text: string): number {
  let at = -1;
  let rest = text.trimEnd();
  for (let count = 0; count < MOST_REMINDERS && rest.endsWith("\n</system-reminder>"); count++) {
    const start = `\n${rest}`.lastIndexOf(REMINDER);
    if (start < 0) break;
    const reminder = rest.slice(start + REMINDER.length - 1);
    rest = rest.slice(0, start).trimEnd();
    if (NOTICES.some((each) => each.in.includes("tool") && each.pattern.exec(reminder)?.index === 0)) at = rest.length;
  }
  return at;
}
