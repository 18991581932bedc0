import { fieldsOf } from "../../base/text.ts";
import type { View } from "../view.ts";
import { readAction } from "./actions.ts";
import { fileText } from "./file-text.ts";
import { withoutSuperseded } from "./files.ts";
import { hasFailed, outputOf, splitResult } from "./results.ts";
import type { Action, Excerpt } from "./schema.ts";

/** The working set without the lines that the steps of the tail have read again or changed. */
export function filesBefore(files: Excerpt[], tail: View[]): Excerpt[] {
  const calls = new Map<string, Action>();
  let rest = files;
  for (const part of tail.flatMap(({ parts }) => parts)) {
    if (part.type === "call") {
      calls.set(part.id, { id: part.id, item: 0, ...readAction(part.name, part.input, fieldsOf(part.input)) });
    }
    if (part.type !== "result") continue;
    const [call, [text]] = [calls.get(part.id), splitResult(part.text)];
    if (call && !hasFailed({ ...part, text })) rest = withoutSuperseded(rest, call, fileText(outputOf(text)));
  }
  return rest;
}
