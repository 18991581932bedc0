// What the checks of one fold share: the truth at the cut, the meaning of numbers and paths, and the tally.
import { resolve } from "node:path";
import type { Line, Section } from "./block.ts";
import type { Call, History, Item } from "./history.ts";
import type { Numbering } from "./numbering.ts";
import type { Layout } from "./request.ts";
import type { Fold } from "./send.ts";
import { ROOT } from "./workspace.ts";

export const KINDS = [
  "excerpt",
  "excerpt with a doubt",
  "doubt that came true",
  "tool's text",
  "file changed",
  "file read",
  "branch",
  "directory",
  "test",
  "running",
  "plan",
  "to-do",
  "words",
  "answer",
  "call",
  "outcome",
  "output",
  "kept step",
  "name",
  "order",
  "role",
  "form",
] as const;

export type Kind = (typeof KINDS)[number];

export interface Finding {
  kind: Kind;
  /** What is wrong, in words that many findings share. */
  fault: string;
  claim: string;
  truth?: unknown;
}

export class Hearing {
  fold: Fold;
  history: History;
  layout: Layout;
  /** The working directory after the last folded call. */
  directory: string;
  claims: Kind[] = [];
  findings: Finding[] = [];
  #numbering: Numbering;

  constructor(fold: Fold, layout: Layout, numbering: Numbering) {
    this.fold = fold;
    this.history = fold.history;
    this.layout = layout;
    this.directory = layout.folded.at(-1)?.directory ?? ROOT;
    this.#numbering = numbering;
  }

  /** Counts a claim, which is false if it has a `fault`. */
  rule(kind: Kind, claim: string, fault: string | false | undefined, truth?: unknown) {
    this.claims.push(kind);
    if (fault) this.findings.push({ kind, fault, claim, truth });
  }

  unparsed(line: Line) {
    this.rule("form", line.source, "a line that the judge cannot read", `in the section "${line.section}"`);
  }

  lines(section: Section) {
    return this.layout.parts.flatMap((part) =>
      "lines" in part ? part.lines.filter((line) => line.section === section) : [],
    );
  }

  /** The index in the history of the item with this number, or -1. */
  at(number: string) {
    return this.#numbering.get(Number(number)) ?? -1;
  }

  item(number: string): Item | undefined {
    return this.history.items[this.at(number)];
  }

  /** The calls whose results have this number. */
  calls(number: string): Call[] {
    return this.history.calls.filter(({ at }) => at === this.at(number));
  }

  /** A relative path may start from the working directory at the cut, or from the one in which the session began. */
  paths(name: string) {
    return [...new Set([resolve(ROOT, name), resolve(this.directory, name)])];
  }
}
