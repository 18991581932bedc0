import { beforeAll, expect, it } from "vitest";
import { KINDS, type Kind } from "../judge/hearing.ts";
import { judgeFold, runSessions } from "../judge/judge.ts";
import { type Fold, serveBuild } from "../judge/send.ts";
import { describe } from "../judge/tally.ts";
import { CLI } from "../support/command.ts";

const folds: Fold[] = [];

beforeAll(async () => {
  await using gateway = await serveBuild(CLI);
  const seeds = Array.from({ length: 14 }, (_, i) => i + 1);
  const errors: string[] = [];
  await runSessions(
    gateway.send,
    seeds,
    (made) => folds.push(...made),
    (error, seed) => errors.push(`Seed ${seed}: ${error.stack}`),
  );
  expect(errors).toEqual([]);
});

it("finds nothing false in two sessions of each client, and checks claims of each kind", () => {
  const hearings = folds.map(judgeFold);
  expect(hearings.flatMap((hearing) => hearing.findings.map((finding) => describe(finding, hearing)))).toEqual([]);
  expect(new Set(hearings.flatMap(({ claims }) => claims).filter((kind) => kind !== "doubt that came true"))).toEqual(
    new Set(KINDS.filter((kind) => kind !== "doubt that came true")),
  );
});

it.each<[Kind, string, RegExp, string]>([
  ["excerpt", "wrong line number", /, from line (\d+)/g, ", from line 9$1"],
  ["excerpt", "lines that are not adjacent", /(, from line .*]\n.+\n).+\n(?=\s)/g, "$1"],
  ["excerpt", "a line that the file lacks", /(, from line .*]\n)/g, "$1untrue\n"],
  ["tool's text", "not the tool's text", /(as a tool returned it.*]\n)/g, "$1untrue\n"],
  ["file changed", "it was not changed", /### Files changed.*\n/g, "$&- .gitignore\n"],
  ["file read", "it was not read", /### Files read\n/g, "$&- .gitignore\n"],
  ["branch", "git did not say that", / said: "/g, "$&untrue "],
  ["directory", "it did not", /### Open work.*\n/g, "$&- item 5: the working directory became /untrue\n"],
  ["test", "that file has not changed since", /(The latest test command).*/g, "$1, before changes to .gitignore:"],
  ["running", "it was not seen running there", /last seen at item \d+/g, "last seen at item 1"],
  ["plan", "the item is not that plan", /Plan mark_/g, "Untrue mark_"],
  ["to-do", "wrong status", /\[pending]/g, "[completed]"],
  ["words", "not what the user said", /(<user item=\d+>)/g, "$1Do not "],
  ["answer", "an answer without its question", /<agent item=\d+>(?:May|Shall) I.*\n/g, ""],
  ["call", "the item is not that call", />\$ /g, ">$ sudo "],
  ["outcome", "said to have been refused", /(<tool item=\d+) failed>/g, "$1 refused>"],
  ["output", "not the call's output", />→ /g, ">→ untrue "],
  ["kept step", "not the call's result", /^(?=.*\n<foldgate_output)/gs, "untrue "],
  ["name", "it was never seen", /### Other names seen.*\n/g, "$&32mMapped\n"],
  ["order", "it stands after something later", /(<agent item=.*<\/agent>\n)(<tool item=.*<\/tool>\n)/g, "$2$1"],
  ["role", "a tool's output is in a user message", /<\/foldgate_checkpoint>/g, "$&\nlistening, mark_8999"],
  ["form", "a line that the judge cannot read", /### Open work.*\n/g, "$&- item 5: all is well\n"],
])("finds a planted fault in a claim of the kind %s: %s", (kind, fault, pattern, lie) => {
  const plant = (_: string, value: unknown) => (typeof value === "string" ? value.replace(pattern, lie) : value);
  const isCaught = (fold: Fold) =>
    judgeFold({ ...fold, entries: JSON.parse(JSON.stringify(fold.entries), plant) }).findings.some(
      (finding) => finding.kind.startsWith(kind) && finding.fault === fault,
    );
  expect(folds.some(isCaught)).toBe(true);
});
