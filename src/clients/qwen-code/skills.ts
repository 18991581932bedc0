// A skill's body, which comes as a tool's result, or in a user message where a person has typed the skill's command.
import type { Event } from "../../compaction/ledger/events.ts";

export const SKILL_OPENING = "Base directory for this skill: ";
const HEADING = new RegExp(String.raw`^${SKILL_OPENING}(.{1,1000})\nImportant: ALWAYS resolve absolute paths `);
const ARGUMENTS_NOTE = "\n\nYour invocation arguments have been written verbatim ";

/** The name of the skill's folder, if the text is a skill's body. */
export function skillName(text: string): string | undefined {
  return HEADING.exec(text)?.[1]?.split(/[\\/]/).at(-1);
}

/** A command with arguments is repeated after the body, and a note on those arguments ends the text. */
export function invocationEvents(text: string): Event[] {
  const name = skillName(text);
  if (!name) return [{ type: "said", speaker: "client", text }];
  const end = text.lastIndexOf(ARGUMENTS_NOTE);
  const start = end < 0 ? -1 : text.lastIndexOf("\n\n\n/", end);
  if (start < 0) return [{ type: "loaded", name, text }];
  return [
    { type: "loaded", name, text: text.slice(0, start) + text.slice(end) },
    { type: "said", speaker: "user", text: text.slice(start, end).trim() },
  ];
}
