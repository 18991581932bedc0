// Keeps secrets from the summarizer. `secrets/` finds them, and this file hides what was found.
import type { Entry, Part } from "../compaction/view.ts";
import { assignedSecrets, everyValue } from "./secrets/assignments.ts";
import { secretSections, showsSecrets } from "./secrets/files.ts";
import { issuedTokens } from "./secrets/issued.ts";
import type { Range } from "./secrets/range.ts";
import { shapedSecrets } from "./secrets/shapes.ts";

const MASK = "[masked]";
/** A text with this many is masked whole, since a longer list would fill the isolate. */
const MAX_SECRETS = 200_000;
/** Arguments and many results are JSON text, which may hold more JSON text. */
const ESCAPE = /\\{1,7}(?:([nrt"'])|u00([2-7][\da-fA-F]))/g;
const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

function withoutEscapes(text: string): string {
  return text.replace(ESCAPE, (_, letter: string | undefined, code: string) =>
    letter ? (ESCAPED[letter] ?? letter) : String.fromCharCode(Number.parseInt(code, 16)),
  );
}

/** Turns places in `withoutEscapes(text)`, given in rising order, into places in `text`. */
function placesIn(text: string): (place: number) => number {
  const escapes = text.matchAll(ESCAPE);
  let next = escapes.next().value;
  let shift = 0;
  return (place) => {
    for (; next && next.index - shift < place; next = escapes.next().value) shift += next[0].length - 1;
    return place + shift;
  };
}

/** `find` reads the text without its escapes. All that it does not find stays as it was written. */
function hide(text: string, find: (plain: string) => Generator<Range>): string {
  const ranges: Range[] = [];
  for (const range of find(withoutEscapes(text))) if (ranges.push(range) === MAX_SECRETS) return MASK;
  ranges.sort(([a], [b]) => a - b);
  const original = placesIn(text);
  const pieces: string[] = [];
  let done = 0;
  for (const [start, end] of ranges) {
    if (end <= Math.max(start, done)) continue;
    if (start > done || pieces.length === 0) pieces.push(text.slice(original(done), original(start)), MASK);
    done = end;
  }
  return pieces.join("") + text.slice(original(done));
}

function* secretsIn(text: string): Generator<Range> {
  yield* issuedTokens(text);
  yield* shapedSecrets(text);
  yield* assignedSecrets(text);
  for (const [from, to] of secretSections(text))
    for (const [start, end] of everyValue(text.slice(from, to))) yield [from + start, from + end];
}

/** Hides what the text itself shows to be a secret: by its shape, by its name, or by the file that it is said to be in. */
export function maskSecrets(text: string): string {
  return hide(text, secretsIn);
}

/** Hides every value in the calls that name a file of secrets or print the environment, and in their results. */
export function* maskSecretFiles(entries: Iterable<Entry>): Generator<Entry> {
  const secretCalls = new Set<string>();
  function masked(part: Part): Part {
    if (part.type === "call" && showsSecrets(part.input)) {
      secretCalls.add(part.id);
      return { ...part, input: hide(part.input, everyValue) };
    }
    if (part.type !== "result" || !secretCalls.delete(part.id)) return part;
    return { ...part, text: hide(part.text, everyValue) };
  }
  for (const { number, view } of entries) yield { number, view: { ...view, parts: view.parts.map(masked) } };
}
