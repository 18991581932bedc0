// The working set: the lines of files that the agent last read or wrote. A newer copy of a line replaces the older.
import type { Lines } from "../events.ts";
import { mayBeSame } from "../paths.ts";
import type { Excerpt, Ledger } from "../schema.ts";
import { noteDefinitions } from "./names.ts";

/** A shorter line, such as a closing brace, says nothing of where it stands. */
const TELLING_LINE = 10;
const LONGEST_LINE = 2_000;
const MAX_LINES = 2_000;
const MAX_EXCERPTS = 200;

export function linesOf({ text }: Lines): string[] {
  return text.split("\n");
}

export function isTelling(line: string): boolean {
  return line.trim().length >= TELLING_LINE;
}

/** The runs of an excerpt's lines that `keeps` accepts. */
export function keepLines(excerpt: Excerpt, keeps: (line: string, at: number) => boolean): Excerpt[] {
  const lines = linesOf(excerpt);
  const runs: [from: number, to: number][] = [];
  for (const [at, line] of lines.entries()) {
    if (!keeps(line, at)) continue;
    const last = runs.at(-1);
    if (last?.[1] === at) last[1]++;
    else runs.push([at, at + 1]);
  }
  const { whole: _, ...rest } = excerpt;
  return runs
    .filter(([from, to]) => lines.slice(from, to).some(isTelling))
    .map(([from, to]) => {
      if (to - from === lines.length) return excerpt;
      const edited = excerpt.edited?.filter((at) => at >= from && at < to).map((at) => at - from);
      const text = lines.slice(from, to).join("\n");
      return { ...rest, line: rest.line && rest.line + from, text, edited: edited?.length ? edited : undefined };
    });
}

/** Replaces each copy that may be of the file at `path`. */
export function revise(ledger: Ledger, path: string, change: (excerpt: Excerpt) => Excerpt[]): void {
  ledger.files = ledger.files.flatMap((excerpt) => (mayBeSame(excerpt.path, path) ? change(excerpt) : [excerpt]));
}

export function voidFiles(ledger: Ledger, mayHaveChanged: (path: string) => boolean): void {
  ledger.files = ledger.files.filter(({ path }) => !mayHaveChanged(path));
}

/** The copies stay, as quotations that say which item may have changed their files. */
export function doubtFiles(ledger: Ledger, item: number, mayHaveChanged: (path: string) => boolean): void {
  ledger.files = ledger.files.map((excerpt) =>
    excerpt.doubted || !mayHaveChanged(excerpt.path) ? excerpt : { ...excerpt, doubted: item, whole: false },
  );
}

export function addExcerpt(ledger: Ledger, excerpt: Excerpt): void {
  const text = excerpt.text.replaceAll("\r\n", "\n");
  const keeps = (line: string, at: number): boolean =>
    at < MAX_LINES && line.length <= LONGEST_LINE && !line.includes("\x1b");
  const kept = keepLines({ ...excerpt, text }, keeps);
  for (const each of kept) noteDefinitions(ledger, each);
  ledger.files = [...ledger.files, ...kept].slice(-MAX_EXCERPTS);
}

/** Without the lines that `newer` covers, where most of the lines from the first to the last that both have are alike. */
function withoutOverlap(excerpt: Excerpt, newer: Lines): Excerpt[] {
  const theirs = new Set(linesOf(newer));
  const lines = linesOf(excerpt);
  const shared = lines.map((line) => isTelling(line) && theirs.has(line));
  const [first, last] = [shared.indexOf(true), shared.lastIndexOf(true)];
  const alike = lines.slice(first, last + 1).filter((line) => theirs.has(line)).length;
  const overlaps = first >= 0 && alike * 2 > last - first && alike * 2 >= Math.min(6, lines.length, theirs.size);
  if (!overlaps) return [excerpt];
  const read = linesOf(newer);
  const [from, to] = [
    first - read.indexOf(lines[first] as string),
    last + read.length - read.lastIndexOf(lines[last] as string),
  ];
  return keepLines(excerpt, (_, at) => at < from || at >= to);
}

/** Adds a part of a file, in the place of any older copy of its lines. */
export function notePart(ledger: Ledger, read: Excerpt): void {
  const lines = linesOf(read);
  /** Where the excerpt starts among the lines that were read, if both are numbered. */
  const offsetOf = ({ path, line }: Excerpt): number | undefined =>
    path === read.path && line && read.line ? line - read.line : undefined;
  const differs = (excerpt: Excerpt): boolean => {
    const offset = offsetOf(excerpt);
    return (
      offset !== undefined &&
      linesOf(excerpt).some((line, at) => (lines[offset + at] ?? line).trimEnd() !== line.trimEnd())
    );
  };
  // The file has changed in a way that no call showed.
  if (ledger.files.some(differs)) revise(ledger, read.path, () => []);
  revise(ledger, read.path, (excerpt) => {
    const offset = offsetOf(excerpt);
    return offset === undefined
      ? withoutOverlap(excerpt, read)
      : keepLines(excerpt, (_, at) => lines[offset + at] === undefined);
  });
  addExcerpt(ledger, read);
}
