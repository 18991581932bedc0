// Some clients save room by putting a short note in place of an old tool result. That changes nothing of what happened.
import { isDeepStrictEqual } from "node:util";
import type { Part, View } from "./view.ts";

const MAX_CHARACTERS = 300;
const GONE = String.raw`\b(?:cleared|pruned|omitted|elided|truncated|compacted|masked|removed|dropped|hidden|expired)\b`;
const OUTPUT = String.raw`\b(?:output|result|content|observation|response|image|screenshot)s?\b`;
const BRACKETED = String.raw`^[[(<][^\])>]*${GONE}[^\])>]*[\])>]$`;
/** A note is in brackets, or else names what has gone. A program may print the second kind too. */
const NOTES = {
  bracketed: new RegExp(BRACKETED, "i"),
  any: new RegExp(String.raw`${BRACKETED}|${OUTPUT}[^\n]{0,30}${GONE}|${GONE}[^\n]{0,30}${OUTPUT}`, "i"),
};
/** One line that begins with its tool's name. */
const GIST = /^\[\w+\] [^\n]*$/;
/** Text that was taken out for what it says may be in a summary too. */
const REDACTION = /redact|censor|sensitive|secret|\*{3}|█/i;

/** Whether a result says, and says only, that it was cleared. */
export function isClearedNote(text: string, form: keyof typeof NOTES = "any"): boolean {
  return text.length <= MAX_CHARACTERS && NOTES[form].test(text.trim());
}

function isPlaceholder(before: Part | undefined, after: Part): boolean {
  if (before?.type !== "result" || after.type !== "result" || before.id !== after.id) return false;
  const { text } = after;
  if (text.length > MAX_CHARACTERS || REDACTION.test(text)) return false;
  // A note may be longer than a short result that it replaces.
  if (isClearedNote(text) && !isClearedNote(before.text)) return true;
  return text.length * 4 <= before.text.length || (GIST.test(text) && !GIST.test(before.text));
}

/** Whether `after` is `before` with placeholders for some of its results, or without their images. */
export function hasOnlyPlaceholders(before: View, after: View): boolean {
  const withoutMedia = ({ parts }: View): Part[] => parts.filter(({ type }) => type !== "media");
  const [old, now] = [withoutMedia(before), withoutMedia(after)];
  if (before.role !== after.role || old.length !== now.length || after.parts.length > before.parts.length) return false;
  const changed = [...now.entries()].filter(([index, part]) => !isDeepStrictEqual(part, old[index]));
  const isSmaller = changed.length > 0 || after.parts.length < before.parts.length;
  return isSmaller && changed.every(([index, part]) => isPlaceholder(old[index], part));
}
