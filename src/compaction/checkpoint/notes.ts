// The operator's texts, which follow the ledger in a checkpoint's facts.

export const TITLES = { pins: "Pinned by the operator", reminder: "Reminder", webhook: "Added by the operator" };
const KINDS = Object.keys(TITLES) as (keyof Notes)[];
/** Only within these tags can the ledger hold a line that reads as a title. */
const SAID_OR_TITLE = new RegExp(
  String.raw`<(user|system) item=\d+>[^]*?</\1>|\n\n## (?:${Object.values(TITLES).join("|")})\n`,
  "g",
);

export type Notes = Partial<Record<keyof typeof TITLES, string>>;

function heading(kind: keyof Notes): string {
  return `\n\n## ${TITLES[kind]}\n`;
}

export function joinFacts(ledger: string, notes: Notes): string {
  return ledger + KINDS.map((kind) => (notes[kind] ? heading(kind) + notes[kind] : "")).join("");
}

export function splitFacts(facts: string): { ledger: string; notes: Notes } {
  const start = [...facts.matchAll(SAID_OR_TITLE)].find((match) => !match[1])?.index ?? facts.length;
  const notes: Notes = {};
  let rest = facts.slice(start);
  for (const kind of KINDS.toReversed()) {
    const at = rest.lastIndexOf(heading(kind));
    if (at >= 0) [notes[kind], rest] = [rest.slice(at + heading(kind).length), rest.slice(0, at)];
  }
  return { ledger: facts.slice(0, start), notes };
}
