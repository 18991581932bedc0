import type { Fields } from "./values.ts";

/** A thread as a file records it, in the wire form of one dialect. */
export interface Recording {
  format: "codex" | "claude-code" | "pi" | "request" | "messages";
  dialect: "responses" | "chat" | "messages";
  /** The request's fields beside its history, as far as the file has them: model, system prompt, tools. */
  request: Fields;
  /** Everything that happened, without the client's own compactions. */
  whole: Fields[];
  /** What the client would send next: from its last compaction on. */
  current: Fields[];
  /** What the reader should know about what was left out. */
  notes: string[];
}
