// Qwen Code's tools for files. It puts nothing around a whole file's text, and drops the white space at each line's end.
import { asString, type Json } from "../../base/json.ts";
import type { Change, Event } from "../../compaction/ledger/events.ts";
import type { Result, Tool } from "../client.ts";
import { CUT, tool } from "./results.ts";

const BAD_PATH = "File not found: |File path must be absolute|Path is a directory, not a file: ";
const NOT_SEEN = "File .{1,2000} has (?:not been read in this session|been modified since you last read it)";
const NOT_READ = new RegExp(
  String.raw`^(?:${BAD_PATH}|File path '.{1,2000}' is ignored by |(?:Offset|Limit) must be a [\w-]+ integer)`,
);
const NOT_WRITTEN = new RegExp(`^(?:${BAD_PATH}|${NOT_SEEN})`);
const NOT_EDITED = new RegExp(
  String.raw`^(?:${BAD_PATH}|${NOT_SEEN}|Failed to edit[,.] |No changes to apply\. |File already exists, cannot create: )`,
);
const UNCHANGED = /^Wasted call — file .{1,2000} unchanged since it was last read in this conversation\. .{1,500}$/;
const RANGE = /^Showing lines (\d+)-(\d+) of (?:at least )?\d+ total lines\.\n\n---\n\n/;
const LINE_CUT = "... [truncated]";
/** Qwen Code renders or describes these files, so its result is not their lines. */
const RENDERED = /\.(?:ipynb|pdf|png|jpe?g|gif|webp|bmp|mp[34]|m4a|wav|flac|ogg|aac|mov|mkv|webm|avi)$/i;
/** These notes say that the file holds something else than the call would make of its last known text. */
const DIFFERS = / (?:User modified the `(?:new_string|content)` |Note: The file had been modified since )/;

/** The lines under a heading. Undefined where they are not the ones that the heading and the call name. */
function rangeEvents(path: string, offset: number, heading: RegExpExecArray): Event[] | undefined {
  const [line, last] = [Number(heading[1]), Number(heading[2])];
  const lines = heading.input.slice(heading[0].length).split("\n");
  // The mark of a cut may stand on a line of its own, and the line before it is then the cut one.
  const cutLines = lines.at(-1) === LINE_CUT ? 2 : lines.at(-1)?.endsWith(LINE_CUT) ? 1 : 0;
  const surplus = lines.length - (last - line + 1);
  if (line !== offset + 1 || (cutLines === 0 ? surplus !== 0 : surplus > 1)) return undefined;
  // Qwen Code counts what follows a file's last newline as a line.
  const endsFile = lines.at(-1) === "" && heading[0].includes(` of ${last} total`);
  const kept = lines.slice(0, Math.max(0, lines.length - (endsFile ? 1 : cutLines)));
  return [{ type: "read", path, excerpts: kept.length > 0 ? [{ line, text: kept.join("\n") }] : [], whole: false }];
}

function read(args: Json, { text, failed }: Result, label: string): Event[] {
  const [path, offset] = [asString(args.file_path), Number(args.offset ?? 0)];
  const looked: Event[] = [{ type: "other", label, output: text, outcome: failed ? "failed" : undefined, looks: true }];
  const hasReminder = text.startsWith("<system-reminder>") || text.endsWith("</system-reminder>");
  // A result without a newline may be any error, or a hook's reason for blocking the call.
  if (failed || !text.includes("\n") || hasReminder || CUT.test(text) || RENDERED.test(path)) return looked;
  const heading = RANGE.exec(text);
  if (heading) return rangeEvents(path, offset, heading) ?? looked;
  if (offset !== 0) return looked;
  // A hook's text follows a blank line and has no mark. It can be suspected only after a file's last newline.
  const hookAt = text.endsWith("\n") ? -1 : text.indexOf("\n\n\n");
  if (hookAt >= 0) return [{ type: "read", path, excerpts: [{ line: 1, text: text.slice(0, hookAt) }], whole: false }];
  return [{ type: "read", path, excerpts: [{ line: 1, text: text.replace(/\n$/, "") }], whole: true }];
}

function replacement(args: Json): Change {
  const [old, text] = [asString(args.old_string), asString(args.new_string)];
  const all = args.replace_all === true;
  // A deletion takes the newline after it along, if there is one.
  const mayTakeNewline = text === "" && !old.endsWith("\n");
  // A copy lacks the white space at its lines' ends, so it may match in more places than the file did.
  const mayMatchMore = all && old.includes("\n");
  if (mayTakeNewline || mayMatchMore || (old + text).includes("\r")) return { type: "unknown" };
  return { type: "replaced", old, text, all, loose: true };
}

/** The call's change, if the result opens with `mark`. */
function confirmed(path: string, text: string, mark: string, change: Change): Event[] | undefined {
  if (!text.startsWith(mark)) return undefined;
  return [{ type: "edited", path, change: DIFFERS.test(text.slice(mark.length)) ? { type: "unknown" } : change }];
}

function edit(args: Json, { text }: Result): Event[] | undefined {
  const path = asString(args.file_path);
  const written: Change = { type: "written", text: asString(args.new_string) };
  return (
    confirmed(path, text, `Created new file: ${path} with provided content.`, written) ??
    confirmed(path, text, `The file: ${path} has been updated.`, replacement(args))
  );
}

function write(args: Json, { text }: Result): Event[] | undefined {
  const path = asString(args.file_path);
  const written: Change = { type: "written", text: asString(args.content) };
  return (
    confirmed(path, text, `Successfully created and wrote to new file: ${path}.`, written) ??
    confirmed(path, text, `Successfully overwrote file: ${path}.`, written)
  );
}

function editNotebook(args: Json, { text }: Result): Event[] | undefined {
  const path = asString(args.notebook_path);
  return confirmed(path, text, `Notebook ${path} has been updated.`, { type: "unknown" });
}

export const fileTools: Record<string, Tool> = {
  read_file: {
    ...tool(["file_path"], read, NOT_READ),
    pointer: {
      pattern: UNCHANGED,
      key: ({ file_path, offset, limit }) => [file_path, offset ?? 0, limit ?? null],
    },
  },
  edit: tool(["file_path", "old_string", "new_string"], edit, NOT_EDITED),
  write_file: tool(["file_path", "content"], write, NOT_WRITTEN),
  notebook_edit: tool(["notebook_path"], editNotebook),
};
