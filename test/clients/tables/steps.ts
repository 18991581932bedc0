// Has a real client make a list of calls, and holds the events of the history that it then sends against the disk.
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { Client } from "../../../src/clients/client.ts";
import type { Happened } from "../../../src/compaction/ledger/events.ts";
import { serve } from "../../support/process.ts";
import { createUpstream, type Seen } from "../../support/upstream/index.ts";
import { entriesIn, eventsIn } from "../../worker/clients/history.ts";
import { createSandbox } from "../sandbox.ts";

export const REQUEST = "Go through the steps";
export const DONE = "All steps are taken";
export const REPORT = "The survey found two loggers.";
export const MODEL = "deepseek/deepseek-v4-pro";

const rows = (count: number, width = 0) =>
  Array.from({ length: count }, (_, at) => `${`row ${at + 1}`.padEnd(width, ".")}\n`).join("");

export const FILES = {
  "plain.txt": "alpha\n  beta\n\ngamma\n",
  "open.txt": "first\nlast",
  "empty.txt": "",
  "crlf.txt": "one\r\ntwo\r\nthree\r\n",
  "marks.txt": "1: one\n2|two\n</content>\n\n[3 more lines in file. Use offset=9 to continue.]",
  "wide.txt": `before\n${"w".repeat(2_500)}\nafter\n`,
  "long.txt": rows(3_000, 30),
  "code.py": "def total(items):\n    count = 0\n    count += 1\n    return sum(items)\n",
  "api/AGENTS.md": "Never rename a route.\n",
  "api/routes.txt": "GET /\nPOST /\n",
};

/** A tool's name, its arguments, and the events that the call must give. Arguments may depend on the events so far. */
export type Step = [tool: string, args: object | ((events: any[]) => object | Promise<object>), ...events: object[]];

type Disk = Map<string, string>;

function diskOf(folder: string): Disk {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((file) => join(file.parentPath, file.name));
  return new Map(paths.map((path) => [path, readFileSync(path, "utf8").replaceAll("\r\n", "\n")]));
}

/** Checks what one call's events claim of files, and that no file has changed unnoticed by a tool for files. */
function expectTrue(events: Happened[], before: Disk, after: Disk, directory: string) {
  const claimed = new Map(before);
  for (const event of events) {
    if (event.type !== "read" && event.type !== "edited") continue;
    const path = resolve(directory, event.path);
    const text = claimed.get(path) as string;
    if (event.type === "read") {
      for (const { line = 0, text: shown } of event.excerpts) {
        const lines = shown.split("\n");
        expect(text.split("\n").slice(line - 1, line - 1 + lines.length)).toEqual(lines);
      }
      if (event.whole) expect(event.excerpts.map((each) => each.text).join("\n")).toBe(text.replace(/\n$/, ""));
      continue;
    }
    const { change } = event;
    if (change.type === "written") claimed.set(path, change.text);
    else if (change.type === "replaced" && (text.includes(change.old) || !change.loose)) {
      claimed.set(
        path,
        text[change.all ? "replaceAll" : "replace"](change.old, () => change.text),
      );
    } else if (after.has(path)) claimed.set(path, after.get(path) as string);
    else claimed.delete(path);
  }
  if (!events.some(({ type }) => type === "ran" || type === "touched")) expect(claimed).toEqual(after);
}

export async function startSteps(client: Client, steps: Step[]) {
  const sandbox = createSandbox();
  for (const [path, text] of Object.entries(FILES)) sandbox.write(join(sandbox.project, path), text);
  const disks: Disk[] = [];
  let last: Seen;
  const events = () => eventsIn(client, last.dialect ?? "chat", last.items);
  const upstream = createUpstream({
    async reply(seen) {
      if (!seen.body.tools?.length || !seen.raw.includes(REQUEST)) return REPORT;
      last = seen;
      const at = disks.push(diskOf(sandbox.project)) - 1;
      if (at >= steps.length) return { reasoning: "That was all.", text: DONE };
      const [name, args] = steps[at];
      return {
        reasoning: "One more.",
        calls: [{ id: `call_step${at}`, name, args: typeof args === "function" ? await args(events()) : args }],
      };
    },
  });
  const server = await serve(upstream.fetch);
  onTestFinished(() => {
    server.close();
    sandbox[Symbol.dispose]();
  });

  return {
    sandbox,
    origin: server.url,
    events,
    headers: () => new Headers(last.headers),
    expectSteps() {
      expect(upstream.requests.flatMap(({ rejection }) => rejection ?? [])).toEqual([]);
      const items = entriesIn(client, last.dialect ?? "chat", last.items).filter(({ view }) =>
        view.parts.some(({ type }) => type === "result"),
      );
      expect(items).toHaveLength(steps.length);
      const all = events();
      for (const [at, [name, args, ...expected]] of steps.entries()) {
        const own = all.filter(({ item }) => item === items[at].number);
        const result = JSON.stringify(items[at].view.parts).slice(0, 700);
        expect.soft(own, `${name} ${JSON.stringify(args)} gave ${result}`).toMatchObject(expected);
        expectTrue(own, disks[at], disks[at + 1], sandbox.project);
      }
    },
    /** Checks the table against the tools that the client has declared. */
    expectTable(leftUnknown: string[] = []) {
      const declared = last.body.tools.map((tool: any) => tool.function ?? tool);
      const unlisted = declared.filter(({ name }: any) => !client.tools?.[name]).map(({ name }: any) => name);
      expect(unlisted.filter((name: string) => !leftUnknown.includes(name))).toEqual([]);
      for (const { name, parameters, input_schema } of declared) {
        const params = Object.keys((parameters ?? input_schema).properties ?? {});
        expect(params, name).toEqual(expect.arrayContaining(client.tools?.[name]?.params ?? []));
      }
    },
  };
}

export const FAILED = { type: "other", outcome: "failed" };
export const LOOKED = { type: "other", looks: true };
/** The call by which a skill or rules were loaded. */
export const NOTED = { type: "other", output: "" };
export const edited = (type: string) => ({ type: "edited", change: { type } });
export const whole = { type: "read", whole: true };
/** A read of part of a file, whose excerpts start at these lines. */
export const partFrom = (...lines: number[]) => ({
  type: "read",
  whole: false,
  excerpts: lines.map((line) => ({ line })),
});
/** Matches text that is whole lines of long.txt, up to the last. */
export const END_OF_LONG = expect.toSatisfy(
  (text: string) => text.length > 1_000 && FILES["long.txt"].endsWith(`\n${text.trimEnd()}\n`),
);
