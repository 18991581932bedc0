// Reads the "*** Begin Patch" format, which several clients take.
import type { Change, Event } from "../compaction/ledger/events.ts";

const FILE_HEADER = /^\*\*\* (Add|Update|Delete) File: (.+)$/;
const MOVE = "*** Move to: ";
const UNKNOWN: Change = { type: "unknown" };

interface Section {
  verb: string;
  path: string;
  lines: string[];
}

function sectionsOf(patch: string): Section[] {
  const sections: Section[] = [];
  for (const line of patch.split(/\r?\n/)) {
    const section = sections.at(-1);
    // Within an update, a header that is indented is a line of context.
    const bare = section?.verb === "Update" ? line.trimEnd() : line.trim();
    if (bare === "*** End Patch") break;
    const [, verb, path] = FILE_HEADER.exec(bare) ?? [];
    if (verb && path) sections.push({ verb, path: path.trim(), lines: [] });
    else section?.lines.push(line);
  }
  return sections;
}

function hunkChange(lines: string[]): Change {
  // A blank line at a hunk's end need not be in the file.
  const hunk = lines.slice(0, lines.findLastIndex((line) => line !== "" && line !== " ") + 1);
  const without = (sign: string): string => hunk.flatMap((line) => (line[0] === sign ? [] : line.slice(1))).join("\n");
  const [old, text] = [without("+"), without("-")];
  // An empty text would not tell no line from one blank line.
  const isSpelledOut = old.trim() !== "" && text !== "" && hunk.every((line) => /^(?:[ +-]|$)/.test(line));
  return isSpelledOut ? { type: "replaced", old, text, wholeLines: true, loose: true } : UNKNOWN;
}

function updateChanges(lines: string[]): Change[] {
  const hunks: string[][] = [[]];
  for (const line of lines) {
    if (line.startsWith("@@")) hunks.push([]);
    else if (line.trimEnd() !== "*** End of File") hunks.at(-1)?.push(line);
  }
  return hunks.filter((hunk) => hunk.some((line) => /^[^ ]/.test(line))).map(hunkChange);
}

function sectionEvents({ verb, path, lines }: Section): Event[] {
  const edited = (change: Change, at = path): Event => ({ type: "edited", path: at, change });
  if (verb === "Add" && lines.every((line) => line.startsWith("+"))) {
    return [edited({ type: "written", text: lines.map((line) => `${line.slice(1)}\n`).join("") })];
  }
  if (verb !== "Update") return [edited(UNKNOWN)];
  const target = lines.find((line) => line.startsWith(MOVE))?.slice(MOVE.length);
  if (target) return [edited(UNKNOWN), edited(UNKNOWN, target.trim())];
  return updateChanges(lines).map((change) => edited(change));
}

/** The `edited` events of a patch that was applied. Paths are as the patch spells them. */
export function patchEvents(patch: string): Event[] {
  return sectionsOf(patch).flatMap(sectionEvents);
}
