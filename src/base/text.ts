import { Buffer } from "node:buffer";
import { type Json, parseExact } from "./json.ts";
import { skipValue } from "./json-bytes.ts";

/** A slice that parts no surrogate pair, since providers refuse half of one. */
export function sliceWhole(text: string, from: number, to = text.length): string {
  const whole = (at: number): number => ((text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at);
  return text.slice(whole(from), whole(to));
}

/** The start of a text, on one line. */
export function clip(text: string, length: number): string {
  const line = sliceWhole(text, 0, length * 8)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > length ? `${sliceWhole(line, 0, length)}…` : line;
}

/** The start of a text, with its lines. */
export function start(text: string, length: number): string {
  return text.length > length ? `${sliceWhole(text, 0, length)}…` : text;
}

/** The fields of a JSON object, or undefined for any other text, and past the depth and size that a request may have. */
export function fieldsOf(text: string): Json | undefined {
  if (!text.trimStart().startsWith("{")) return undefined;
  try {
    skipValue(Buffer.from(text.trimStart()), 0);
    return parseExact(text) as Json;
  } catch {
    return undefined;
  }
}

const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

/** JSON text with its escapes undone, so that `\nfoo` is a line that starts with `foo`. Other text is left alone. */
export function unescaped(text: string): string {
  return /^\s{0,8}(?:\[\s{0,8})?\{\s{0,12}"/.test(text) ? undoEscapes(text) : text;
}

export function undoEscapes(text: string): string {
  return text.replace(/\\(?:u([\da-fA-F]{4})|(["\\/nrt]))/g, (_, code: string | undefined, letter: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPED[letter] ?? letter),
  );
}

/** The first and the last `length` characters. */
export function ends(text: string, length: number, gap = "\n"): string {
  return text.length > 2 * length
    ? `${sliceWhole(text, 0, length)}${gap}${sliceWhole(text, text.length - length)}`
    : text;
}

/** As `ends`, but an end that has several lines loses the line that the cut falls in, whose rest could say something else. */
export function lineEnds(text: string, length: number, gap: string): string {
  if (text.length <= 2 * length) return text;
  const [head, tail] = [sliceWhole(text, 0, length), sliceWhole(text, text.length - length)];
  const [headEnd, tailStart] = [head.lastIndexOf("\n"), tail.trimEnd().indexOf("\n") + 1];
  return `${headEnd > 0 ? head.slice(0, headEnd) : head}${gap}${tail.slice(tailStart)}`;
}
