// The forms in which Hermes writes JSON, diffs and long output.
import { linesOf } from "./client.ts";

/** JSON as Python writes it, with spaces. */
export function dumps(value: any): string {
  if (Array.isArray(value)) return `[${value.map(dumps).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([key, field]) => `"${key}": ${dumps(field)}`).join(", ")}}`;
}

/** A unified diff of one hunk. */
export function diff(name: string, before: string, after: string) {
  const [a, b] = [linesOf(before), linesOf(after)];
  let [start, end] = [0, 0];
  while (start < Math.min(a.length, b.length) && a[start] === b[start]) start++;
  while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [from, past] = [Math.max(0, start - 3), Math.max(0, end - 3)];
  const signed = (sign: string, lines: string[]) => lines.map((line) => `${sign}${line}\n`).join("");
  const span = ({ length }: string[]) => `${from + 1},${length - past - from}`;
  return (
    `--- a/${name}\n+++ b/${name}\n@@ -${span(a)} +${span(b)} @@\n${signed(" ", a.slice(from, start))}` +
    signed("-", a.slice(start, a.length - end)) +
    signed("+", b.slice(start, b.length - end)) +
    signed(" ", a.slice(a.length - end, a.length - past))
  );
}

export function shortened(output: string) {
  if (output.length <= 50_000) return output;
  const [omitted, total] = [output.length - 50_000, output.length].map((n) => n.toLocaleString("en"));
  return `${output.slice(0, 20_000)}\n\n... [OUTPUT TRUNCATED - ${omitted} chars omitted out of ${total} total] ...\n\n${output.slice(-30_000)}`;
}
