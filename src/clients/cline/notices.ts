// The text that Cline adds to a thread: how it is told from a person's, and what it means.
import type { Event } from "../../compaction/ledger/events.ts";
import type { Client, Notice } from "../client.ts";

export const DETAILS = "<environment_details>";
const RESUMED = String.raw`\[TASK RESUMPTION\]`;
/** Each of these held only for its own turn, and takes the rest of its text. */
const PASSING = [
  "[ERROR] You did not use a tool in your previous response!",
  "[Continue assisting the user!]",
  "(The user did not provide a new message.",
  "# task_progress",
  "# TODO LIST UPDATE REQUIRED",
];
/** What Cline writes before the tag that holds a person's words. */
export const LEAD_IN =
  "(?:New instructions for task continuation|New message to respond to with plan_mode_respond tool .{0,100}|(?:You seem to be having trouble proceeding\\. )?The user (?:has )?provided the following feedback.{0,30}):";
/** What a person's mention of a file, a page or the like is followed by. */
const MENTIONS = "(?:file|folder|url)_content|workspace_diagnostics|terminal_output|git_(?:working_state|commit)";
const TAGS = "environment_details|explicit_instructions|hook_context";

export const INJECTED: Client["injected"] = {
  openings: PASSING,
  notices: [String.raw`${RESUMED}[^]*?(?=\n<user_message>|$)`, LEAD_IN],
  tags: `${TAGS}|${MENTIONS}`,
};

const OWN_TEXT = new RegExp(`^(?:${RESUMED}|<(?:${TAGS})[ >])`);

/** Whether a text that holds no person's words is one of Cline's notices. */
export function isNotice(text: string): boolean {
  const start = text.slice(0, 100).trimStart();
  return OWN_TEXT.test(start) || PASSING.some((opening) => start.startsWith(opening));
}

/** Some providers get a message's texts joined into one, so the details may close a result. */
export function addedAt(text: string): number {
  return text.trimEnd().endsWith("</environment_details>") ? text.lastIndexOf(`\n${DETAILS}\n`) : -1;
}

function detailEvents(details: string): Event[] {
  const section = (title: string): string | undefined => details.split(`\n\n# ${title}`)[1]?.split("\n\n# ", 1)[0];
  const directory = /^ \(((?:\/|\w:\/).*)\) Files$/m.exec(section("Current Working Directory") ?? "")?.[1];
  const [modified, mode] = [
    section("Recently Modified Files"),
    /^\n(\w+ MODE)/.exec(section("Current Mode") ?? "")?.[1],
  ];
  const events: Event[] = [];
  if (directory) events.push({ type: "entered", directory });
  // The first line after the title only explains the list.
  if (modified) events.push({ type: "touched", text: modified.split("\n").slice(2).join("\n") });
  events.push({ type: "surveyed", text: section("Actively Running Terminals") ?? "" });
  if (mode) events.push({ type: "loaded", name: "mode", text: `Current Mode: ${mode}` });
  return events;
}

function notice(source: string, events: Notice["events"] = () => []): Notice {
  return { pattern: new RegExp(source), in: ["user"], events };
}

export const NOTICES: Notice[] = [
  // The details end their text, and the terminals' output within them may hold any tag.
  { ...notice(`${DETAILS}[^]*`, ([text]) => detailEvents(text)), in: ["user", "tool"] },
  notice(String.raw`^\s{0,8}<(?:${MENTIONS})[ >][^]*`),
  notice(
    String.raw`<explicit_instructions>\nCRITICAL FILE STATE ALERT[^]*?(?:</explicit_instructions>|$)`,
    ([text]) => [{ type: "touched", text }],
  ),
  notice('<explicit_instructions type="([^"]{1,200})">[^]*?(?:</explicit_instructions>|$)', ([text, name = ""]) => [
    { type: "loaded", name, text },
  ]),
  notice('<hook_context source="([^"]{1,200})"[^]*?(?:</hook_context>|$)', ([text, name]) => [
    { type: "loaded", name: `${name} hook`, text },
  ]),
  // A task that had ended is resumed in the same words, so these prove no interruption.
  notice(String.raw`^\s{0,8}${RESUMED}[^]*`),
  notice(LEAD_IN),
  notice(String.raw`^\s{0,8}(?:${PASSING.map((text) => text.replace(/[[\]().]/g, "\\$&")).join("|")})[^]*`),
];
