// Skills and folders' rules. A client does not send them again, so they are carried whole, in a budget of their own.
import { clip } from "../../../base/text.ts";
import type { Lines } from "../events.ts";
import { mayBeSame } from "../paths.ts";
import type { Ledger, Standing } from "../schema.ts";

const MOST_COLLECTED = 160;

/** A newer version replaces the older one that came the same way, so a tool's output never replaces a client's rules. */
export function noteStanding(ledger: Ledger, note: Standing): void {
  const { item, via, text } = note;
  const name = clip(note.name, 400);
  const earlier = ledger.standing.find((each) => each.via === via && each.name === name);
  if (!text.trim() || (earlier && earlier.item > item)) return;
  const others = ledger.standing.filter(
    (each) => each !== earlier && (each.via !== via || !text.includes(each.text.trim()) || each.cut),
  );
  ledger.standing = [...others, { item, name, via, text }].slice(-MOST_COLLECTED);
}

function fileOf({ name }: Standing): string {
  return name.replace(/ \((?:from line \d+|a part|its end)\)$/, "");
}

/** A part of the file is an instruction of its own, and no newer version of the whole. */
export function noteRulesRead(ledger: Ledger, item: number, path: string, excerpts: Lines[], whole: boolean): void {
  const own = (note: Standing): boolean => note.via === "tool" && mayBeSame(fileOf(note), path);
  if (whole && excerpts.length > 0) ledger.standing = ledger.standing.filter((note) => !own(note));
  const text = excerpts.flatMap((each) => each.text || []).join("\n…\n");
  if (ledger.standing.some((note) => own(note) && note.text.includes(text))) return;
  const line = excerpts[0]?.line;
  noteStanding(ledger, {
    item,
    via: "tool",
    text,
    name: whole ? path : `${path} (${line ? `from line ${line}` : "a part"})`,
  });
}

/** A skill that the agent edits is what it works on, and not what it follows. A folder's other rules outlast an edit. */
export function noteRulesChanged(ledger: Ledger, item: number, path: string): void {
  ledger.standing = ledger.standing.flatMap((note) => {
    if (!mayBeSame(fileOf(note), path)) return [note];
    return path.endsWith("SKILL.md") ? [] : [{ ...note, changed: item }];
  });
}
