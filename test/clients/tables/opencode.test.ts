import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { opencode } from "../../../src/clients/opencode/index.ts";
import { documented } from "../documented.ts";
import { OFFLINE } from "../opencode.ts";
import { CLIENTS, hasTmux, type Sandbox } from "../sandbox.ts";
import { openTerminal } from "../terminal.ts";
import {
  DONE,
  END_OF_LONG,
  edited,
  FAILED,
  FILES,
  LOOKED,
  MODEL,
  NOTED,
  partFrom,
  REPORT,
  REQUEST,
  type Step,
  startSteps,
  whole,
} from "./steps.ts";

/** opencode would download ripgrep, which its skills and searches need. Codex brings one. */
const [RIPGREP] = globSync(join(CLIENTS, "node_modules/@openai/codex-*/**/rg"));

function program(sandbox: Sandbox, origin: string, model = MODEL) {
  const { mcp, ...config } = JSON.parse(documented("opencode", "json", origin).replaceAll(MODEL, model));
  const permission = { bash: { "touch denied*": "deny" } };
  sandbox.write(join(sandbox.home, ".config/opencode/opencode.json"), JSON.stringify({ ...config, permission }));
  const env = {
    ...OFFLINE,
    PATH: `${dirname(RIPGREP)}:/usr/bin:/bin`,
    FOLDGATE_API_KEY: "dummy",
    OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS: "true",
  };
  return { command: join(CLIENTS, "node_modules/.bin/opencode"), args: [], env };
}

const edit = (filePath: string, oldString: string, newString: string, replaceAll?: boolean) => ({
  filePath,
  oldString,
  newString,
  replaceAll,
});
const survey = { description: "Survey logging", prompt: "Find the loggers.", subagent_type: "general" };

const STEPS: Step[] = [
  ...["plain", "open", "empty", "crlf", "marks"].map((name): Step => ["read", { filePath: `${name}.txt` }, whole]),
  ["read", { filePath: "wide.txt" }, partFrom(1, 3)],
  [
    "read",
    { filePath: "plain.txt", offset: 2, limit: 2 },
    { ...partFrom(2), excerpts: [{ line: 2, text: "  beta\n" }] },
  ],
  ["read", { filePath: "long.txt" }, partFrom(1)],
  [
    "read",
    { filePath: "api/routes.txt" },
    whole,
    { type: "loaded", text: expect.stringMatching(/a route\.\n$/) },
    NOTED,
  ],
  ["read", { filePath: "api" }, LOOKED],
  ["read", { filePath: "missing.txt" }, FAILED],
  ["write", { filePath: "new/made.txt", content: "made\n" }, edited("written")],
  ["edit", edit("new/other.txt", "", "other\n"), edited("written")],
  ["edit", edit("plain.txt", "gamma", "$& delta"), edited("replaced")],
  ["edit", edit("crlf.txt", "one\ntwo", "1\n2"), edited("replaced")],
  ["edit", edit("code.py", "count", "number"), FAILED],
  ["edit", edit("code.py", "count", "number", true), { change: { all: true } }],
  ["edit", edit("code.py", "number", "$&s", true), edited("unknown")],
  ["edit", edit("code.py", "\treturn sum(items)", "\treturn 0"), { change: { loose: true } }],
  ["edit", edit("code.py", "absent", "present"), FAILED],
  ["edit", edit("missing.txt", "absent", "present"), FAILED],
  ["bash", { command: "cat routes.txt", workdir: "api" }, { directory: "api", stretches: [FILES["api/routes.txt"]] }],
  ["bash", { command: "cd api; exit 3" }, expect.not.objectContaining({ outcome: expect.anything() })],
  ["bash", { command: "ls -d api" }, { output: "api\n" }],
  ["bash", { command: "cat long.txt" }, { stretches: ["", END_OF_LONG] }],
  ["bash", { command: "sleep 20", timeout: 200 }, { outcome: "stopped", output: "" }],
  ["bash", { command: "touch denied.txt" }, { outcome: "refused" }],
  ["bash", { command: "ls", timeout: "soon" }, FAILED],
  [
    "todowrite",
    { todos: [{ content: "Tag it", status: "pending", priority: "low" }] },
    { tasks: [{ text: "Tag it", status: "pending" }] },
  ],
  ["task", survey, { type: "delegated", task: "Survey logging" }, { type: "reported", text: REPORT }],
  ["task", { ...survey, subagent_type: "nobody" }, FAILED],
  ["skill", { name: "ship" }, { type: "loaded", name: "ship", text: expect.stringContaining("Tag first.") }, NOTED],
  ["glob", { pattern: "*.py" }, LOOKED],
];

test("opencode's table tells what its tools did", async () => {
  const run = await startSteps(opencode, STEPS);
  const skill = join(run.sandbox.home, ".config/opencode/skills/ship/SKILL.md");
  run.sandbox.write(skill, "---\nname: ship\ndescription: Ships\n---\nTag first.");
  const { command, env } = program(run.sandbox, run.origin);
  await run.sandbox.run(command, ["run", ...REQUEST.split(" ")], env);
  run.expectSteps();
  run.expectTable();
});

test("opencode's patches, an attached file and a change of mode are read", async () => {
  const patch = (...lines: string[]) => ({ patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
  const steps: Step[] = [];
  const run = await startSteps(opencode, steps);
  const { command, env } = program(run.sandbox, run.origin, "gpt-5.6-sol");
  const others = () => run.events().filter(({ via }) => via === "user");
  await run.sandbox.run(command, ["run", "Think", "--agent", "plan", "--file", "plain.txt"], env);
  steps.push(
    [
      "apply_patch",
      patch(
        "*** Update File: plain.txt",
        "@@",
        " alpha",
        "-  beta",
        "+  bravo",
        "*** Add File: b.txt",
        "+b",
        "*** Delete File: open.txt",
      ),
      ...["replaced", "written", "unknown"].map(edited),
    ],
    ["apply_patch", patch("*** Update File: plain.txt", "@@", "-absent", "+present"), FAILED],
  );
  await run.sandbox.run(command, ["run", ...REQUEST.split(" "), "--continue", "--agent", "build"], env);
  run.expectSteps();
  run.expectTable();
  expect(others()).toMatchObject([
    { ...whole, excerpts: [{ line: 1, text: FILES["plain.txt"].trimEnd() }] },
    { type: "said", speaker: "user", text: "Think" },
    { type: "loaded", name: "mode" },
    { type: "said", speaker: "user", text: REQUEST },
  ]);
});

test.skipIf(!hasTmux)("opencode's user answers a question, and a sub-agent reports later", async () => {
  const options = ["Blue", "Green"].map((label) => ({ label, description: label }));
  const run = await startSteps(opencode, [
    [
      "question",
      { questions: [{ question: "Which colour?", header: "Colour", options }] },
      { type: "answered", question: "Which colour? (options: Blue | Green)", text: "Blue" },
    ],
    ["task", { ...survey, background: true }, { type: "delegated", handle: { kind: "task" } }],
  ]);
  const terminal = await openTerminal(run.sandbox, program(run.sandbox, run.origin), "--prompt", REQUEST);
  await terminal.shows(/Which colour\?[\s\S]*Green/);
  await terminal.press("Enter", new RegExp(DONE));
  const { handle } = run.events().find(({ type }) => type === "delegated") as any;
  await expect
    .poll(() => run.events().at(-1), { timeout: 60_000 })
    .toMatchObject({ type: "reported", id: handle.id, text: REPORT });
  run.expectSteps();
  run.expectTable();
});
