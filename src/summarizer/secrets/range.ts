// A secret may be of any length, so no rule bounds one. V8 keeps a stack entry for each turn of `(?:a|b)+` and of
// `a{4,}`, and throws after a few million. So the rules in this folder repeat only a plain class, with `*` or `+`.

/** Where something starts in a text, and where it ends. */
export type Range = [start: number, end: number];

/** For each match, what follows its first group. */
export function* afterFirstGroup(text: string, rule: RegExp): Generator<Range> {
  for (const { index, 0: all, 1: kept = "" } of text.matchAll(rule)) yield [index + kept.length, index + all.length];
}

/** The match of a sticky pattern at one place, or of a global one from that place on. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Where a global pattern next matches, or else the text's end. */
export function nextPlace(pattern: RegExp, text: string, from: number): number {
  return matchAt(pattern, text, from)?.index ?? text.length;
}
