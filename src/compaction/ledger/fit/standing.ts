// Fits skills and folders' rules into their own budget.
import { sliceWhole } from "../../../base/text.ts";
import { HEADINGS, lineTokens, standingElement, total } from "../render/lines.ts";
import type { Standing } from "../schema.ts";

const MAX_STANDING = 40;
const SHORTEST_START = 200;

/** As many as fit stay whole: a client's before a tool's, and the newest first. The others keep their name and start. */
export function fitStanding(notes: Standing[], budget: number): Standing[] {
  const named = (note: Standing): Standing => ({ ...note, text: "", cut: true });
  const size = (note: Standing): number => lineTokens(standingElement(note));
  const byWorth = notes.toSorted((a, b) => Number(a.via === "tool") - Number(b.via === "tool") || b.item - a.item);
  const kept = byWorth.slice(0, MAX_STANDING);
  while (kept.length > 1 && total(kept.map(named), standingElement) > budget / 4) kept.pop();
  let left = budget - lineTokens(HEADINGS.standing) - total(kept.map(named), standingElement);
  const take = (note: Standing): boolean => {
    const more = size(note) - size(named(note));
    if (more > left) return false;
    left -= more;
    return true;
  };
  const whole = new Set(kept.filter((note) => !note.cut && take(note)));
  const fitted = kept.map((note) => {
    if (whole.has(note)) return note;
    for (
      let length = Math.min(note.text.length, left * 4);
      length >= SHORTEST_START;
      length = Math.floor(length * 0.8)
    ) {
      const start = { ...note, text: sliceWhole(note.text, 0, length), cut: true };
      if (take(start)) return start;
    }
    return named(note);
  });
  return fitted.sort((a, b) => a.item - b.item);
}
