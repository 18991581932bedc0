// Scores what a compacted context still holds. It shares no rule with the ledger, whose work it measures.
import { passagesOf } from "../../compaction/passages.ts";
import type { View } from "../../compaction/view.ts";
import { EDIT_REPLIES, editedLines, readable } from "./edits.ts";

export const LOOKAHEAD_REPLIES = 40;
export const SHORT_MESSAGE = 500;

const FILE_NAME = /(?<![\w-])[\w-]{1,75}\.[a-z]{1,5}\b/g;
const WORD = /\b\w{6,80}\b/g;
const NAME = /[a-z][A-Z]|[a-zA-Z\d]_[a-zA-Z\d]|^(?=.*\d)(?=.*[a-f])[\da-f]{7,40}$/;

export interface KeptCount {
  kept: number;
  of: number;
}

export interface RecordedView extends View {
  /** What a person typed in the item, where the log has a record of that. */
  typed?: string[];
}

/** Without a record the gateway's own reading has to serve, and a message that it takes for the client's goes uncounted. */
function typedIn({ typed, role, parts }: RecordedView): string[] {
  return typed ?? parts.flatMap((part) => (role === "user" && part.type === "text" ? [part.text] : []));
}

export function textOf(view: View): string {
  return passagesOf(view)
    .map((passage) => passage.text)
    .join("\n");
}

/** camelCase and snake_case words, file names with an extension and commit hashes, of 6 to 80 characters. */
function names(text: string): Set<string> {
  const files = (text.match(FILE_NAME) ?? []).filter((name) => name.length >= 6 && /[a-z].*\./i.test(name));
  return new Set([...files, ...(text.match(WORD) ?? []).filter((word) => NAME.test(word))]);
}

export class Retention {
  readonly names: KeptCount = { kept: 0, of: 0 };
  readonly messages: KeptCount = { kept: 0, of: 0 };
  readonly edits: KeptCount = { kept: 0, of: 0 };
  readonly #views: RecordedView[];
  readonly #before = new Set<string>();
  readonly #typed: string[] = [];
  readonly #seen: string[] = [];
  readonly #namesIn = new Map<View, Set<string>>();
  #read = 0;

  /** `views` is the whole thread. */
  constructor(views: RecordedView[]) {
    this.#views = views.map((view) => ({ ...view, parts: view.parts.filter((part) => part.type !== "reasoning") }));
  }

  /** Scores a swap: `context` went upstream in place of the items before `at`. Swaps come in order. */
  score(at: number, context: string): void {
    for (const view of this.#views.slice(this.#read, at)) {
      this.#seen.push(readable(textOf(view)));
      for (const name of this.#namesOf(view)) this.#before.add(name);
      for (const text of typedIn(view)) if (text.length < SHORT_MESSAGE && text.trim()) this.#typed.push(text.trim());
    }
    this.#read = at;
    const held = names(context);
    const needed = [...this.#usedAfter(at)].filter((name) => this.#before.has(name));
    this.names.of += needed.length;
    this.names.kept += needed.filter((name) => held.has(name)).length;
    this.messages.of += this.#typed.length;
    this.messages.kept += this.#typed.filter((text) => context.includes(text)).length;
    const read = readable(context);
    for (const lines of this.#editsAfter(at)) {
      this.edits.of++;
      if (lines.every((line) => read.includes(line))) this.edits.kept++;
    }
  }

  #namesOf(view: View): Set<string> {
    const found = this.#namesIn.get(view) ?? names(textOf(view));
    this.#namesIn.set(view, found);
    return found;
  }

  #repliesAfter(at: number, replies: number): View[] {
    const starts = this.#views.flatMap((_, index) => (index >= at && startsReply(this.#views, index) ? [index] : []));
    return this.#views.slice(at, starts[replies]);
  }

  /** For each of the next edits that has any, the lines from before the swap that nothing since has shown again. */
  *#editsAfter(at: number): Generator<string[]> {
    const shown: string[] = [];
    const holds = (texts: string[], line: string): boolean =>
      texts.findLast((text) => text.includes(line)) !== undefined;
    for (const view of this.#repliesAfter(at, EDIT_REPLIES)) {
      for (const part of view.parts) {
        const lines = part.type === "call" ? editedLines(part.input) : [];
        const needed = lines.filter((line) => !holds(shown, line) && holds(this.#seen, line));
        if (needed.length > 0) yield needed;
        shown.push(readable(textOf({ ...view, parts: [part] })));
      }
    }
  }

  /** The names that the next replies use in a tool call before anything has shown them again. */
  *#usedAfter(at: number): Generator<string> {
    const shown = new Set<string>();
    for (const view of this.#repliesAfter(at, LOOKAHEAD_REPLIES)) {
      const calls = view.parts.filter((part) => part.type === "call").map((call) => ({ ...call, name: "" }));
      for (const name of names(textOf({ ...view, parts: calls }))) if (!shown.has(name)) yield name;
      for (const name of this.#namesOf(view)) shown.add(name);
    }
  }
}

/** Whether the client sent a request for this item, holding all before it. */
export function startsReply(views: View[], at: number): boolean {
  return at > 0 && views[at]?.role === "model" && views[at - 1]?.role !== "model";
}
