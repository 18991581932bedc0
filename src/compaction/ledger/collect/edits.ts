// Makes an edit in the copies of its file. A line that the edit may have changed, in a way that is not known, is dropped.
import type { Change } from "../events.ts";
import type { Excerpt, Ledger } from "../schema.ts";
import { addExcerpt, isTelling, keepLines, linesOf, revise } from "./files.ts";
import { noteDefinitions } from "./names.ts";

type Replacement = Extract<Change, { type: "replaced" }>;
type Sought = Pick<Replacement, "old" | "loose" | "wholeLines">;

/** More than any working set holds. A larger edit changes its file in an unknown way. */
const MOST_CHARACTERS = 20_000;
const MAX_EDITED = 8;
/** A hunk with fewer telling lines may as well belong to a part of the file of which there is no copy. */
const PLACING_LINES = 3;

/** Tools that match loosely overlook spaces and the kinds of quote and dash. */
function outlineOf(line: string): string {
  return line.replace(/[\s\p{Pd}\p{Quotation_Mark}]/gu, "");
}

/** Whether some end of `first` is the start of `second`. */
function runsInto(first: string, second: string): boolean {
  for (
    let at = first.indexOf(second[0] ?? "");
    at >= 0 && at < first.length;
    at = first.indexOf(second[0] ?? "", at + 1)
  ) {
    if (second.startsWith(first.slice(at, at + second.length))) return true;
  }
  return false;
}

/** The excerpt without the lines that `old` may lie on, wholly or past either end of the excerpt. */
export function withoutText(excerpt: Excerpt, { old, loose, wholeLines }: Sought): Excerpt[] {
  const isFragment = excerpt.form === "fragment" || excerpt.form === "given";
  if (isFragment && (runsInto(excerpt.text, old) || runsInto(old, excerpt.text))) return [];
  const isLines = wholeLines && !excerpt.form;
  // A patch settles for lines that resemble its own only where the file has no exact ones.
  const isExact = isLines && `\n${excerpt.text}\n`.includes(`\n${old}\n`);
  const [lines = [], sought = []] = [linesOf(excerpt), old.split("\n")].map((all) =>
    isExact ? all : all.map(outlineOf),
  );
  const agrees = (line: string, at: number): boolean => {
    const part = sought[at] as string;
    const mayBePart = at === 0 || at === sought.length - 1 || excerpt.form === "returned";
    return mayBePart && !isLines ? line.includes(part) : line === part;
  };
  const gone = new Set<number>();
  for (let offset = 1 - sought.length; offset < lines.length; offset++) {
    const [from, to] = [Math.max(offset, 0), Math.min(offset + sought.length, lines.length)];
    let at = from;
    while (at < to && agrees(lines[at] as string, at - offset)) at++;
    if (at === to) for (at = from; at < to; at++) gone.add(at);
  }
  // The loosest tools place a text by its first and last lines alone.
  for (const [from, line] of loose && gone.size === 0 && sought.length > 2 ? lines.entries() : []) {
    if (line !== sought[0] || !isTelling(line)) continue;
    for (let at = from; at < from + sought.length * 2; at++) gone.add(at);
  }
  return keepLines(excerpt, (_, at) => !gone.has(at));
}

export function unnumbered({ line: _, whole: __, ...excerpt }: Excerpt): Excerpt {
  return excerpt;
}

/** Where `old` stands in the excerpt. The search ends at the second place. */
function placesOf({ text, form }: Excerpt, { old, wholeLines }: Replacement): number[] {
  if (form && (form !== "fragment" || wholeLines)) return [];
  const [within, sought] = wholeLines ? [`\n${text}\n`, `\n${old}\n`] : [text, old];
  const first = within.indexOf(sought);
  return first < 0 ? [] : [first, within.indexOf(sought, first + 1)].filter((at) => at >= 0);
}

function replacedAt(copy: Excerpt, at: number, { old, text, wholeLines }: Replacement, added: number): Excerpt {
  const offset = linesOf({ text: copy.text.slice(0, at) }).length - 1;
  const earlier = (copy.edited ?? []).map((each) => (each > offset ? Math.max(offset, each + added) : each));
  const edited = [...earlier, offset, offset + linesOf({ text }).length - 1].slice(-MAX_EDITED);
  const rest = copy.text.slice(at + old.length + (wholeLines && text === "" ? 1 : 0));
  return { ...copy, edited, text: copy.text.slice(0, at) + text + rest };
}

/** Joins the file's excerpts that follow each other, since an edit may lie across two reads. */
function joinAdjacent(ledger: Ledger, path: string): void {
  const own = ledger.files
    .filter((each) => each.path === path && each.line)
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  for (let [first, second, ...rest] = own; first && second; [first, second, ...rest] = [second, ...rest]) {
    const count = linesOf(first).length;
    if ((first.line ?? 0) + count !== second.line || first.doubted !== second.doubted) continue;
    const edited = [...(first.edited ?? []), ...(second.edited ?? []).map((at) => at + count)].slice(-MAX_EDITED);
    const both: Excerpt = {
      ...first,
      item: Math.max(first.item, second.item),
      text: `${first.text}\n${second.text}`,
      edited,
    };
    ledger.files = [...ledger.files.filter((each) => each !== first && each !== second), both];
    second = both;
  }
}

function replace(ledger: Ledger, item: number, path: string, edit: Replacement): void {
  const { old, text, all, wholeLines, loose } = edit;
  const added = linesOf({ text }).length - linesOf({ text: old }).length;
  if (!ledger.files.some((each) => each.path === path && placesOf(each, edit).length > 0)) joinAdjacent(ledger, path);
  const holders = ledger.files.filter((each) => each.path === path && placesOf(each, edit).length > 0);
  const copy = holders.at(-1);
  const [at = 0, again] = copy ? placesOf(copy, edit) : [];
  const isPlaced =
    !wholeLines ||
    (holders.length === 1 && (copy?.whole || linesOf({ text: old }).filter(isTelling).length >= PLACING_LINES));
  // An empty text may take the end of its line with it, or may not.
  const home = !all && again === undefined && isPlaced && text !== "" && !copy?.doubted ? copy : undefined;
  const isRenaming = all && !`${old}${text}`.includes("\n") && text.length <= 10 * old.length;
  const others = (excerpt: Excerpt): Excerpt[] => {
    if (isRenaming && holders.includes(excerpt) && !excerpt.form && !excerpt.doubted)
      return [{ ...excerpt, item, text: excerpt.text.split(old).join(text) }];
    const { line } = excerpt;
    if (home?.line && line && excerpt.path === path && !holders.includes(excerpt))
      return [line > home.line ? { ...excerpt, line: line + added } : excerpt];
    const rest = withoutText(excerpt, { old, wholeLines, loose: loose && !home });
    return added === 0 && text !== "" ? rest : rest.map(unnumbered);
  };
  revise(ledger, path, (excerpt) => (excerpt === home ? [] : others(excerpt)));
  noteDefinitions(ledger, { path, old, text });
  if (home) ledger.files.push({ ...replacedAt(home, at, edit, added), item });
  else if (!isRenaming || !copy || copy.doubted)
    addExcerpt(ledger, { item, path, text, edited: [0], ...(!wholeLines && { form: "fragment" }) });
}

export function noteEdit(ledger: Ledger, item: number, path: string, change: Change): void {
  const unix = (text: string): string => text.replaceAll("\r\n", "\n");
  if (change.type === "replaced" && change.old.trim() && change.old.length + change.text.length <= MOST_CHARACTERS) {
    replace(ledger, item, path, { ...change, old: unix(change.old), text: unix(change.text) });
    return;
  }
  revise(ledger, path, () => []);
  if (change.type === "written")
    addExcerpt(ledger, { item, path, line: 1, whole: true, text: change.text.replace(/\r?\n$/, "") });
}
