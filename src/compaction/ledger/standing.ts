// Skills and folders' rules. A client does not send them again, so they are carried whole, in a budget of their own.
import { asString, type Json } from "../../base/json.ts";
import { clip, fieldsOf, sliceWhole, strings } from "../../base/text.ts";
import { escapeTags } from "../escape.ts";
import type { Part, Standing } from "../view.ts";
import { escapeHeadings, GAP, HEADINGS, lineTokens, quote, total } from "./lines.ts";
import type { Action, Ledger, StandingNote } from "./schema.ts";

const SOURCES = { system: "a system message", client: "the client", tool: "tool output" };
const MAX_STANDING = 40;

const SKILL_TOOL = /(?:^|[_.])(?:(?:use|load|activate|read|get|view|invoke)_?)?skill(?:_?(?:view|load|read))?$/i;
const OTHER_SKILL_TOOL = /(?:create|delete|edit|find|install|list|save|search|update)_skill$/i;
/** A short result that only speaks of the instruction must not pass for its newest version. */
const STAND_IN = /already|unchanged|launching|cleared|pruned|blocked|not found/i;
const LONGEST_STAND_IN = 600;
/** A file that is read from further down is read in pieces, and one piece is no version of another. */
const FIRST_LINE = /\bsed -n ["']?(\d{1,9}),|\b(tail) /;

/** The name of the standing instruction that a call fetches: by a tool for skills, or by reading nothing but its file. */
export function standingName(call: Extract<Part, { type: "call" }>, fields: Json, action: Partial<Action>): string {
  if (SKILL_TOOL.test(call.name) && !OTHER_SKILL_TOOL.test(call.name)) {
    const names = [fields.name ?? fields.skill ?? fields.skill_name ?? fields.id, fields.file_path ?? fields.path];
    return clip(strings(names).join(" "), 200);
  }
  const { rules } = call;
  const { read = [], command = "" } = action;
  if (!rules || read.length === 0 || !read.every((path) => path.endsWith(rules))) return "";
  const [, line, tail] = FIRST_LINE.exec(command) ?? [];
  const from = Number(line ?? fields.offset);
  return clip(read.join(" "), 300) + (tail ? " (its end)" : from > 1 ? ` (from line ${from})` : "");
}

/** One that came another way is another instruction: a tool's output must not be able to replace a client's rules. */
export function noteStanding(ledger: Ledger, item: number, via: StandingNote["via"], { name, text }: Standing): void {
  const all = ledger.standing ?? [];
  const earlier = all.find((note) => note.via === via && note.name === name);
  if (earlier && earlier.item > item) return;
  ledger.standing = [...all.filter((note) => note !== earlier), { item, name, via, text }].slice(-4 * MAX_STANDING);
}

/** A skill that the agent edits is what it works on, not what it follows. A folder's other rules outlast an edit. */
function afterChange(note: StandingNote, item: number, paths: string[]): StandingNote[] {
  const file = `/${note.name.split(" (", 1)[0]}`;
  if (!paths.some((path) => file.endsWith(`/${path}`) || path.endsWith(file))) return [note];
  return file.endsWith("SKILL.md") ? [] : [{ ...note, changed: item }];
}

export function isStandIn(text: string): boolean {
  return !text.trim() || (text.length < LONGEST_STAND_IN && STAND_IN.test(text.split("\n", 1)[0] as string));
}

/** Notes what a call that succeeded has fetched, and which instructions' files it has changed. */
export function noteFetched(ledger: Ledger, item: number, call: Action, output: string): void {
  ledger.standing &&= ledger.standing.flatMap((note) => afterChange(note, item, call.changed));
  if (!call.standing) return;
  const fields = fieldsOf(output);
  const text = asString(fields?.content ?? fields?.output) || output;
  if (!fields?.error && !isStandIn(text)) noteStanding(ledger, item, "tool", { name: call.standing, text });
}

/** It can neither close its element nor start a section of the checkpoint. */
function element({ item, name, via, text, cut, changed }: StandingNote): string {
  const body = escapeHeadings(escapeTags(text));
  const rest = cut ? ` ${GAP}` : "";
  const since = changed === undefined ? "" : `\n[Its file was changed since, in item ${changed}.]`;
  return `<foldgate_loaded item=${item} name=${quote(name)} source="${SOURCES[via]}">\n${body}${rest}${since}\n</foldgate_loaded>`;
}

/** As many as fit stay whole: a client's before a tool's, and the newest first. The others keep their name and start. */
export function fitStanding(notes: StandingNote[], budget: number): StandingNote[] {
  const named = (note: StandingNote): StandingNote => ({ ...note, text: "", cut: true });
  const size = (note: StandingNote): number => lineTokens(element(note));
  const byWorth = notes.toSorted((a, b) => Number(a.via === "tool") - Number(b.via === "tool") || b.item - a.item);
  const kept = byWorth.slice(0, MAX_STANDING);
  while (kept.length > 1 && total(kept.map(named), element) > budget / 4) kept.pop();
  let left = budget - lineTokens(HEADINGS.standing) - total(kept.map(named), element);
  const take = (note: StandingNote): boolean => {
    const more = size(note) - size(named(note));
    if (more <= left) left -= more;
    else return false;
    return true;
  };
  const whole = new Set(kept.filter((note) => !note.cut && take(note)));
  const fitted = kept.map((note) => {
    if (whole.has(note)) return note;
    for (let length = Math.min(note.text.length, left * 4); length >= 200; length = Math.floor(length * 0.8)) {
      const start = { ...note, text: sliceWhole(note.text, 0, length), cut: true };
      if (take(start)) return start;
    }
    return named(note);
  });
  return fitted.sort((a, b) => a.item - b.item);
}

export function standingSize({ standing = [] }: Ledger): number {
  return total(standing, element);
}

/** The section for them, without those that the model still sees in `shown`. */
export function renderStanding({ standing = [] }: Ledger, shown: string[]): string[] {
  const folded = standing.filter(({ text, cut }) => cut || !shown.some((each) => each.includes(text)));
  return folded.length > 0 ? [[HEADINGS.standing, ...folded.map(element)].join("\n")] : [];
}
