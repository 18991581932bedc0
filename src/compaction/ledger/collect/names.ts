import { ends, unescaped } from "../../../base/text.ts";
import type { Part, View } from "../../view.ts";
import { mayBeSame } from "../paths.ts";
import type { Ledger } from "../schema.ts";
import { withoutColours } from "./conversation.ts";

/** The `n` of an escaped newline starts no word. */
const WORD = /(?!(?<=\\)[nt][A-Z])\w[\w.-]{5,}/g;
const TAG = /<\/?[\w-]{1,60}/g;
const IDENTIFIER = /[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|[a-zA-Z\d]_|_[a-zA-Z]/;
const HASH = /^(?=.*\d)(?=.*[a-f])[\da-f]{7,40}$/;
/** A file name. A library's member such as `fmt.Errorf` is none, and the model knows it anyway. */
const DOTTED = /^[^a-zA-Z]*[a-zA-Z].*\.(?:[a-z][a-z\d]{0,5}|R)$/;
const DEFINITION =
  /^(?:[ \t]{0,8}(?:(?:export|default|pub|public|private|static|async|abstract) ){0,4}(?:func(?: \([^()\n]{1,80}\))?|function\*?|def|fn|class|interface|struct|enum|trait|type)|(?:export |pub )?(?:const|var|let)) (\w{6,80})/gm;
/** The project's own names rank this much higher than those that it only uses. */
const DEFINED = 3;
const MAX_DEFINED = 5_000;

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
const HALF_LIFE_ITEMS = 800;

/** The text in which a part's names are looked for. */
export function readable(part: Part): string {
  if (part.type === "media") return "";
  return withoutColours(unescaped(ends(part.type === "call" ? part.input : part.text, READ_AT_EACH_END)));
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

function definedIn(text: string): string[] {
  return Array.from(text.matchAll(DEFINITION), ([, name = ""]) => name);
}

/** `text` is in the file, in the place of `old`. */
export function noteDefinitions(
  ledger: Ledger,
  { path, old = "", text }: { path: string; old?: string; text: string },
): void {
  const gone = new Set(definedIn(old));
  if (gone.size > 0)
    ledger.defined = ledger.defined.filter(([name, file]) => !gone.has(name) || !mayBeSame(file, path));
  const found = definedIn(text).map((name): [string, string] => [name, path]);
  if (found.length > 0) ledger.defined = [...ledger.defined, ...found].slice(-MAX_DEFINED);
}

/** Adds the names of `views` to a ranking, in which older mentions fade, and keeps the best `limit`. */
export function rankNames(ledger: Ledger, views: View[], limit: number): Pick<Ledger, "names" | "defined"> {
  const files = new Map(ledger.defined);
  const fade = (items: number): number => 0.5 ** (items / HALF_LIFE_ITEMS);
  const scores = new Map(Object.entries(ledger.names).map(([name, score]) => [name, score * fade(views.length)]));
  for (const [index, view] of views.entries()) {
    for (const part of view.parts) {
      const weight = WEIGHTS[part.type] * fade(views.length - 1 - index);
      // The tags around a client's own text are no names of the project's.
      const text =
        part.type === "injected" || view.role === "system" ? readable(part).replace(TAG, " ") : readable(part);
      for (const [name, count] of namesIn(text)) {
        scores.set(name, (scores.get(name) ?? 0) + weight * (1 + Math.log(count)));
      }
    }
  }
  const rank = ([name, score]: [string, number]): number => score * (files.has(name) ? DEFINED : 1);
  const best = new Map([...scores].sort((a, b) => rank(b) - rank(a)).slice(0, limit));
  return {
    names: Object.fromEntries([...best].map(([name, score]) => [name, Number(score.toPrecision(3))])),
    defined: [...files].filter(([name]) => best.has(name)),
  };
}
