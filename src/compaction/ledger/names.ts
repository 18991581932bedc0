import type { Part, View } from "../view.ts";
import type { Ledger } from "./schema.ts";
import { ends, unescaped } from "./text.ts";

/** The `n` of an escaped newline starts no word. */
const WORD = /(?!(?<=\\)[nt][A-Z])\w[\w.-]{5,}/g;
const IDENTIFIER = /[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|[a-zA-Z\d]_|_[a-zA-Z]/;
const HASH = /^(?=.*\d)(?=.*[a-f])[\da-f]{7,40}$/;
/** A file name, or a member such as `errors.Is`, which has the same shape. */
const DOTTED = /^[^a-zA-Z]*[a-zA-Z].*\.[a-zA-Z][a-zA-Z\d]{0,5}$/;

/** A dump or a bundle has more names than any index holds: only its two ends are read. */
const READ_AT_EACH_END = 100_000;

/** The agent goes on to use what it or the user has said far more often than what it has merely been shown. */
const WEIGHTS: Record<Part["type"], number> = {
  text: 4,
  call: 4,
  reasoning: 2,
  injected: 1,
  result: 1,
  other: 1,
  media: 0,
};
const HALF_LIFE_ITEMS = 400;

/** The text in which a part's names are looked for. */
export function readable(part: Part): string {
  if (part.type === "media") return "";
  return unescaped(ends(part.type === "call" ? part.input : part.text, READ_AT_EACH_END));
}

/** Counts the identifiers, file names and commit hashes of a text. */
export function namesIn(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  const count = (name: string): void => {
    if (name.length >= 6 && name.length <= 80) counts.set(name, (counts.get(name) ?? 0) + 1);
  };
  for (const match of text.match(WORD) ?? []) {
    if (match.length > 200) continue;
    const word = match.replace(/[.-]+$/, "");
    if (DOTTED.test(word)) count(word);
    for (const piece of word.split(/[.-]/)) if (IDENTIFIER.test(piece) || HASH.test(piece)) count(piece);
  }
  return counts;
}

/** Adds the names of `views` to a ranking, in which older mentions fade, and keeps the best `limit`. */
export function rankNames(ranked: Ledger["names"], views: View[], limit: number): Ledger["names"] {
  const fade = (items: number): number => 0.5 ** (items / HALF_LIFE_ITEMS);
  const scores = new Map(Object.entries(ranked).map(([name, score]) => [name, score * fade(views.length)]));
  for (const [index, view] of views.entries()) {
    for (const part of view.parts) {
      const weight = WEIGHTS[part.type] * fade(views.length - 1 - index);
      for (const [name, count] of namesIn(readable(part))) {
        scores.set(name, (scores.get(name) ?? 0) + weight * (1 + Math.log(count)));
      }
    }
  }
  const best = [...scores].sort(([, a], [, b]) => b - a).slice(0, limit);
  return Object.fromEntries(best.map(([name, score]) => [name, Number(score.toPrecision(3))]));
}
