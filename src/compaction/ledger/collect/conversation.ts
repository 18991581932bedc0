// What was said and done, in order.
import { stripVTControlCharacters } from "node:util";
import { clip, ends, lineEnds } from "../../../base/text.ts";
import type { Outcome } from "../events.ts";
import { baseName, isNamed } from "../paths.ts";
import type { Ledger, Line } from "../schema.ts";

/** Of each end of a tool's output. The archive has the rest. */
const OUTPUT_CHARACTERS = 300;
const MAX_NAMED = 10;
const ERROR_LINE = /error|fail|panic|fatal|exception|denied|not found|no such|cannot/i;

/** A line that names what a command made: a commit, or something with an address. */
export const MADE = /^\[\S{1,200} [\da-f]{7,40}\].{0,200}|^https?:\S{1,200}$/gm;

export function withoutColours(text: string): string {
  return text.includes("\x1b") ? stripVTControlCharacters(text) : text;
}

/** A long output is seldom worth its room. Of a failure or of tests, the ends are, and the first errors between them. */
function gist(output: string, isResult: boolean): string {
  const text = withoutColours(ends(output, 4_000, "\n…\n")).trim();
  if (text.length <= 2 * OUTPUT_CHARACTERS) return text;
  if (!isResult) return ["", ...(text.match(MADE) ?? []).slice(0, 3), ""].join("\n…\n").trim();
  const middle = text.slice(OUTPUT_CHARACTERS, -OUTPUT_CHARACTERS).split("\n").slice(1, -1);
  const errors = middle.filter((line) => ERROR_LINE.test(line)).slice(0, 3);
  return lineEnds(text, OUTPUT_CHARACTERS, ["", ...errors.map((line) => clip(line, 120)), ""].join("\n…\n"));
}

interface NotedCall extends Pick<Line, "item" | "kind" | "about"> {
  output: string;
  outcome?: Outcome;
  isTests?: boolean;
}

export function noteCall(ledger: Ledger, { output, outcome, isTests, ...call }: NotedCall): Line {
  const text = gist(output, isTests || outcome === "failed");
  const line: Line = { ...call, text, ...(outcome && outcome !== "succeeded" && { outcome }) };
  ledger.conversation.push(line);
  return line;
}

/** The agent's words are its reply to the user, until a call that follows them shows them to be a remark. */
export function noteActing({ conversation }: Ledger): void {
  for (let at = conversation.length - 1; conversation[at]?.kind === "reply"; at--) {
    (conversation[at] as Line).kind = "remark";
  }
}

/** Changes with nothing between them are one line. */
export function noteChange(ledger: Ledger, item: number, path: string): void {
  const newest = (names: string[]): string[] => [...new Set([...names, baseName(path)])].slice(-MAX_NAMED);
  const { conversation, tests } = ledger;
  if (tests) tests.since = newest(tests.since);
  const earlier = conversation.at(-1)?.kind === "change" ? conversation.pop() : undefined;
  const text = newest(earlier?.text.split(", ") ?? []).join(", ");
  conversation.push({ item, kind: "change", text, ...(earlier && { from: earlier.from ?? earlier.item }) });
  if (isNamed(path)) ledger.changed.push({ path });
}
