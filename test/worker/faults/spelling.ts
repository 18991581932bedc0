// Random request bodies, and the many ways of writing one as JSON.
import * as fc from "fast-check";
import { filler, requestBody, system, toolStep, user } from "../../support/threads.ts";
import type { Dialect } from "../../support/upstream/index.ts";

/** Repeatable choices, for where an arbitrary for each byte would be too slow. */
export function chooser(seed: number) {
  let state = seed;
  return (count: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
}

const SPACES = ["", "", "", " ", "\n", "\r\n\t", "    "];
const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** JSON text with random white space, order of fields, escapes and number formats. */
export function respell(value: unknown, seed: number): string {
  const choose = chooser(seed);
  const pad = (text: string) => SPACES[choose(SPACES.length)] + text + SPACES[choose(SPACES.length)];
  const styles = [
    (text: string) => text,
    (text: string) => text.replace(/[\u0080-\uffff]/g, escaped),
    (text: string) => text.replaceAll("/", "\\/"),
    (text: string) => text.replace(/\\u.{4}|\\.|[ae{}[\],:]/g, (unit) => (unit.length > 1 ? unit : escaped(unit))),
    (text: string) => text.replace(/\\./g, (pair) => (`"\\`.includes(pair[1]) ? escaped(pair[1]) : pair)),
  ];
  function write(each: any): string {
    if (typeof each === "string") return styles[choose(styles.length)](JSON.stringify(each));
    if (typeof each === "number" && choose(2)) return each.toExponential().toUpperCase();
    if (typeof each !== "object" || each === null) return JSON.stringify(each);
    if (Array.isArray(each)) return `[${each.map((member) => pad(write(member))).join(",") || pad("")}]`;
    const members = Object.keys(each).map((name) => ({ name, place: choose(100) }));
    members.sort((a, b) => a.place - b.place);
    return `{${members.map(({ name }) => `${pad(write(name))}:${pad(write(each[name]))}`).join(",") || pad("")}}`;
  }
  return pad(write(value));
}

const TRAPS = [
  '"',
  "\\",
  '\\"',
  "\\\\",
  "},{",
  "]",
  '"}]}',
  '"messages":[',
  "\ud83d",
  "\udc00",
  "😀",
  "é",
  "\0",
  "/",
  "\n",
];

/** Text that a scanner of bytes could take for structure. */
export const awkwardText = fc
  .array(fc.oneof(fc.constantFrom(...TRAPS), fc.string({ unit: "binary", maxLength: 4 })), { maxLength: 6 })
  .map((pieces) => `x${pieces.join("")}`);

/** As JSON text keeps it: without -0, and with ordinary prototypes. */
export const anyJson = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));

/** A valid request. With long steps it is several times the 64 KiB of which the reader makes a run. */
export function bodies(dialect: Dialect, stepTokens: number[]) {
  const step = fc.record({ text: awkwardText, tokens: fc.constantFrom(...stepTokens), extra: anyJson });
  return fc
    .record({
      steps: fc.array(step, { minLength: 1, maxLength: 24, size: "max" }),
      prompt: awkwardText,
      extra: anyJson,
    })
    .map(({ steps, prompt, extra }) => {
      const work = steps.flatMap(({ text, tokens }, at) => toolStep(at, [filler(tokens, at) + text]));
      const body = requestBody(dialect, [system(prompt), user(prompt), ...work], { extra });
      for (const [at, step] of steps.entries()) (body.messages ?? body.input).at(-1 - at).extra = step.extra;
      return body;
    });
}

export const damages = fc.array(
  fc.record({
    at: fc.noBias(fc.nat()),
    remove: fc.constantFrom(0, 1, 1, 2, 40, Infinity),
    insert: fc.oneof(
      fc
        .constantFrom("", "", ...'"\\,:{}[] 0n', "null", "\\u12", "\ufeff")
        .map((text) => new TextEncoder().encode(text)),
      fc.uint8Array({ maxLength: 3 }),
    ),
  }),
  { minLength: 1, maxLength: 2 },
);

/** The bytes with some removed and some put in, mostly at JSON's punctuation. */
export function damaged(text: string, edits: typeof damages extends fc.Arbitrary<infer T> ? T : never) {
  let bytes = Buffer.from(text);
  for (const { at, remove, insert } of edits) {
    const anywhere = at % (bytes.length + 1);
    const place = at % 4 ? Math.max(0, bytes.indexOf('"{}[],:'[at % 7], anywhere)) : anywhere;
    bytes = Buffer.concat([bytes.subarray(0, place), insert, bytes.subarray(place + remove)]);
  }
  return bytes;
}

/** The value with the `at`th of its nested values replaced. */
export function replaced(value: unknown, at: number, replacement: unknown) {
  const copy = structuredClone(value);
  const places: [any, string][] = [];
  const visit = (holder: any) => {
    for (const name of typeof holder === "object" ? Object.keys(holder ?? {}) : []) {
      places.push([holder, name]);
      visit(holder[name]);
    }
  };
  visit(copy);
  const [holder, name] = places[at % places.length];
  holder[name] = replacement;
  return copy;
}
