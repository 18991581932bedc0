// What opencode's `read` returns, which is also the form of a file that the user attaches.
import type { Event } from "../../compaction/ledger/events.ts";
import { numberedLines } from "../tools.ts";

const HEADER = /^<path>(.{1,2000})<\/path>\n<type>file<\/type>\n<content>\n/;
const CUT_LINE = /\.\.\. \(line truncated to \d+ chars\)$/;
const RULES_OPENING = "\n</content>\n\n<system-reminder>\n";
const MOST_RULES = 40;

/** The rules of the folders above the file, which opencode sends with the first read below each. */
function rulesIn(text: string): Event[] {
  return text
    .replace(/\n<\/system-reminder>$/, "")
    .split(/\n\n(?=Instructions from: .{1,1000}\.md\n)/, MOST_RULES)
    .flatMap((rules) => {
      const name = /^Instructions from: (.+)\n/.exec(rules)?.[1];
      return name ? [{ type: "loaded", name, text: rules }] : [];
    });
}

/** Undefined for any text but a file's. Each of a file's lines has a number, so none can pass for a mark. */
export function readEvents(text: string): Event[] | undefined {
  const path = HEADER.exec(text)?.[1];
  const end = text.indexOf("\n</content>");
  if (!path || end < 0) return undefined;
  const content = text.slice(0, end);
  const excerpts = numberedLines(content, /^(\d+): /, (line) => CUT_LINE.test(line));
  const total = Number(/\n\(End of file - total (\d+) lines\)$/.exec(content)?.[1]);
  const whole = total === (excerpts[0]?.text.split("\n").length ?? 0);
  const rules = text.startsWith(RULES_OPENING, end) ? rulesIn(text.slice(end + RULES_OPENING.length)) : [];
  return [{ type: "read", path, excerpts, whole }, ...rules];
}
