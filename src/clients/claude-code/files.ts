// Claude Code's tools that read and change files.
import { asObjects, asString, type Json } from "../../base/json.ts";
import type { Change, Event } from "../../compaction/ledger/events.ts";
import type { Result, Tool } from "../client.ts";
import { looking, numberedLines } from "../tools.ts";

/** The separator is trimmed off an empty last line where a reminder follows. */
const NUMBER = /^ {0,6}(\d{1,9})(?:[\t→:]|$)/;
const EMPTY_LAST_LINE = /\n {0,6}\d{1,9}[\t→:]?$/;
/** Older releases stop at this many lines, and cut a line at this many characters, without a word. */
const SILENT_LIMIT = 2_000;
const EMPTY = "<system-reminder>Warning: the file exists but the contents are empty.";
const POINTER =
  /^(?:File unchanged since last read\. The content from the earlier Read tool_result|Wasted call — file unchanged since your last Read\.|<system-reminder>This file is already in your context).{0,300}$/;

const CHANGED =
  /^(?:File created successfully at: |The file .{1,4096} has been (?:updated|overwritten)|Applied \d+ edits? to )/;
const OTHERWISE = /The user modified your proposed changes|had been modified on disk since you last read it/;
/** A straight quotation mark also matches a curly one, and a character its `\u` escape. */
const LOOSE = /["'\u0080-\uffff]|\\u/;

function read(args: Json, result: Result, label: string): Event[] | undefined {
  const path = asString(args.file_path);
  const { text } = result;
  if (text.startsWith(EMPTY)) return [{ type: "read", path, excerpts: [], whole: true }];
  if (text.startsWith("File does not exist.")) return [{ type: "other", label, output: text, outcome: "failed" }];
  if (result.failed || !NUMBER.test(text.split("\n", 1)[0] as string)) return looking().events(args, result, label);
  // Every line of the file has a number, so a blank line ends them. A file's last newline is shown as an empty line.
  const numbered = (text.split("\n\n", 1)[0] as string).replace(EMPTY_LAST_LINE, "");
  const lines = numbered.split("\n");
  const isCut = (line: string): boolean => line.length >= SILENT_LIMIT;
  // Older releases count from 0 when the offset is 0.
  const shift = Number(NUMBER.exec(lines[0] as string)?.[1]) === 0 ? 1 : 0;
  const excerpts = numberedLines(numbered, NUMBER, isCut).map(({ line = 0, text }) => ({ line: line + shift, text }));
  const limit = Math.min(Number(args.limit) || SILENT_LIMIT, SILENT_LIMIT);
  const whole = excerpts[0]?.line === 1 && lines.length + 1 < limit && !lines.some(isCut);
  return [{ type: "read", path, excerpts, whole }];
}

function replacement(args: Json): Change {
  const [old, text] = [asString(args.old_string), asString(args.new_string)];
  if (old === "") return { type: "written", text };
  // A deletion also takes the newline after it, if there is one.
  if (text === "" && !old.endsWith("\n")) return { type: "unknown" };
  const flags = { ...(args.replace_all === true && { all: true }), ...(LOOSE.test(old) && { loose: true }) };
  return { type: "replaced", old, text, ...flags };
}

function changing(params: string[], changesOf: (args: Json) => Change[]): Tool {
  return {
    params: ["file_path", ...params],
    events(args, { text, failed }) {
      const status = text.split("\n", 1)[0] as string;
      if (failed || !CHANGED.test(status)) return undefined;
      const changes: Change[] = OTHERWISE.test(status) ? [{ type: "unknown" }] : changesOf(args);
      return changes.map((change) => ({ type: "edited", path: asString(args.file_path), change }));
    },
  };
}

export const FILE_TOOLS: Record<string, Tool> = {
  Read: {
    params: ["file_path"],
    events: read,
    pointer: { pattern: POINTER, key: (args) => [args.file_path, args.offset ?? 1, args.limit, args.pages] },
  },
  Edit: changing(["old_string", "new_string"], (args) => [replacement(args)]),
  MultiEdit: changing(["edits"], (args) => asObjects(args.edits).map(replacement)),
  Write: changing(["content"], (args) => [{ type: "written", text: asString(args.content) }]),
  NotebookEdit: {
    params: ["notebook_path", "new_source"],
    events: (args, { text, failed }) =>
      !failed && /^(?:Updated|Inserted|Deleted) cell /.test(text)
        ? [{ type: "edited", path: asString(args.notebook_path), change: { type: "unknown" } }]
        : undefined,
  },
};
