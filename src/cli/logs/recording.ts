import type { Json } from "../../base/json.ts";
import type { DialectName } from "../../dialects/dialect.ts";

/** A thread as a file records it, in the wire form of one dialect. */
export interface Recording {
  format: "codex" | "claude-code" | "pi" | "request" | "messages";
  dialect: DialectName;
  /** The request's fields beside its history, as far as the file has them: model, system prompt, tools. */
  request: Json;
  /** Everything that happened, without the client's own compactions. */
  whole: Json[];
  /** What the client would send next: from its last compaction on. */
  current: Json[];
  /** What the reader should know about what was left out. */
  notes: string[];
}
