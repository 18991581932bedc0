// The working set: the lines of files that the agent last read or wrote. A newer copy of a line replaces the older.

import { isSamePath } from "../../base/text.ts";
import { runsIn } from "./file-text.ts";
import { noteDefinitions } from "./names.ts";
import type { Action, Edit, Excerpt, Ledger } from "./schema.ts";

/** A shorter line, such as a closing brace, says nothing of where it stands. */
const TELLING_LINE = 10;
const LONGEST_LINE = 2_000;
const MAX_EXCERPTS = 200;
const MAX_EDITED = 8;

export function linesOf({ text }: Pick<Excerpt, "text">): string[] {
  return text.split("\n");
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
  const { item, path, line } = excerpt;
  return runs
    .filter(([from, to]) => lines.slice(from, to).some((each) => each.trim().length >= TELLING_LINE))
    .map(([from, to]) => {
      const edited = excerpt.edited?.filter((at) => at >= from && at < to).map((at) => at - from);
      const text = lines.slice(from, to).join("\n");
      return { item, path, ...(line && { line: line + from }), text, ...(edited?.length && { edited }) };
    });
}

function excerptsIn(item: number, paths: string[], from: number, text: string): Excerpt[] {
  // One command can print several files. Its excerpts then have all of their names, and no line is known to be of one.
  const path = paths.join("\n");
  return runsIn(text, from).flatMap(({ line, lines }) =>
    keepLines(
      { item, path, line: paths.length > 1 ? 0 : line, text: lines.join("\n") },
      (each) => each.length <= LONGEST_LINE,
    ),
  );
}

function isOf(paths: string): (excerpt: Excerpt) => boolean {
  const names = paths.split("\n");
  return (excerpt) => excerpt.path.split("\n").some((each) => names.some((path) => isSamePath(each, path)));
}

/** Where `old` stands in an excerpt, or -1 unless it does so once. */
function placeOf(old: string, { text }: Excerpt): number {
  const at = old ? text.indexOf(old) : -1;
  return at === text.lastIndexOf(old) ? at : -1;
}

function revise(files: Excerpt[], path: string, change: (excerpt: Excerpt) => Excerpt[]): Excerpt[] {
  return files.flatMap((excerpt) => (isOf(path)(excerpt) ? change(excerpt) : [excerpt]));
}

/** Without the stretch from the first to the last of its lines that `text` has too, where most of that stretch is such. */
function withoutOverlap(excerpt: Excerpt, text: string): Excerpt[] {
  const theirs = new Set(linesOf({ text }));
  const lines = linesOf(excerpt);
  const shared = lines.map((line) => line.trim().length >= TELLING_LINE && theirs.has(line));
  const [first, last] = [shared.indexOf(true), shared.lastIndexOf(true)];
  const alike = lines.slice(first, last + 1).filter((line) => theirs.has(line)).length;
  const overlaps = first >= 0 && alike * 2 > last - first && alike * 2 >= Math.min(6, lines.length, theirs.size);
  return overlaps ? keepLines(excerpt, (_, at) => at < first || at > last) : [excerpt];
}

function withoutRead(files: Excerpt[], read: Excerpt): Excerpt[] {
  const count = linesOf(read).length;
  return revise(files, read.path, (excerpt) => {
    const [line, from] = [excerpt.line, read.line];
    if (!line || !from) return withoutOverlap(excerpt, read.text);
    return keepLines(excerpt, (_, at) => line + at < from || line + at >= from + count);
  });
}

/** Without the lines that an edit has replaced. */
function withoutEdited(files: Excerpt[], { path, old, text }: Edit): Excerpt[] {
  if (old === undefined) return revise(files, path, () => []);
  const kept = new Set(linesOf({ text }));
  const gone = new Set(linesOf({ text: old }).filter((line) => line.trim().length >= TELLING_LINE && !kept.has(line)));
  return revise(files, path, (excerpt) => {
    const at = placeOf(old, excerpt);
    if (at < 0) return keepLines(excerpt, (line) => !gone.has(line));
    const first = linesOf({ text: excerpt.text.slice(0, at) }).length - 1;
    const end = first + linesOf({ text: old }).length;
    return keepLines(excerpt, (_, index) => index < first || index >= end);
  });
}

/** The edit is made in the copy that holds its text. Where none does, its new text is a copy of its own. */
function withEdit(files: Excerpt[], item: number, edit: Edit): Excerpt[] {
  const { path, old, text } = edit;
  const holds = (excerpt: Excerpt): boolean =>
    !!old && isOf(path)(excerpt) && (edit.all ? excerpt.text.includes(old) : placeOf(old, excerpt) >= 0);
  const copy = files.findLast(holds);
  if (!old || !copy) {
    const own = { item, path, text, ...(old === undefined ? { line: 1 } : { edited: [0] }) };
    return [...withoutEdited(files, edit), ...keepLines(own, (line) => line.length <= LONGEST_LINE)];
  }
  if (edit.all) {
    const grows = (each: Excerpt): boolean => each.text.split(old).length * (text.length - old.length) > 50_000;
    return revise(files, path, (each) => (grows(each) ? [] : [{ ...each, text: each.text.split(old).join(text) }]));
  }
  const at = copy.text.indexOf(old);
  const offset = linesOf({ text: copy.text.slice(0, at) }).length - 1;
  const added = linesOf(edit).length - linesOf({ text: old }).length;
  const earlier = (copy.edited ?? []).map((each) => (each > offset ? Math.max(offset, each + added) : each));
  const edited = [...earlier, offset, offset + linesOf(edit).length - 1].slice(-MAX_EDITED);
  const others = revise(
    files.filter((each) => each !== copy),
    path,
    (each) => [each.line && copy.line && each.line > copy.line ? { ...each, line: each.line + added } : each],
  );
  return [...others, { ...copy, item, edited, text: copy.text.slice(0, at) + text + copy.text.slice(at + old.length) }];
}

/** The files without what a call has read again or changed in an unknown way, and the excerpts that it has read. */
function afterReading(files: Excerpt[], item: number, call: Action, output: string): [Excerpt[], Excerpt[]] {
  const { read, shown = read, changed, from, edits = [] } = call;
  const isWhole = from === undefined && output !== "";
  const gone = [...changed.filter((path) => !edits.some((edit) => edit.path === path)), ...(isWhole ? shown : [])];
  const rest = gone.reduce((all, path) => revise(all, path, () => []), files);
  const paths = [...new Set(shown)];
  const fresh = paths.length > 0 ? excerptsIn(item, paths, from ?? 1, output) : [];
  return [fresh.reduce(withoutRead, rest), fresh];
}

/** Notes a call that succeeded. `output` is empty where it does not show the files that the call reads. */
export function noteFiles(ledger: Ledger, item: number, call: Action, output: string): void {
  const [rest, read] = afterReading(ledger.files ?? [], item, call, output);
  const edits = call.edits ?? [];
  for (const each of [...read, ...edits]) noteDefinitions(ledger, each);
  ledger.files = edits.reduce((all, edit) => withEdit(all, item, edit), [...rest, ...read]).slice(-MAX_EXCERPTS);
}

/** For a call that is not folded. Nothing of it enters the files: the thread may yet be rewound to before it. */
export function withoutSuperseded(files: Excerpt[], call: Action, output: string): Excerpt[] {
  const [rest] = afterReading(files, 0, call, output);
  return (call.edits ?? []).reduce(withoutEdited, rest);
}
