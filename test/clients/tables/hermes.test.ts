import { join } from "node:path";
import { expect, test } from "vitest";
import { hermes } from "../../../src/clients/hermes/index.ts";
import { documented } from "../documented.ts";
import { OFFLINE } from "../hermes.ts";
import { isInstalled, pythonProgram } from "../install.ts";
import { hasTmux, type Sandbox } from "../sandbox.ts";
import { openTerminal } from "../terminal.ts";
import {
  DONE,
  END_OF_LONG,
  edited,
  FAILED,
  FILES,
  LOOKED,
  NOTED,
  partFrom,
  REPORT,
  REQUEST,
  type Step,
  startSteps,
  whole,
} from "./steps.ts";

const hermesTest = test.skipIf(!isInstalled("hermes"));

function program(sandbox: Sandbox, origin: string) {
  const [config] = documented("Hermes Agent", "yaml", origin).split("mcp_servers:");
  sandbox.write(join(sandbox.home, ".hermes/config.yaml"), `${config}${OFFLINE}approvals: { mode: manual }\n`);
  sandbox.write(
    join(sandbox.home, ".hermes/skills/ship/SKILL.md"),
    "---\nname: ship\ndescription: Ships\n---\nTag first.",
  );
  return { command: pythonProgram("hermes", "hermes"), args: ["chat"], env: { FOLDGATE_API_KEY: "dummy" } };
}

const SHOWN = { type: "shown" };
const edit = (path: string, old_string: string, new_string: string) => ({
  mode: "replace",
  path,
  old_string,
  new_string,
});
const patch = (...lines: string[]) => ({
  mode: "patch",
  patch: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n"),
});
const newest = (action: string) => (events: any[]) => ({
  action,
  session_id: events.findLast(({ handle }) => handle).handle.id,
});
const STARTED = { type: "ran", handle: { kind: "session" } };
const START_OF_LONG = expect.toSatisfy(
  (text: string) => FILES["long.txt"].includes(`\n${text}\n`) && text.startsWith("row 2."),
);

const STEPS: Step[] = [
  ...["plain", "open", "empty", "crlf", "marks"].map(
    (name): Step => ["read_file", { path: `${name}.txt` }, whole, SHOWN],
  ),
  ["read_file", { path: "./plain.txt", offset: 1 }, { type: "pointed" }],
  ["read_file", { path: "plain.txt" }, { type: "pointed" }],
  ["read_file", { path: "wide.txt" }, partFrom(1, 3), SHOWN],
  ["read_file", { path: "open.txt", limit: 1 }, partFrom(1), SHOWN],
  [
    "read_file",
    { path: "plain.txt", offset: 2, limit: 2 },
    { ...partFrom(2), excerpts: [{ line: 2, text: "  beta\n" }] },
    SHOWN,
  ],
  ["read_file", { path: "long.txt" }, partFrom(1), SHOWN],
  ["read_file", { path: "api/routes.txt" }, whole, SHOWN, { type: "loaded", name: "api/AGENTS.md" }],
  ["read_file", { path: "missing.txt" }, FAILED, SHOWN],
  ["write_file", { path: "new/made.txt", content: "made\n" }, edited("written")],
  ["write_file", { path: "bad.json", content: "{" }, FAILED],
  ["patch", edit("plain.txt", "gamma", "delta"), edited("replaced")],
  ["patch", edit("crlf.txt", "one\ntwo", "1\n2"), edited("replaced")],
  ["patch", edit("open.txt", "last", "final"), edited("unknown")],
  ["patch", edit("code.py", "count = 0\ncount += 1", "count = 5\ncount += 2"), edited("replaced")],
  ["patch", edit("code.py", "count", "number"), FAILED],
  ["patch", { ...edit("long.txt", "999.", "999!"), replace_all: true }, ...Array(3).fill(edited("replaced"))],
  [
    "patch",
    patch(
      "*** Update File: plain.txt",
      "@@",
      " alpha",
      "-  beta",
      "+  bravo",
      "*** Add File: b.txt",
      "+b",
      "+c",
      "*** Delete File: crlf.txt",
      "*** Move File: open.txt -> moved.txt",
    ),
    ...["replaced", "written", "unknown", "unknown", "unknown"].map(edited),
  ],
  ["patch", { ...edit("long.txt", "999!", "999."), replace_all: true }, ...Array(3).fill(edited("replaced"))],
  ["search_files", { pattern: "row", limit: 2 }, LOOKED, SHOWN],
  [
    "terminal",
    { command: "tail -n 3 code.py" },
    { outcome: "succeeded", stretches: ["", "    count += 2\n    return sum(items)"] },
  ],
  ["terminal", { command: "echo broken; exit 3" }, { outcome: "failed", output: "broken" }],
  ["terminal", { command: "cat long.txt" }, { stretches: ["", START_OF_LONG, END_OF_LONG] }],
  ["terminal", { command: "sleep 20", timeout: 1 }, { outcome: "stopped", output: "" }],
  ["terminal", { command: "sleep 1; echo late; exit 2", background: true }, STARTED],
  ["process", newest("wait"), { type: "polled", outcome: "failed", output: expect.stringContaining("late") }],
  ["terminal", { command: "sleep 60", background: true }, STARTED],
  ["process", newest("poll"), { type: "polled", outcome: undefined }],
  ["process", newest("kill"), { type: "polled", outcome: "stopped" }],
  ["process", { action: "poll", session_id: "proc_0" }, { type: "polled", id: "proc_0", outcome: "unseen" }],
  ["todo", { todos: [{ id: "a", content: "Tag it", status: "pending" }] }, { type: "listed" }],
  [
    "todo",
    { todos: [{ id: "a", status: "completed" }], merge: true },
    { tasks: [{ text: "Tag it", status: "completed" }] },
  ],
  [
    "skill_view",
    { name: "ship" },
    { type: "loaded", name: "ship", text: expect.stringContaining("Tag first.") },
    NOTED,
  ],
  ["terminal", { command: "cd api" }, { keepsDirectory: "agent" }],
  ["write_file", { path: "below.txt", content: "below\n" }, { path: expect.stringMatching(/api\/below\.txt$/) }],
  [
    "terminal",
    (events) => ({ command: "true", workdir: join(events.findLast(({ path }) => path).path, "../../new") }),
    { directory: expect.stringMatching(/\/new$/), keepsDirectory: "agent" },
  ],
  ["terminal", { command: "ls" }, { output: "made.txt" }],
];

hermesTest("Hermes's table tells what its tools did", async () => {
  const run = await startSteps(hermes, STEPS);
  const { command, args, env } = program(run.sandbox, run.origin);
  await run.sandbox.run(command, [...args, "--quiet", "--query", REQUEST], env);
  run.expectSteps();
  // Hermes declares these where Chromium is installed. They act on a page, so their calls and results are only quoted.
  run.expectTable(["back", "click", "console", "navigate", "press", "scroll", "type"].map((verb) => `browser_${verb}`));
});

test.skipIf(!isInstalled("hermes") || !hasTmux)(
  "what Hermes's user says in a turn is kept, and so is what ends after it",
  async () => {
    const steer = async () => {
      await terminal.press("/steer Leave the tests alone", /tests alone/);
      await terminal.press("Enter", /Steer/);
      return { command: "true" };
    };
    const run = await startSteps(hermes, [
      [
        "clarify",
        { question: "Which colour?", choices: ["Blue", "Green"] },
        { type: "answered", question: "Which colour? (options: Blue | Green)", text: "Blue" },
      ],
      ["terminal", { command: "rm -r api" }, { outcome: "refused" }],
      ["terminal", steer, { type: "ran", outcome: "succeeded" }, { type: "relayed", text: "Leave the tests alone" }],
      ["terminal", { command: "sleep 2; echo late; exit 2", background: true, notify_on_complete: true }, STARTED],
      [
        "delegate_task",
        { goal: "Survey logging" },
        { type: "delegated", task: "Survey logging", handle: { kind: "delegation" } },
      ],
    ]);
    const terminal = await openTerminal(run.sandbox, program(run.sandbox, run.origin));
    await terminal.shows(/^❯/m);
    await terminal.enter(`/ship ${REQUEST}`);
    await terminal.shows(/Which colour\?[\s\S]*Green/);
    await terminal.press("Enter", /Deny/);
    await terminal.press("4", new RegExp(DONE));
    const [process, agent] = run.events().flatMap((event: any) => event.handle?.id ?? []);
    const sent = () => run.events().filter(({ via }) => via === "user");
    await expect.poll(sent, { timeout: 60_000 }).toHaveLength(4);
    expect(sent().toSorted((a, b) => a.type.localeCompare(b.type))).toMatchObject([
      { type: "loaded", name: "ship" },
      { type: "polled", id: process, outcome: "failed", output: expect.stringContaining("late") },
      { type: "reported", id: agent, text: expect.stringContaining(REPORT) },
      { type: "said", speaker: "user", text: REQUEST },
    ]);
    run.expectSteps();
  },
);
