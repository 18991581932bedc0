import type { Json } from "../../base/json.ts";
import type { DialectName } from "../../dialects/dialect.ts";

/** The input of one request, as its provider counted it. */
export interface Usage {
  input: number;
  cached: number;
  /** How often the client had compacted by then. */
  compactions: number;
}

/** A thread as a file records it, in the wire form of one dialect. */
export interface Recording {
  format: "codex" | "claude-code" | "pi" | "request" | "messages";
  /** The name of the client's profile, where the log's format or the request's headers tell it. */
  client?: string;
  dialect: DialectName;
  /** The request's fields beside its history, as far as the file has them: model, system prompt, tools. */
  request: Json;
  /** Everything that happened, without the client's own compactions. */
  whole: Json[];
  /** What the client would send next: from its last compaction on. */
  current: Json[];
  /** By the first item of the reply, in `whole` or `current`. */
  usage: Map<Json, Usage>;
  /** What a person typed, by its item in `whole`. Absent where the file has no record of that. */
  typed?: Map<Json, string[]>;
  compactions: number;
  /** What the reader should know about what was left out. */
  notes: string[];
}
