// pi's tools. pi puts nothing around a file's text or a command's output, and ends none of its own messages in a newline.
import { asObjects, asString, type Json, tryParse } from "../../base/json.ts";
import type { Change, Event, Outcome } from "../../compaction/ledger/events.ts";
import type { Client, Result, Tool } from "../client.ts";
import { looking } from "../tools.ts";

/** A status or a footer lies within this many characters of a result's end. */
const END = 1_000;
const MOST_EDITS = 50;

const INVALID = /^Validation failed for tool "\w+":\n/;
const NOT_READ = /^(?:Error: )?(?:E[A-Z]{3,12}: |Offset \d+ is beyond end of file|File not found: ).*$/;
const NOT_EDITED =
  /^(?:Error: )?(?:Could not (?:find|edit) |Found \d+ occurrences of |No changes made to |File not found: |oldText must |edits\[\d+\])/;
const NOT_RUN = /^(?:Invalid timeout: |Working directory does not exist: )/;
const MORE_LINES =
  /\n\n(?:\[(?:Showing lines \d+-\d+ of \d+(?: \(\S+ limit\))?|\d+ more lines in file)\.|\.\.\. \(\d+ more lines not shown\.) Use offset=(\d+) to continue(?:\.?\]| reading\))$/;
/** An image's label, and the note with which older releases say that they have cut some lines short. */
const NOT_LINES = /^Read image file .*\[image\/\w+\]\n|\n\n\.\.\. \(Some lines were truncated .{0,200}\)$/;
const STATUS =
  /(?:^|\n\n)Command (?:(exited with code -?\d+)|aborted|terminated without an exit code|timed out after \S+ seconds.{0,200})$/;
const START_CUT = /\n\n\[Showing (?:(lines) \d+-\d+ of|last \S+ of line) \d+.*\]$/;

function failure(label: string, output: string): Event[] {
  return [{ type: "other", label, output, outcome: "failed" }];
}

/** The text before a mark at its end, and the mark. */
function splitEnd(text: string, mark: RegExp): [string, RegExpExecArray | null] {
  const match = mark.exec(text.slice(-END));
  return [text.slice(0, text.length - (match?.[0].length ?? 0)), match];
}

function withLineFeeds(text: unknown): string {
  return asString(text).replaceAll("\r\n", "\n");
}

function read(args: Json, { text, failed }: Result, label: string): Event[] {
  if (failed || INVALID.test(text) || NOT_READ.test(text)) return failure(label, text);
  const path = asString(args.path);
  const line = Math.max(1, Number(args.offset ?? 1));
  const limit = Number(args.limit ?? Number.MAX_SAFE_INTEGER);
  const isEmpty = text === "" || text === "(no tool output)";
  if (isEmpty && line === 1 && limit > 0) return [{ type: "read", path, excerpts: [], whole: true }];
  // A result without a newline may be an extension's reason for blocking the call.
  const isText = text.includes("\n") && !NOT_LINES.test(text);
  if (!isText || !Number.isInteger(line) || limit < 1) return [{ type: "other", label, output: text, looks: true }];
  const [body, footer] = splitEnd(text, MORE_LINES);
  const goesOn = Number(footer?.[1]) === line + body.split("\n").length;
  const lines = goesOn ? withLineFeeds(body).replace(/\r$/, "") : withLineFeeds(text).replace(/\n$/, "");
  return [{ type: "read", path, excerpts: [{ line, text: lines }], whole: line === 1 && !goesOn }];
}

/** pi also takes its list of edits as JSON text or as one object, and a single edit beside the path. */
function changesOf(args: Json): Change[] {
  const listed = typeof args.edits === "string" ? tryParse(args.edits) : args.edits;
  const edits = asObjects([listed, args].flat())
    .filter((edit) => typeof edit.oldText === "string")
    .map((edit) => ({ old: withLineFeeds(edit.oldText), text: withLineFeeds(edit.newText) }));
  // pi matches every edit against the original file, so an edit must not find what an earlier one wrote.
  const areApart =
    edits.length <= MOST_EDITS &&
    edits.every(({ old }, at) => !edits.slice(0, at).some(({ text }) => text.includes(old)));
  if (edits.length === 0 || !areApart) return [{ type: "unknown" }];
  return edits.map((edit) => ({ type: "replaced", ...edit, loose: true }));
}

function edit(args: Json, { text }: Result, label: string): Event[] | undefined {
  if (INVALID.test(text) || NOT_EDITED.test(text)) return failure(label, text);
  if (!/^Successfully replaced (?:text|\d+ block\(s\)) in /.test(text)) return undefined;
  return changesOf(args).map((change) => ({ type: "edited", path: asString(args.path), change }));
}

function write(args: Json, { text }: Result, label: string): Event[] | undefined {
  const path = asString(args.path);
  if (/^Successfully wrote (?:\d+ bytes )?to /.test(text) && typeof args.content === "string") {
    return [{ type: "edited", path, change: { type: "written", text: args.content } }];
  }
  if (INVALID.test(text)) return failure(label, text);
  return /^E[A-Z]{3,12}: /.test(text) ? [{ type: "touched", text: path }, ...failure(label, text)] : undefined;
}

function shell(args: Json, { text, failed }: Result, label: string): Event[] {
  if (INVALID.test(text) || NOT_RUN.test(text)) return failure(label, text);
  const [printed, status] = splitEnd(text, STATUS);
  const [kept, cut] = splitEnd(printed, START_CUT);
  const output = kept === "(no output)" ? "" : kept;
  const ran = { type: "ran", command: asString(args.command), output } as const;
  if (status && !status[1]) return [{ ...ran, outcome: "stopped" }];
  // pi marks only a failure, and an extension that blocks a call may give any reason.
  const hasRun = !!cut || output === "" || output.endsWith("\n");
  const outcome: Outcome | undefined = status || failed ? "failed" : hasRun ? "succeeded" : undefined;
  const hasLines = cut ? !!cut[1] : hasRun || output.includes("\n");
  return [{ ...ran, outcome, stretches: hasLines ? [...(cut ? [""] : []), output] : undefined }];
}

export const tools: Record<string, Tool> = {
  read: { params: ["path"], events: read },
  edit: { params: ["path"], events: edit },
  write: { params: ["path", "content"], events: write },
  bash: { params: ["command"], events: shell },
  powershell: { params: ["command"], events: shell },
  grep: looking("pattern"),
  find: looking("pattern"),
  ls: looking(),
  tool_search: looking("query"),
};

export const results: Client["results"] = {
  refused: /^(?:Tool execution was blocked|Tool \w+ not found|Tool call "\w+" was not executed: .*)$/,
  // An edit that was aborted may have been written all the same.
  cleared: /^(?:No result provided|Operation aborted)$/,
};
