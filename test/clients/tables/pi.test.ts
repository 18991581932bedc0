import { join } from "node:path";
import { expect, test } from "vitest";
import { pi } from "../../../src/clients/pi/index.ts";
import { documented } from "../documented.ts";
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
  partFrom,
  REQUEST,
  type Step,
  startSteps,
  whole,
} from "./steps.ts";

function program(sandbox: Sandbox, origin: string, api = "openai-completions") {
  const config = JSON.parse(documented("pi", "json", origin));
  Object.assign(config.providers.foldgate, { api }, api === "anthropic-messages" && { baseUrl: origin });
  sandbox.write(join(sandbox.home, ".pi/agent/models.json"), JSON.stringify(config));
  const args = ["--model", `foldgate/${MODEL}`, "--tools", "read,edit,write,bash,grep,find,ls"];
  return { command: join(CLIENTS, "node_modules/.bin/pi"), args, env: { PI_OFFLINE: "1", FOLDGATE_API_KEY: "dummy" } };
}

const edit = (path: string, ...pairs: string[][]) => ({
  path,
  edits: pairs.map(([oldText, newText]) => ({ oldText, newText })),
});

const STEPS: Step[] = [
  ...["plain", "open", "empty", "crlf", "marks", "wide"].map((name): Step => ["read", { path: `${name}.txt` }, whole]),
  ["read", { path: "plain.txt", offset: 2, limit: 2 }, { ...partFrom(2), excerpts: [{ line: 2, text: "  beta\n" }] }],
  ["read", { path: "crlf.txt", limit: 2 }, partFrom(1)],
  ["read", { path: "long.txt" }, partFrom(1)],
  ["read", { path: "long.txt", offset: 2_990 }, partFrom(2_990)],
  ["read", { path: "missing.txt" }, FAILED],
  ["read", { path: "api" }, FAILED],
  ["read", { path: "plain.txt", offset: 90 }, FAILED],
  ["write", { path: "new/made.txt", content: "made\n" }, edited("written")],
  ["write", { path: "api", content: "made\n" }, { type: "touched" }, FAILED],
  ["edit", edit("plain.txt", ["gamma", "$& delta"], ["alpha", "first"]), edited("replaced"), edited("replaced")],
  ["edit", edit("open.txt", ["last", "first"], ["first", "last"]), edited("unknown")],
  ["edit", { path: "crlf.txt", oldText: "one\ntwo", newText: "1\n2" }, edited("replaced")],
  ["edit", edit("code.py", ["count = 0  \n", "count = 5\n"]), { change: { loose: true } }],
  ["edit", edit("code.py", ["count", "number"]), FAILED],
  ["edit", edit("code.py", ["absent", "present"]), FAILED],
  ["edit", { path: "code.py" }, FAILED],
  ["bash", { command: "cat api/routes.txt" }, { outcome: "succeeded", stretches: [FILES["api/routes.txt"]] }],
  ["bash", { command: "cd api" }, { outcome: "succeeded", output: "" }],
  ["bash", { command: "ls -d api" }, { outcome: "succeeded", output: "api\n" }],
  ["bash", { command: "echo; echo Command exited with code 1" }, { outcome: "succeeded" }],
  ["bash", { command: "echo broken; exit 3" }, { outcome: "failed", output: "broken\n" }],
  ["bash", { command: "exit 3" }, { outcome: "failed", output: "" }],
  ["bash", { command: "cat long.txt; false" }, { outcome: "failed", stretches: ["", END_OF_LONG] }],
  ["bash", { command: "sleep 20", timeout: 0.2 }, { outcome: "stopped", output: "" }],
  ["ls", {}, LOOKED],
  ["teleport", {}, { outcome: "refused" }],
];

test.each(["openai-completions", "anthropic-messages"])("pi's table tells what its tools did, with %s", async (api) => {
  const run = await startSteps(pi, STEPS);
  const { command, args, env } = program(run.sandbox, run.origin, api);
  await run.sandbox.run(command, [...args, "--print", REQUEST], env);
  run.expectSteps();
  run.expectTable();
  expect(pi.recognises?.(run.headers())).toBe(true);
});

test.skipIf(!hasTmux)(
  "pi's directory, a skill and the user's own command are told from what the user typed",
  async () => {
    const run = await startSteps(pi, []);
    const { home, project } = run.sandbox;
    run.sandbox.write(
      join(home, ".pi/agent/skills/ship/SKILL.md"),
      "---\nname: ship\ndescription: Ships\n---\nTag first.",
    );
    const terminal = await openTerminal(run.sandbox, program(run.sandbox, run.origin));
    await terminal.shows(/deepseek-v4-pro[\s\S]*ship|ship[\s\S]*deepseek-v4-pro/);
    await terminal.press("!cat open.txt; exit 4", /exit 4/);
    await terminal.press("Enter", /\(exit 4\)/);
    await terminal.press(`/skill:ship ${REQUEST}`, new RegExp(REQUEST));
    await terminal.press("Enter", new RegExp(DONE));
    expect(run.events().filter((event) => event.type !== "said" || event.speaker !== "system")).toMatchObject([
      { type: "entered", directory: project },
      { type: "ran", command: "cat open.txt; exit 4", output: FILES["open.txt"], outcome: "failed" },
      { type: "loaded", name: "ship", text: expect.stringContaining("Tag first.") },
      { type: "said", speaker: "user", text: REQUEST },
    ]);
  },
);
