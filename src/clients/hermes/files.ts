// Hermes's tools for files. A relative path starts where the terminal stands.
import { asString, type Json } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Tool } from "../client.ts";
import { looking, numberedLines } from "../tools.ts";
import { diffEvents } from "./diff.ts";
import { errorEvents, jsonTool, MASKED } from "./results.ts";

const DEFAULT_LINES = 500;
const MOST_LINES = 2_000;
const SEARCH_DEFAULTS = { pattern: "", target: "content", path: ".", file_glob: "", limit: 50, offset: 0 };

function givenPath(args: Json): string {
  return asString(args.path).replace(/^\.\//, "");
}

/** The result's absolute path, unless a link has made that another name than the call's. */
function changedPath(args: Json, fields: Json): string {
  const resolved = asString(fields.resolved_path);
  return resolved.endsWith(`/${givenPath(args)}`) ? resolved : asString(args.path);
}

function read(args: Json, fields: Json, label: string): Event[] | undefined {
  if (fields.error) return errorEvents(fields, label);
  if (typeof fields.content !== "string" || typeof fields.total_lines !== "number") return undefined;
  if (fields.is_binary || fields.extracted_document) {
    return [{ type: "other", label, output: fields.content || asString(fields.hint), looks: true }];
  }
  // Hermes gives a number to the nothing that follows the last newline.
  const content = fields.content.replace(/(?:^|\n)\d+\|$/, "\n");
  const isCut = (line: string): boolean => line.endsWith("... [truncated]") || MASKED.test(line);
  const excerpts = asString(fields.hint).includes("clamped mid-line") ? [] : numberedLines(content, /^(\d+)\|/, isCut);
  const count = excerpts[0]?.text.split("\n").length ?? 0;
  // `total_lines` counts newlines, so a read that fills its limit may have missed a last line without one.
  const hasEnded = !fields.truncated && count < Math.min(Number(args.limit ?? DEFAULT_LINES), MOST_LINES);
  const isAll =
    count > 0 ? excerpts[0]?.line === 1 && count === content.trimEnd().split("\n").length : !fields.file_size;
  return [{ type: "read", path: asString(args.path), excerpts, whole: hasEnded && isAll }];
}

function write(args: Json, fields: Json, label: string): Event[] | undefined {
  if (fields.error) return errorEvents(fields, label);
  if (typeof fields.bytes_written !== "number" || typeof args.content !== "string") return undefined;
  return [{ type: "edited", path: changedPath(args, fields), change: { type: "written", text: args.content } }];
}

function patch(args: Json, fields: Json, label: string): Event[] | undefined {
  const isOneFile = args.mode !== "patch";
  const touched: Event = { type: "touched", text: asString(isOneFile ? args.path : args.patch) };
  if (fields.error) {
    const isPartial = /^(?:Apply phase failed|Post-write verification failed)/.test(asString(fields.error));
    return [...(isPartial ? [touched] : []), ...errorEvents(fields, label)];
  }
  if (fields.success !== true) return undefined;
  const events = diffEvents(asString(fields.diff), isOneFile ? changedPath(args, fields) : undefined);
  const paths = new Set(events.map((event) => "path" in event && event.path));
  return paths.size < new Set([fields.files_modified ?? []].flat()).size ? [...events, touched] : events;
}

export const fileTools: Record<string, Tool> = {
  read_file: {
    ...jsonTool(["path"], read),
    pointer: {
      pattern:
        /^\{"(?:status": "unchanged", |error": "BLOCKED: You have (?:called read_file on|read) this exact ).*\}$/,
      key: (args) => [givenPath(args), Number(args.offset ?? 1), Number(args.limit ?? DEFAULT_LINES)],
    },
  },
  write_file: jsonTool(["path", "content"], write),
  patch: jsonTool([], patch),
  search_files: {
    ...looking("pattern"),
    pointer: {
      pattern: /^\{"error": "BLOCKED: You have run this exact search .*\}$/,
      key: (args) => Object.entries(SEARCH_DEFAULTS).map(([name, value]) => args[name] ?? value),
    },
  },
};
