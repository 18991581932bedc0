import { sliceWhole } from "../../base/text.ts";
import { choose, latest, total } from "./lines.ts";
import type { Note } from "./schema.ts";

type Line<T> = (note: T) => string;

/** A typed message or an instruction of up to this many characters is whole, or not there. */
const SHORT = 500;
const SHORTEST_EXCERPT = 160;

/** Words with which people lay down a rule. They only decide what goes last when not all messages fit. */
const RULE =
  /\b(?:never|always|must|don'?t|do not|rule|remember|from now on|important|nie(?:mals)?|immer|jamais|toujours|nunca|siempre|sempre)\b|никогда|всегда|нельзя|правило|不要|必[须須]|禁止|永[远遠]|必ず|ないで|絶対|항상|절대|أبد|دائم/i;

/** Cuts the middle out of a note that has more than `length` characters. */
export function shorten<T extends Note>(note: T, length: number): T {
  if (note.end === undefined && note.text.length <= length) return note;
  const ending = note.end ?? note.text;
  const start = Math.ceil(length * 0.6);
  const end = sliceWhole(ending, Math.max(0, ending.length - (length - start)));
  return { ...note, text: sliceWhole(note.text, 0, start), end };
}

/** All the notes, cut to the greatest length with which they fit, or else to the shortest that says something. */
function shortenToFit<T extends Note>(notes: T[], line: Line<T>, room: number, whole: number, spared?: T): T[] {
  const stays = (note: T): boolean => note === spared || (note.end === undefined && note.text.length <= whole);
  const cutTo = (length: number): T[] => notes.map((note) => (stays(note) ? note : shorten(note, length)));
  if (total(notes, line) <= room) return notes;
  let length = Math.max(room * 4, SHORTEST_EXCERPT);
  while (length > SHORTEST_EXCERPT && total(cutTo(length), line) > room) {
    length = Math.max(Math.floor(length * 0.9), SHORTEST_EXCERPT);
  }
  return cutTo(length);
}

/** A "yes" to one question does not repeat a "yes" to another. */
export function distinct<T extends Note & { to?: string }>(notes: T[]): T[] {
  return latest(notes, (note) => (note.to ?? "") + note.text + (note.end ?? ""));
}

/** Fits notes of which the newest matter most. */
export function fitNotes(notes: Note[], line: Line<Note>, room: number): Note[] {
  const shortened = shortenToFit(notes, line, room, 0);
  return choose(shortened, shortened.toReversed(), line, room);
}

/** The room in which every typed message is there, the long ones but for `request` as excerpts. */
export function leastForTyped(notes: Note[], line: Line<Note>, request?: Note): number {
  return total(shortenToFit(distinct(notes), line, 0, SHORT, request), line);
}

/** The newest message that is more than a "yes", since it may well be the one that is still being worked on. */
export function workingRequest(notes: Note[]): Note | undefined {
  return notes.findLast(({ text, end }) => end !== undefined || text.length > SHORTEST_EXCERPT);
}

/** Long messages are shortened first, `request` last. Then repeated ones go, and then those from the thread's middle. */
export function fitSaid<T extends Note>(notes: T[], line: Line<T>, room: number, request?: T): T[] {
  const sparing = request && shortenToFit(notes, line, room, SHORT, request);
  if (sparing && total(sparing, line) <= room) return sparing;
  const all = shortenToFit(notes, line, room, SHORT);
  if (total(all, line) <= room) return all;
  const kept = distinct(all);
  const fromBothEnds = kept.flatMap((note, at) => [note, kept.at(-1 - at) as T]).slice(0, kept.length);
  const rank = (note: Note): number => (note.end === undefined ? 0 : 2) + (RULE.test(note.text) ? 0 : 1);
  return choose(kept, [...kept.slice(0, 1), ...fromBothEnds.sort((a, b) => rank(a) - rank(b))], line, room);
}
