// Pieces that the clients' tables of tools share.
import { asString, isObject, strings } from "../base/json.ts";
import type { Lines } from "../compaction/ledger/events.ts";
import type { Tool } from "./client.ts";

/** A tool that changes no file, and whose call is only quoted. */
export function looking(...params: string[]): Tool {
  return {
    params,
    events: (_, { text, failed }, label) => [
      { type: "other", label, output: text, outcome: failed ? "failed" : undefined, looks: true },
    ],
  };
}

/** A question with the answers that it offered, which are texts, or objects with a `label`. */
export function withOptions(question: unknown, options: unknown): string {
  const labels = strings([options].flat().map((option) => (isObject(option) ? option.label : option))).join(" | ");
  return labels ? `${asString(question)} (options: ${labels})` : asString(question);
}

/**
 * The lines that `mark` matches, without it. Its first group is the line's number. Any other line, and any that `isCut`,
 * is left out and ends an excerpt.
 */
export function numberedLines(text: string, mark: RegExp, isCut?: (line: string) => boolean): Lines[] {
  const runs: { line: number; lines: string[] }[] = [];
  for (const each of text.split(/\r?\n/)) {
    const match = isCut?.(each) ? null : mark.exec(each);
    if (!match) continue;
    const [last, line] = [runs.at(-1), Number(match[1])];
    if (!last || last.line + last.lines.length !== line) runs.push({ line, lines: [] });
    runs.at(-1)?.lines.push(each.slice(match[0].length));
  }
  return runs.map(({ line, lines }) => ({ line, text: lines.join("\n") }));
}
