// A command that outlives its call is listed, as last seen, until its end is seen.
import { expect, it } from "vitest";
import { DIALECTS, type Entry } from "../../support/threads.ts";
import { folded, type Sender, thread } from "./folding.ts";
import { claude, clineStep, codex, opencode, pi, step, told } from "./steps.ts";

const command = "make site";
const session = (state: string, output = "") =>
  `Command: sh -c '${"long ".repeat(90)}'\n${codex.session(state, output)}`;
const started = (id = 702, cmd = command) => step("exec_command", { cmd }, session(`running with session ID ${id}`));
const poll = (result: string) => step("write_stdin", { session_id: 702, chars: "" }, result);
const script = (source: string, fields: object) =>
  step(
    "exec",
    source,
    `Script completed\nWall time 1 seconds\nOutput:\n${JSON.stringify({ wall_time_seconds: 1, ...fields })}`,
  );
const task = () =>
  step("Bash", { command, run_in_background: true }, "Command running in background with ID: bqzw. More.");
const taskOutput = (status: string) =>
  step("TaskOutput", { task_id: "bqzw" }, `<retrieval_status>success</retrieval_status>\n${status}`);
const notified = (status: string, summary: string) =>
  told(
    `<task-notification>\n<task-id>bqzw</task-id>\n<status>${status}</status>\n<summary>${summary}</summary>\n</task-notification>`,
  );
const spawned = () =>
  step("terminal", { command, background: true }, { output: "Up", session_id: "proc_4e", exit_code: 0 });
const process = (result: object) => step("process", { action: "poll", session_id: "proc_4e" }, result);
const UNSEEN = ' outcome="not seen"';

it.each<[Sender, string, Entry[], Entry[], string]>([
  [
    "codex",
    "session 702",
    [...started(), ...poll(session("running with session ID 702", "Process exited with code 0"))],
    poll(session("exited with code 2", "error: no theme")),
    " failed",
  ],
  [
    "codex",
    "session 702",
    [...started(), ...poll("aborted by user after 3s")],
    poll(session("exited with code 0")),
    "",
  ],
  ["codex", "session 702", started(), poll("write_stdin failed: Unknown process id 702"), UNSEEN],
  [
    "codex",
    "cell 3",
    step("exec", `await tools.exec_command({cmd: "${command}"})`, "Script running with cell ID 3\nOutput:\n"),
    step("wait", { cell_id: "3" }, "Script completed\nWall time 2 seconds\nOutput:\n"),
    UNSEEN,
  ],
  [
    "codex",
    "session 702",
    script(`text(await tools.exec_command({cmd: "${command}"}))`, { session_id: 702, output: "" }),
    script("text(await tools.write_stdin({session_id: 702}))", { exit_code: 1, output: "no theme" }),
    " failed",
  ],
  ["claude", "task bqzw", task(), notified("completed", 'Background command "Build" completed (exit code 0)'), ""],
  ["claude", "task bqzw", task(), notified("failed", "Build has no theme"), " failed"],
  [
    "claude",
    "task bqzw",
    claude.run(command, "Command ran out of time and was moved to the background (ID: bqzw)."),
    step("TaskStop", { task_id: "bqzw" }, { message: "Successfully stopped task: bqzw" }),
    " stopped",
  ],
  [
    "claude",
    "task bqzw",
    [...task(), ...step("BashOutput", { bash_id: "bqzw" }, "<status>running</status>\n<stdout>exit code 1</stdout>")],
    taskOutput("<status>failed</status>\n<exit_code>4</exit_code>\n<output>\nerror: no theme\n</output>"),
    " failed",
  ],
  [
    "claude",
    "task bqzw",
    [...task(), ...taskOutput("<status>running</status>")],
    notified("killed", "Stopped"),
    " stopped",
  ],
  [
    "hermes",
    "session proc_4e",
    [...spawned(), ...process({ status: "timeout", output: "" })],
    process({ status: "exited", exit_code: 5, output: "no theme" }),
    " failed",
  ],
  [
    "hermes",
    "session proc_4e",
    spawned(),
    told("[IMPORTANT: Background process proc_4e completed normally (exit code 0).\nCommand: make\nOutput:\nok]"),
    "",
  ],
  [
    "hermes",
    "session proc_4e",
    spawned(),
    step("process", { action: "list" }, { processes: [{ session_id: "proc_4e", status: "exited", exit_code: 0 }] }),
    "",
  ],
  [
    "cline",
    'terminal "make site"',
    clineStep("execute_command", { command }, "Command is still running in the user's terminal."),
    told(
      `<environment_details>\n# Open Tabs\n\n# Inactive Terminals\n## ${command}\n### New Output\nup\n</environment_details>`,
    ),
    UNSEEN,
  ],
])("of %s is listed as %s until it ends (%#)", async (sender, handle, start, end, outcome) => {
  const fold = await thread(sender);
  const seen = start.length + 1;
  expect((await fold([start])).list("Open work")).toEqual([
    `item 3: "make site" was running, as ${handle}, when last seen at item ${seen}`,
  ]);
  const { list, record, block } = await fold([end]);
  expect(list("Open work")).toEqual([]);
  const [, item, ended] = /<tool item=(\d+)(.*)>\$ make site/.exec(record) ?? [];
  expect([Number(item) > seen, ended]).toEqual([true, outcome]);
  if (outcome === " failed") expect(block).toMatch(new RegExp(`<tool item=${item}>→ .*no theme`));
});

it("says when it was last seen, however long ago that is", async () => {
  const fold = await thread("codex");
  await fold([
    started(702, "rg needle /"),
    started(703, "tracker status"),
    poll(session("running with session ID 702")),
  ]);
  expect((await fold(Array.from({ length: 100 }, (_, n) => codex.run(`ls part${n}`)))).list("Open work")).toEqual([
    'item 3: "rg needle /" was running, as session 702, when last seen at item 7, long ago. It may have ended since',
    'item 5: "tracker status" was running, as session 703, when last seen at item 5, long ago. It may have ended since',
  ]);
});

it("is known by its pid when a shell detached it", async () => {
  const fold = await thread("pi");
  const running = [expect.stringContaining("was running, as pid 5150,")];
  expect((await fold([pi.run("nohup serve > log 2>&1 & echo $!", "5150")])).list("Open work")).toEqual(running);
  expect((await fold([pi.run("kill -0 5150")])).list("Open work")).toEqual(running);
  const { list, record } = await fold([pi.run("kill 5150")]);
  expect([list("Open work"), record.includes(" stopped>$ nohup serve")]).toEqual([[], true]);
});

it.each<[Sender, Entry[]]>([
  ["codex", codex.run("tac log", "Process running with session ID 8")],
  ["unknown", step("exec_command", { cmd: "serve" }, codex.session("running with session ID 8"))],
  ["pi", step("read", { path: "log.txt" }, "Process running with session ID 8")],
  ["hermes", step("terminal", { command: "tac hook.json" }, { output: '{"session_id": "a1"}', exit_code: 0 })],
  ["opencode", opencode.run("ci status", '{"job_id": "77", "status": "running"}')],
  ["claude", step("Bash", { command, run_in_background: true }, claude.rejection("Do task 12 first"))],
  ["claude", claude.run("npm run e2e", "Started running 12 tests")],
])("is not made up from an output, for %s (%#)", async (sender, call) => {
  const { list, block } = await folded(sender, call);
  expect([list("Open work"), block.includes("<tool item=3>→ ")]).toEqual([[], true]);
});

it.each(DIALECTS)("outlasts other commands, many messages and a tight budget in %s", async (dialect) => {
  const fold = await thread("codex", { dialect, policy: { ledger_tokens: 600 } });
  await fold([started(702, `train ${"--flag value ".repeat(30)}`), started(703)]);
  for (const round of [1, 2])
    await fold(Array.from({ length: 20 }, (_, n) => told(`Look at page ${n} of part ${round}.`)));
  expect((await fold()).block.match(/(?<=was running, as session )\d+/g)).toEqual(["702", "703"]);
});
