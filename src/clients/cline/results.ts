// What the results of Cline's tools prove. Each is read without the heading that Cline puts before it.
import { asString, type Json } from "../../base/json.ts";
import type { Event, Handle, Outcome, Ran } from "../../compaction/ledger/events.ts";
import type { Result } from "../client.ts";
import { numberedLines } from "../tools.ts";

export const REFUSED =
  /^(?:The user denied this operation and provided the following feedback:\n<feedback>(?<reason>[\s\S]*)<\/feedback>|The user denied this (?:patch )?operation\.|Skipping tool .{0,500}due to user rejecting|Tool .{0,500}was (?:interrupted and )?not executed|Command execution blocked by CLINE_)[\s\S]*/;
export const CLEARED = /^\[\[NOTE\] This file read has been removed[^\]]{0,300}\]$/;

const NUMBERED = /^(?:\[(?:File already read|DUPLICATE READ)\] .{0,4400}\n)?(\d{1,9} \| [\s\S]*)/;
const NUMBER = /^(\d{1,9}) \| /;
const FOOTER = /^(?:\(File has (\d+) lines total\.\)|\(Showing lines \d+-\d+ of \d+ total\.)/;
const SAVED = /^(?:The content was successfully saved to |The user made the following updates to your content:)/;
const FINAL_CONTENT = /\n<final_file_content path=".{1,4096}">\n/;
const OUTPUT = /\n(?:Output|Output so far|Here's the output so far|Output captured before cancellation):\n/;
const RUNNING = /^Command (?:is still running|is running in the background|(?:execution )?timed out after)/;
const ENDINGS: [RegExp, Outcome | undefined][] = [
  [/^Command executed successfully \(exit code 0\)\./, "succeeded"],
  [/^Command failed with exit code /, "failed"],
  [/^Command (?:cancelled\.|terminated by signal )/, "stopped"],
  [/^Command executed\./, undefined],
];
const COMMENT = "\n\nThe user provided the following feedback:\n<feedback>\n";

/** A terminal has no id, so Cline knows one by its last command. */
function terminalOf(command: string): Handle {
  return { kind: "terminal", id: command.trim().slice(0, 64) };
}

/** The text between the first opening tag of this name and the last closing one. */
export function inside(text: string, tag: string): string | undefined {
  const [from, to] = [text.indexOf(`<${tag}>`), text.lastIndexOf(`</${tag}>`)];
  return from >= 0 && to > from ? text.slice(from + tag.length + 2, to).trim() : undefined;
}

/** Older releases give a file without numbers, and so without any mark of success. */
export function read(args: Json, { text }: Result): Event[] | undefined {
  const [numbered = "", footer = ""] = NUMBERED.exec(text)?.[1]?.split("\n\n", 2) ?? [];
  const end = FOOTER.exec(footer);
  if (!end) return undefined;
  const excerpts = numberedLines(numbered, NUMBER);
  return [{ type: "read", path: asString(args.path), excerpts, whole: !!end[1] && excerpts[0]?.line === 1 }];
}

/** Cline matches loosely and lets the editor reformat, so only the file that it shows afterwards says what was written. */
export function saved(args: Json, { text }: Result): Event[] | undefined {
  if (!SAVED.test(text)) return undefined;
  const [opening, end] = [FINAL_CONTENT.exec(text), text.lastIndexOf("\n</final_file_content>")];
  const from = opening ? opening.index + opening[0].length : Infinity;
  const path = asString(args.path);
  return [
    {
      type: "edited",
      path,
      change: end < from ? { type: "unknown" } : { type: "written", text: text.slice(from, end) },
    },
  ];
}

export function patched(args: Json, { text }: Result): Event[] | undefined {
  if (!text.startsWith("Successfully applied patch to the following files:")) return undefined;
  const paths = asString(args.input).matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)/gm);
  return Array.from(paths, ([, path = ""]) => ({ type: "edited", path: path.trim(), change: { type: "unknown" } }));
}

/** Cline tidies what a terminal prints, and may drop or add lines, so no output has `stretches`. */
export function executed(args: Json, { text }: Result): Event[] | undefined {
  const command = asString(args.command);
  const start = OUTPUT.exec(text);
  const ran: Ran = { type: "ran", command, output: start ? text.slice(start.index + start[0].length) : "" };
  const ending = ENDINGS.find(([mark]) => mark.test(text));
  if (ending) return [{ ...ran, outcome: ending[1] }];
  if (!RUNNING.test(text)) return undefined;
  const at = text.lastIndexOf(COMMENT);
  const comment = at < 0 ? undefined : inside(text.slice(at), "feedback");
  const relayed: Event[] = comment ? [{ type: "relayed", text: comment }] : [];
  return [{ ...ran, handle: terminalOf(command) }, ...relayed];
}

export function answered(question: unknown, words: string | undefined): Event[] {
  return words ? [{ type: "answered", question: asString(question), text: words }] : [];
}

/** The agent hands over its turn, and the user's next message comes back as the result. */
export function completed(args: Json, { text }: Result): Event[] {
  const said: Event = { type: "said", speaker: "agent", text: asString(args.result) };
  const words = inside(text, "feedback");
  if (!args.command) return words ? answered(args.result, words) : [said];
  // A command's output stands in the same result, and can forge the user's words.
  const relayed: Event[] = words ? [{ type: "relayed", text: words }] : [];
  return [said, { type: "ran", command: asString(args.command), output: "", unverified: true }, ...relayed];
}
