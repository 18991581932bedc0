// Hermes matches a patch loosely and may indent it anew, so the diff in its result is the only proof of what changed.
import type { Change, Event } from "../../compaction/ledger/events.ts";

const UNKNOWN: Change = { type: "unknown" };
const SECTION = /\n(?=--- (?:a\/|\/dev\/null\n).*\n?\+\+\+ |# (?:Moved|Deleted): )/;
const FILES = /^--- (?:a\/(.+)|\/dev\/null)\n\+\+\+ (?:b\/(.+)|\/dev\/null)(?:\n|$)/;
const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@$/;

/** The diff runs two lines together where a file lacks its last newline. The header's counts then show that. */
function hunkChange(hunk: string): Change {
  const [header = "", ...rest] = hunk.split(/\r?\n/);
  const lines = rest.filter((line) => line !== "");
  const without = (sign: string): string[] => lines.flatMap((line) => (line[0] === sign ? [] : line.slice(1)));
  const [old, text] = [without("+"), without("-")];
  const [isHunk, before = 1, after = 1] = HUNK.exec(header) ?? [];
  const addsUp = isHunk && old.length === Number(before) && text.length === Number(after);
  const change = { type: "replaced", old: old.join("\n"), text: text.join("\n"), wholeLines: true } as const;
  return addsUp && change.old.trim() !== "" && change.text !== "" ? change : UNKNOWN;
}

function sectionChanges(section: string): [path: string, change: Change][] {
  const paths = /^# (?:Moved|Deleted): (.+)/.exec(section)?.[1];
  if (paths) return paths.split(" -> ").map((path) => [path, UNKNOWN]);
  const [header = "", from, to] = FILES.exec(section) ?? [];
  const body = section.slice(header.length);
  if (!to) return from ? [[from, UNKNOWN]] : [];
  if (!from) return [[to, { type: "written", text: body.slice(1).replaceAll("\n+", "\n") }]];
  const changes = body.split(/\n(?=@@ -)/).map(hunkChange);
  return (changes.includes(UNKNOWN) ? [UNKNOWN] : changes).map((change) => [to, change]);
}

/** With `path`, the diff is of that one file. */
export function diffEvents(diff: string, path?: string): Event[] {
  const changes = (path ? [diff] : diff.split(SECTION)).flatMap(sectionChanges);
  return changes.map(([named, change]) => ({ type: "edited", path: path ?? named, change }));
}
