import { join } from "node:path";
import { expect, test } from "vitest";
import { qwenCode } from "../../../src/clients/qwen-code/index.ts";
import { setUpQwen } from "../qwen-code.ts";
import { hasTmux } from "../sandbox.ts";
import { openTerminal } from "../terminal.ts";
import {
  DONE,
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

/** Qwen Code joins a message's texts for the first model, and sends them as parts for the second. */
const MODELS = [MODEL, "qwen3-coder-plus"];
const SHOWN = { type: "shown" };
const NOTEBOOK = { cells: [{ id: "a", cell_type: "markdown", metadata: {}, source: ["old"] }], nbformat: 4 };

/** Qwen Code takes only absolute paths, and the project's is known only once the run has started. */
let project = "";
const file =
  (path: string, more = {}) =>
  () => ({ file_path: join(project, path), ...more });
const edit = (path: string, old_string: string, new_string: string, more = {}) =>
  file(path, { old_string, new_string, ...more });
const shell = (command: string, event: object, more = {}): Step => ["run_shell_command", { command, ...more }, event];
const newestId = (events: any[]) => events.findLast((event) => event.handle).handle.id;
const survey = (more = {}) => ({ name: "agent", arguments: { description: "Survey", prompt: "Look", ...more } });

async function start(steps: Step[], model: string, more = {}) {
  const run = await startSteps(qwenCode, steps);
  const { sandbox } = run;
  project = sandbox.project;
  sandbox.write(
    join(sandbox.home, ".qwen/skills/ship/SKILL.md"),
    "---\nname: ship\ndescription: Ships\n---\nTag first.",
  );
  sandbox.write(join(project, ".qwen/rules/api.md"), '---\npaths:\n  - "api/**"\n---\nKeep the routes.');
  sandbox.write(join(project, "book.ipynb"), JSON.stringify(NOTEBOOK));
  const program = setUpQwen(sandbox, run.origin, "dummy", (settings) => {
    settings.model.name = settings.modelProviders.openai[0].id = model;
    Object.assign(settings, { mcpServers: {}, tools: { todoWrite: { enabled: true } } }, more);
  });
  const print = (prompt = REQUEST) => sandbox.run(program.command, ["--yolo", "-p", prompt], program.env);
  return { ...run, program, print };
}

const FILE_STEPS: Step[] = [
  ...["plain", "open", "crlf", "marks", "wide"].map((name): Step => ["read_file", file(`${name}.txt`), whole, SHOWN]),
  ["read_file", file("plain.txt"), { type: "pointed" }],
  ["read_file", file("empty.txt"), LOOKED, SHOWN],
  ["read_file", file("plain.txt", { offset: 1, limit: 2 }), { excerpts: [{ line: 2, text: "  beta\n" }] }, SHOWN],
  ["read_file", file("long.txt"), partFrom(1), SHOWN],
  ["read_file", file("long.txt", { offset: 2_990 }), partFrom(2_991), SHOWN],
  ["read_file", file("plain.txt", { offset: 90 }), LOOKED, SHOWN],
  ["read_file", file("missing.txt"), FAILED, SHOWN],
  ["read_file", file("api"), FAILED, SHOWN],
  ["read_file", { file_path: "plain.txt" }, FAILED, SHOWN],
  ["read_file", file("api/routes.txt"), whole, SHOWN, { type: "loaded", text: "Keep the routes." }],
  ["write_file", file("new/made.txt", { content: "made\n" }), edited("written")],
  ["write_file", file("open.txt", { content: "again\n" }), edited("written")],
  ["write_file", file("code.py", { content: "unread\n" }), FAILED],
  ["write_file", file("api", { content: "made\n" }), FAILED],
  ["edit", edit("code.py", "total", "sum"), FAILED],
  ["read_file", file("code.py"), whole, SHOWN],
  ["edit", edit("code.py", "count", "number"), FAILED],
  ["edit", edit("code.py", "absent", "present"), FAILED],
  ["edit", edit("code.py", "", "anew"), FAILED],
  ["edit", edit("code.py", "    count = 0  \n", "    count = 5\n"), { change: { loose: true } }],
  ["edit", edit("code.py", "count", "$& number", { replace_all: true }), { change: { all: true } }],
  ["edit", edit("crlf.txt", "one\ntwo", "1\n2"), edited("replaced")],
  ["edit", edit("plain.txt", "alpha", ""), edited("unknown")],
  ["edit", edit("fresh.txt", "", "fresh\n"), edited("written")],
  ["read_file", file("book.ipynb"), LOOKED, SHOWN],
  ["tool_search", { query: "select:notebook_edit" }, LOOKED],
  [
    "tool_call",
    () => ({
      name: "notebook_edit",
      arguments: { notebook_path: join(project, "book.ipynb"), cell_id: "a", new_source: "new" },
    }),
    edited("unknown"),
  ],
  ["glob", { pattern: "*.py" }, LOOKED],
  ["grep_search", { pattern: "total" }, LOOKED],
];

const OTHER_STEPS: Step[] = [
  shell("cat plain.txt", { outcome: "succeeded", stretches: ["", "  beta\n\ngamma"] }),
  shell("cd api", { outcome: "succeeded", output: "" }),
  shell("ls -d api", { outcome: "succeeded", output: "api" }),
  [
    "run_shell_command",
    () => ({ command: "ls", directory: join(project, "api") }),
    { output: "AGENTS.md\nroutes.txt" },
  ],
  shell("printf 'a\\nExecution Error: (none)\\nExit Code: 1'", { outcome: "succeeded" }),
  shell("echo broken; exit 3", { outcome: "failed", output: "broken" }),
  shell("cat long.txt; false", { outcome: "failed", output: expect.stringMatching(/^row 1\.[\s\S]*row 3000\.+$/) }),
  shell("tail -f empty.txt", { outcome: "stopped", output: "" }, { timeout: 300 }),
  shell("sleep 20", FAILED),
  shell("tail -f empty.txt", { handle: { kind: "background shell" } }, { is_background: true }),
  ["task_stop", (events) => ({ task_id: newestId(events) }), { type: "polled", outcome: "stopped" }],
  ["task_stop", { task_id: "absent" }, FAILED],
  ["todo_write", { todos: [{ id: "1", content: "Tag", status: "pending" }] }, { tasks: [{ id: "1", text: "Tag" }] }],
  ["todo_write", { todos: [] }, { tasks: [] }],
  ["todo_write", { todos: [{}] }, FAILED],
  ["skill", { skill: "ship" }, { type: "loaded", name: "ship" }, NOTED],
  ["skill", { skill: "ship" }, LOOKED],
  ["tool_search", { query: "select:agent" }, LOOKED],
  ["tool_call", survey({ run_in_background: false }), { task: "Survey" }, { type: "reported", text: REPORT }],
  ["tool_call", survey({ subagent_type: "absent" }), FAILED],
  ["tool_call", { name: "teleport", arguments: {} }, { outcome: "refused" }],
  ["teleport", {}, { outcome: "refused" }],
];

test.each([
  ["files", MODELS[0], FILE_STEPS],
  ["files", MODELS[1], FILE_STEPS],
  ["commands, lists, skills and sub-agents", MODEL, OTHER_STEPS],
])("Qwen Code's table tells what its tools did for %s, with %s", async (_, model, steps) => {
  const run = await start(steps, model);
  await run.print();
  run.expectSteps();
  run.expectTable(["tool_call"]);
  expect(qwenCode.recognises?.(run.headers())).toBe(true);
});

test("Qwen Code's notifications end its background commands and sub-agents", async () => {
  const run = await start(
    [
      ["tool_search", { query: "select:agent" }],
      ["tool_call", survey()],
      shell("echo '<a & b>'; exit 2", {}, { is_background: true }),
    ],
    MODEL,
  );
  await run.print();
  const [agent, command] = run.events().flatMap((event) => event.handle?.id ?? []);
  expect(run.events()).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ type: "reported", id: agent, text: REPORT }),
      expect.objectContaining({ type: "polled", id: command, output: "<a & b>", outcome: "failed" }),
    ]),
  );
});

const typedIn = (events: any[]) => events.flatMap(({ speaker, text }) => (speaker === "user" ? text : []));

test.each(MODELS)(
  "Qwen Code's reminders, files and hooks are told from what the user typed, with %s",
  async (model) => {
    const hook = (hookEventName: string) => {
      const output = JSON.stringify({ hookSpecificOutput: { hookEventName, additionalContext: "From a hook." } });
      return { [hookEventName]: [{ hooks: [{ type: "command", command: `echo '${output}'` }] }] };
    };
    const hooks = { ...hook("UserPromptSubmit"), ...hook("PostToolUse") };
    const read = { excerpts: [{ line: 1, text: FILES["plain.txt"].trimEnd() }] };
    const run = await start([["read_file", file("plain.txt"), read, SHOWN]], model, { hooks });
    await run.print(`${REQUEST} in @open.txt`);
    run.expectSteps();
    const events = run.events();
    expect(typedIn(events)).toEqual([`${REQUEST} in @open.txt`]);
    expect(JSON.stringify(events)).toContain("From a hook.");
    expect(events).toContainEqual(expect.objectContaining({ type: "entered", directory: project }));
    const loaded = events.flatMap(({ type, name }) => (type === "loaded" ? name : []));
    expect(loaded).toEqual(["skills", "sub-agents", "deferred tools", "permissions"]);
  },
);

test.skipIf(!hasTmux).each(MODELS)("Qwen Code's interactive mode gives true events, with %s", async (model) => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
  const run = await start(
    [
      ["ask_user_question", { questions: [{ question: "Which colour?", header: "Colour", options }] }],
      shell("cat plain.txt", {}),
      ["exit_plan_mode", { plan: "Paint it." }],
      ["write_file", file("api/made.txt", { content: "made\n" })],
    ],
    model,
  );
  const terminal = await openTerminal(run.sandbox, run.program, "--approval-mode", "plan");
  await terminal.shows(/Type your message/);
  await terminal.press("!", /shell mode enabled/);
  await terminal.press("cat open.txt; exit 4", /exit 4/);
  await terminal.press("Enter", /exited with code 4/);
  await terminal.press("Escape", /> +Type your message/);
  await terminal.press(`/ship ${REQUEST}`, new RegExp(REQUEST));
  await terminal.press("Enter", /1\. Red/);
  await terminal.press("Enter", /manually approve edits/);
  await terminal.press("3", /Apply this change/);
  await terminal.press("Escape", /Type your message/);
  await terminal.press("/cd api", /\/cd api/);
  await terminal.press("Enter", /Moved to/);
  await terminal.press("Go on", /Go on/);
  await terminal.press("Enter", new RegExp(DONE));

  const isRoutine = ({ type, speaker, name }: any) =>
    (type === "said" && speaker !== "user") || (type === "loaded" && name !== "ship");
  const events = run.events().filter((event) => !isRoutine(event));
  expect(events).toMatchObject([
    { type: "entered", directory: project },
    { type: "ran", command: "cat open.txt; exit 4", output: FILES["open.txt"], outcome: "failed" },
    { type: "loaded", name: "ship", text: expect.stringContaining("Tag first.") },
    { type: "said", text: `/ship ${REQUEST}` },
    { type: "answered", question: "Which colour? (options: Red | Blue)", text: "Red" },
    { type: "ran", outcome: "succeeded" },
    { type: "planned", text: expect.stringContaining(".qwen/plans/") },
    { outcome: "refused" },
    { type: "entered", directory: join(project, "api") },
    { type: "said", text: "Go on" },
  ]);
  expect(events[5].stretches).toBeUndefined();
  run.expectTable(["tool_call", "artifact"]);
});
