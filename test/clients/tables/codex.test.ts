// Checks Codex's table against the running client: what the events say must be what happened.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { codex as profile } from "../../../src/clients/codex/index.ts";
import { startUpstream } from "../../support/process.ts";
import type { Reply, Script, Seen } from "../../support/upstream/index.ts";
import { frame } from "../../support/upstream/sse.ts";
import { eventsIn } from "../../worker/clients/history.ts";
import { codexConfig } from "../codex.ts";
import { createSandbox } from "../sandbox.ts";
import { startCodex, text } from "./codex-app-server.ts";

const REPORT = "The logs are fine.";
const patch = (...lines: string[]) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const call = (name: string, args: unknown, namespace?: string): Reply => ({
  calls: [{ name, args, namespace, custom: typeof args === "string" }],
});
const shell = (cmd: string, more = {}) => call("exec_command", { cmd, ...more });
const numbers = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, n) => `${from + n}\n`).join("");

async function start(model: string, settings = {}) {
  const sandbox = createSandbox();
  const upstream = await startUpstream();
  onTestFinished(() => {
    upstream.close();
    sandbox[Symbol.dispose]();
  });
  const path = (name: string) => join(sandbox.project, name);
  sandbox.write(path("AGENTS.md"), "Use tabs.\n");
  sandbox.write(path("lib/AGENTS.md"), "Use spaces.\n");
  sandbox.write(path(".agents/skills/ship/SKILL.md"), "---\nname: ship\ndescription: Ships\n---\nTag first.\n");
  const config = `${codexConfig(upstream.url, model)}\n[tools.update_plan]\nenabled = true\n`;
  const codex = await startCodex(sandbox, config, "key", settings);
  const isOwn = ({ headers }: Seen) => headers["thread-id"] === codex.threadId;
  const queue: Script[] = [];
  upstream.options.reply = (seen) => {
    const script = isOwn(seen) ? (queue.shift() ?? "Done.") : REPORT;
    return typeof script === "function" ? script(seen) : script;
  };
  const last = () => upstream.requests.findLast(isOwn) as Seen;
  const events = () => eventsIn(profile, "responses", last().items);
  return {
    ...codex,
    path,
    queue,
    last,
    events,
    read: (name: string) => readFileSync(path(name), "utf8"),
    /** The newest handle that the table has found. */
    handle: () => events().findLast(({ handle }) => handle).handle.id as string,
    /** The model makes these calls in one turn. The result is the events that they led to. */
    async turn(...scripts: Script[]) {
      queue.push(...scripts);
      await codex.say("Go on.");
      const all = events();
      return all.slice(all.findLastIndex(({ speaker }) => speaker === "user") + 1);
    },
  };
}

test("commands and sessions", async () => {
  const { turn, handle } = await start("gpt-5.5");
  const keys = (chars: string) => () => call("write_stdin", { session_id: Number(handle()), chars });
  const events = await turn(
    shell(String.raw`printf '\n a\r\nb'; exit 3`, { workdir: "lib" }),
    shell("seq 1000", { max_output_tokens: 50 }),
    shell("seq 400000"),
    shell("ls", { workdir: "missing" }),
    shell("read word; echo got $word", { tty: true, yield_time_ms: 250 }),
    () => call("write_stdin", { session_id: Number(handle()), chars: "pear\n", yield_time_ms: 20_000 }),
    keys(""),
    shell("sleep 60", { tty: true, yield_time_ms: 250 }),
    () => call("write_stdin", { session_id: Number(handle()), chars: "\u0003", yield_time_ms: 20_000 }),
  );
  expect(events).toMatchObject([
    { type: "ran", directory: "lib", outcome: "failed", stretches: ["\n a\r\nb"] },
    { type: "ran", outcome: "succeeded" },
    { type: "ran", outcome: "succeeded" },
    { type: "ran", outcome: "failed" },
    { type: "ran", handle: { kind: "session" } },
    { type: "touched" },
    { type: "polled", id: events[4].handle.id, outcome: "succeeded", output: expect.stringContaining("got pear") },
    { type: "polled", outcome: "unseen" },
    { type: "ran", handle: { kind: "session" } },
    { type: "polled", id: handle(), outcome: "stopped" },
  ]);
  for (const [{ stretches }, end] of [
    [events[1], 1000],
    [events[2], 400_000],
  ]) {
    const [head, tail] = stretches.map((stretch: string) => stretch.split("\n").length - 1);
    expect(Math.min(head, tail)).toBeGreaterThan(10);
    expect(stretches).toEqual([numbers(1, head), numbers(end - tail + 1, end)]);
  }
});

test("patches", async () => {
  const { turn, read } = await start("gpt-5.5");
  const events = await turn(
    call("apply_patch", patch("*** Add File: a.txt", "+one", "+two")),
    call("apply_patch", patch("*** Update File: a.txt", "@@", " one", "-two", "+three")),
    call("apply_patch", patch("*** Update File: a.txt", "@@", "-absent", "+four")),
    shell(`cd lib && apply_patch <<EOF\n${patch("*** Add File: b.txt", "+$HOME")}\nEOF`),
    call("apply_patch", patch("*** Add File: c.txt", "+half", "*** Add File: a.txt/d.txt", "+never")),
  );
  expect(events).toMatchObject([
    { type: "edited", path: "a.txt", change: { type: "written", text: "one\ntwo\n" } },
    { type: "edited", path: "a.txt", change: { old: "one\ntwo", text: read("a.txt").trimEnd() } },
    { type: "other", outcome: "failed" },
    { type: "edited", path: "lib/b.txt", change: { text: read("lib/b.txt") } },
    { type: "touched", text: "c.txt\na.txt/d.txt" },
    { type: "other", outcome: "failed" },
  ]);
});

test("calls that the user refuses", async () => {
  const { turn, answers, path } = await start("gpt-5.5", { approvalPolicy: "on-request", sandbox: "read-only" });
  const args = { cmd: "touch a", sandbox_permissions: "require_escalated", justification: "To write" };
  answers.push({ decision: "decline" }, { decision: "decline" });
  const events = await turn(call("exec_command", args), call("apply_patch", patch("*** Add File: a", "+a")));
  expect(events).toMatchObject([{ outcome: "refused" }, { outcome: "refused" }]);
  expect(existsSync(path("a"))).toBe(false);
});

test("scripts", async () => {
  const { turn, read, handle } = await start("gpt-5.6-sol");
  const script = (source: string) => call("exec", source);
  const run = (cmd: string, more = {}) => `tools.exec_command(${JSON.stringify({ cmd, ...more })})`;
  const apply = (...lines: string[]) => script(`await tools.apply_patch(${JSON.stringify(patch(...lines))})`);
  const events = await turn(
    apply("*** Add File: a.txt", "+", "+one", "+"),
    apply("*** Update File: a.txt", "-absent", "+two"),
    script(`text(await ${run("echo no; exit 1")})`),
    script(`const all = await Promise.all([${run("cat a.txt")}, ${run("seq 3")}]); all.forEach((r) => text(r.output))`),
    script(`// @exec: {"max_output_tokens": 20}\ntext((await ${run("seq 100")}).output)`),
    script('await tools.update_plan({ plan: [{ step: "Test", status: "pending" }] })'),
    script(`// @exec: {"yield_time_ms": 100}\ntext(await ${run("until [ -e go ]; do sleep 0.1; done; echo end")})`),
    script(`await ${run("touch go")}`),
    () => call("wait", { cell_id: handle() }),
  );
  expect(events).toMatchObject([
    { type: "edited", path: "a.txt", change: { text: read("a.txt") } },
    { type: "other", outcome: "failed" },
    { type: "ran", stretches: ["no\n"], outcome: "failed" },
    { type: "ran", command: "cat a.txt", stretches: [read("a.txt")] },
    { type: "ran", command: "seq 3", stretches: [numbers(1, 3)] },
    { type: "ran", stretches: [numbers(1, 16), numbers(89, 100)] },
    { type: "listed", tasks: [{ text: "Test", status: "pending" }] },
    { type: "ran", handle: { kind: "cell" } },
    { type: "ran", command: "touch go" },
    { type: "polled", id: handle(), output: "end\n", outcome: "succeeded" },
  ]);
});

test("sub-agents that have an id", async () => {
  const { turn, handle } = await start("gpt-5.5");
  const events = await turn(
    call("spawn_agent", { message: "Survey the logs." }, "multi_agent_v1"),
    () => call("wait_agent", { targets: [handle()] }, "multi_agent_v1"),
    () => call("close_agent", { target: handle() }, "multi_agent_v1"),
  );
  // The wait, a notice and the closing each give the report.
  const reported = { type: "reported", id: handle(), text: REPORT };
  expect(events).toMatchObject([{ type: "delegated", task: "Survey the logs." }, reported, reported, reported]);
});

test("sub-agents that have a path", async () => {
  const { turn, events } = await start("gpt-5.6-sol");
  const reports = () => events().filter(({ type }) => type === "reported").length;
  const wait = (count: number) => () => (reports() < count ? call("wait_agent", {}, "collaboration") : shell("true"));
  const all = await turn(
    call("spawn_agent", { task_name: "scout", message: "Survey the logs." }, "collaboration"),
    wait(1),
    call("followup_task", { target: "scout", message: "Look again." }, "collaboration"),
    wait(2),
  );
  const reported = { type: "reported", id: "scout", text: REPORT };
  expect(all.filter(({ type }) => type !== "ran")).toMatchObject([
    { type: "delegated", task: "Survey the logs.", handle: { id: "scout" } },
    reported,
    { type: "delegated", task: "Look again.", handle: { id: "scout" } },
    reported,
  ]);
});

test.each(["gpt-5.5", "gpt-6.3-astra"])("notices, questions and goals with %s", async (model) => {
  const codex = await start(model);
  const { path, queue } = codex;
  await codex.say("Ship it.", { type: "skill", name: "ship", path: path(".agents/skills/ship/SKILL.md") });
  await codex.during(() => codex.call("thread/shellCommand", { command: "echo mine; exit 2" }));
  queue.push({ hang: "headers" });
  await codex.interrupt("Think.", () => queue.length === 0);

  const goal = { objective: 'Publish "it".', origin: "user" };
  const finish = { status: "complete" };
  const isDirect = model === "gpt-5.5";
  const through = (space: string, name: string, args: object) =>
    isDirect ? call(name, args, space) : call("exec", `text(await tools.${space}__${name}(${JSON.stringify(args)}))`);
  queue.push(through("goals", "update_goal", finish));
  await codex.during(() => codex.call("thread/goal/set", goal));

  const options = ["Now", "Later"].map((label) => ({ label, description: label }));
  const questions = [{ id: "when", header: "When", question: "When?", options }];
  queue.push(through("message_user", "request_user_input", { questions }));
  codex.answers.push({ answers: { when: { answers: ["Later"] } } });
  const collaborationMode = { mode: "plan", settings: { model } };
  await codex.during(() => codex.call("turn/start", { input: [text("Plan.")], cwd: path("lib"), collaborationMode }));

  const events = codex.events();
  const newest = (name: string) => events.findLast((event) => event.name === name).text;
  expect(newest("ship")).toContain("Tag first.");
  expect(newest("AGENTS.md instructions")).toContain("Use spaces.");
  expect(newest("collaboration_mode")).toContain("Plan Mode");
  expect(events.filter(({ type, speaker }) => type !== "loaded" && speaker !== "agent")).toMatchObject([
    { speaker: "system" },
    { type: "entered", directory: path("") },
    { speaker: "user", text: "Ship it." },
    { type: "ran", command: "echo mine; exit 2", output: "mine\n", outcome: "failed" },
    { speaker: "user", text: "Think." },
    { type: "interrupted" },
    { speaker: "user", text: goal.objective },
    { type: "other", label: expect.stringContaining("which no call asked for") },
    { type: "other", outcome: "succeeded" },
    { type: "entered", directory: path("lib") },
    { speaker: "user", text: "Plan." },
    { type: "answered", question: "When? (options: Now | Later)", text: "Later" },
  ]);
});

const SEARCH = { type: "tool_search_call", call_id: "s", execution: "client" };
const search = () =>
  new Response(
    [
      { type: "response.output_item.done", item: { ...SEARCH, arguments: { query: "agent goal user", limit: 50 } } },
      { type: "response.completed", response: { id: "r" } },
    ]
      .map((event) => frame(event))
      .join(""),
  );

test.each(["a-model-unknown-to-codex", "gpt-5.5", "gpt-5.6-luna", "gpt-6.1-sol", "gpt-6.3-astra"])(
  "every tool that is declared to %s is in the table",
  async (model) => {
    const { turn, last } = await start(model);
    const listing = call("exec", 'text(ALL_TOOLS.map(({ name }) => name.split("__").at(-1)).join())');
    const events = await turn(...(model === "gpt-5.5" ? [search] : model.startsWith("gpt") ? [listing] : []));
    const { body, items } = last();
    // A tool with no name is hosted by the provider, or is the search for tools.
    const declared = [body, ...items]
      .flatMap(({ tools = [] }) => tools)
      .flatMap((tool) => tool.tools ?? tool)
      .filter(({ name }) => name);
    const nested = events.filter(({ label }) => label.startsWith("exec ")).flatMap(({ output }) => output.split(","));
    const names = [...declared.map(({ name }) => name), ...nested];
    expect(names).toEqual(expect.arrayContaining(["exec_command", "update_goal", "spawn_agent"]));
    expect(names.filter((name) => !profile.tools?.[name])).toEqual([]);
    for (const { name, type, parameters } of declared) {
      const params = type === "custom" ? ["input"] : Object.keys(parameters.properties ?? {});
      expect(params, name).toEqual(expect.arrayContaining(profile.tools?.[name].params ?? []));
    }
  },
);
