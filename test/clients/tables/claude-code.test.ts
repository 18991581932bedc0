// Claude Code's table, against what the real client sends and what it has done on disk.
import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { claudeCode } from "../../../src/clients/claude-code/index.ts";
import type { Seen } from "../../support/upstream/index.ts";
import { eventsIn } from "../../worker/clients/history.ts";
import { call, startClaudeCode } from "./claude-support.ts";

/** Their calls are quoted, and void the copy of any file that they name. */
const LEFT_UNKNOWN = ["CronCreate", "CronDelete", "ScheduleWakeup", "SendMessage"];

const bash = (command: string, more = {}) => call("Bash", { command, ...more });
const eventsOf = ({ items }: Seen, ...types: string[]) =>
  eventsIn(claudeCode, "messages", items).filter(({ type }) => types.includes(type));
const numbers = (length: number) => Array.from({ length }, (_, i) => i + 1).join("\n");

test.each(["CLAUDE_CODE_ENABLE_TASKS=0", "CLAUDE_CODE_ENABLE_TASKS=1"])(
  "the table has each tool that is declared with %s",
  async (flag) => {
    await using claude = await startClaudeCode(`CLAUDE_CODE_ENABLE_TODO_TOOLS=1 ${flag}`);
    const { tools } = (await claude.turn("Hello.", ["Hello."])).body;
    const table = claudeCode.tools ?? {};
    expect(tools.flatMap(({ name }: any) => (name in table ? [] : name))).toEqual(LEFT_UNKNOWN);
    for (const { name, input_schema } of tools)
      expect(Object.keys(input_schema.properties), name).toEqual(expect.arrayContaining(table[name]?.params ?? []));
  },
);

// The default model is given notices as system messages, and an older one as reminders after a result.
describe.each(["", "ANTHROPIC_MODEL=claude-sonnet-4-5"])("with the settings %j", (settings) => {
  test("reads and edits are those on disk", async () => {
    await using claude = await startClaudeCode(settings);
    const { path } = claude;
    const files = {
      plain: "one\n\n\ttwo\n",
      empty: "",
      crlf: "a\r\nb",
      marks: "7\tx\n\n<system-reminder>\n</system-reminder>\n",
    };
    for (const [name, text] of Object.entries({ ...files, huge: numbers(30_000) })) claude.write(name, text);
    const read = (name: string, more = {}) => call("Read", { file_path: path(name), ...more });
    const edit = (old_string: string, new_string: string, more = {}) =>
      call("Edit", { file_path: path("made"), old_string, new_string, ...more });
    const seen = await claude.turn("Work.", [
      ...Object.keys(files).map((name) => read(name)),
      read("huge", { offset: 5, limit: 2 }),
      read("missing"),
      call("Write", { file_path: path("made"), content: "a a  \nb\nc\n" }),
      edit("a", "z", { replace_all: true }),
      edit("b\n", "$& \n"),
      edit("absent", "x"),
      read("huge"),
      "Done.",
    ]);
    const reads = eventsOf(seen, "read");
    expect(reads.slice(0, -1)).toMatchObject([
      ...Object.entries(files).map(([name, text]) => ({
        path: path(name),
        excerpts: text ? [{ line: 1, text: text.replaceAll("\r", "").replace(/\n$/, "") }] : [],
        whole: true,
      })),
      { excerpts: [{ line: 5, text: "5\n6" }], whole: false },
    ]);
    expect(reads.at(-1).whole).toBe(false);
    const replayed = eventsOf(seen, "edited").reduce(
      (file, { change }) => (change.type === "written" ? change.text : file.split(change.old).join(change.text)),
      "",
    );
    expect(replayed).toBe(readFileSync(path("made"), "utf8"));
    expect(eventsOf(seen, "other").map(({ outcome }) => outcome)).toEqual(["failed", "failed"]);

    const change = () => {
      claude.write("made", "changed\n");
      return bash("true");
    };
    const later = await claude.turn("Go on.", [change, "Done."]);
    expect(eventsOf(later, "touched").at(-1).text).toBe(path("made"));
    expect(eventsOf(later, "said").map(({ text }) => text)).toEqual(["Work.", "Done.", "Go on."]);
  });

  test("commands end as they really did", async () => {
    await using claude = await startClaudeCode(settings);
    const idIn = (seen: Seen) => eventsOf(seen, "ran").at(-1).handle.id;
    const seen = await claude.turn("Work.", [
      bash("printf '\\nExit code 1\\n\\n b\\n'"),
      bash("echo bad; exit 3"),
      bash("false && grep a b"),
      bash("seq 20000"),
      bash("mkdir sub; cd sub"),
      bash("cd /; echo away"),
      bash("tail -f /dev/null", { run_in_background: true }),
      (seen) => call("TaskStop", { task_id: idIn(seen) }),
      bash("exit 2", { run_in_background: true }),
      call("Monitor", { command: "echo '<b>'", description: "Watch", timeout_ms: 9_000 }),
      bash("sleep 2"),
      "Done.",
    ]);
    const ran = eventsOf(seen, "ran");
    expect(ran.slice(0, 6)).toMatchObject([
      { outcome: "succeeded", stretches: ["Exit code 1\n\n b"], trimmed: true },
      { outcome: "failed", output: "bad" },
      { outcome: expect.not.stringMatching("succeeded") },
      { outcome: "succeeded", stretches: [numbers(ran[3].stretches[0].split("\n").length), ""] },
      { output: "", keepsDirectory: "shell" },
      { output: "away" },
    ]);
    const directories = new Set(eventsOf(seen, "entered").map(({ directory }) => directory));
    expect([...directories]).toEqual([claude.path(""), claude.path("sub")]);
    expect(eventsOf(seen, "entered").at(-1).directory).toBe(claude.path(""));
    const polls = (at: number) => eventsOf(seen, "polled").filter(({ id }) => id === ran[at].handle.id);
    expect([6, 7, 8].map((at) => polls(at).at(-1).outcome)).toEqual(["stopped", "failed", "succeeded"]);
    expect(polls(8)[0].output).toBe("<b>");
  });

  test("answers, refusals and interruptions are the user's", async () => {
    await using claude = await startClaudeCode(settings);
    const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
    const questions = ["Hue?", "Skipped?", 'And "trim"?'].map((question) => ({
      question,
      header: "Hue",
      options,
      multiSelect: false,
    }));
    const answers = { "Hue?": "Red", 'And "trim"?': 'None, "ever".\nStop' };
    const typing = () => {
      claude.type("Use tabs.");
      return bash("sleep 1");
    };
    await claude.turn("Ask.", [call("AskUserQuestion", { questions }), typing, "Done."], (_, input) =>
      input.questions ? { updatedInput: { ...input, answers } } : undefined,
    );
    await claude.turn("Refuse.", [bash("touch refused")], () => ({ behavior: "deny", message: "", interrupt: true }));
    const stopped = claude.turn("Interrupt.", [bash("touch begun; tail -f /dev/null")]);
    await vi.waitUntil(() => existsSync(claude.path("begun")), 60_000);
    claude.interrupt();
    await stopped;
    const seen = await claude.turn("End.", ["Done."]);
    expect(existsSync(claude.path("refused"))).toBe(false);
    expect(eventsOf(seen, "answered")).toMatchObject(
      Object.entries(answers).map(([question, text]) => ({ question: `${question} (options: Red | Blue)`, text })),
    );
    const outcomes = eventsOf(seen, "ran", "other", "interrupted").map(({ type, outcome }) => outcome ?? type);
    expect(outcomes).toEqual(["succeeded", "refused", "interrupted", "stopped", "interrupted"]);
    const typed = eventsOf(seen, "said", "relayed").find(({ text }) => text === "Use tabs.");
    expect(typed.type).toBe(settings ? "relayed" : "said");
  });

  test("rules, skills, lists, plans, sub-agents and worktrees are known, and no notice is left over", async () => {
    await using claude = await startClaudeCode(`CLAUDE_CODE_ENABLE_TODO_TOOLS=1 ${settings}`);
    const { path, write } = claude;
    write("CLAUDE.md", "Top rule.\n");
    write("api/CLAUDE.md", "Folder rule.\n");
    write("api/a", "a\n");
    write(".claude/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships\n---\nSkill rule.\n");
    write(".claude/commands/go.md", "Command rule.\n");
    await claude.sandbox.run("sh", [
      "-c",
      "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a",
    ]);
    await claude.turn("Work.", [
      call("Read", { file_path: path("api/a") }),
      ...["ship", "ship", "go"].map((skill) => call("Skill", { skill })),
      call("TaskCreate", { subject: "Sweep", description: "All" }),
      ...["1", "7"].map((taskId) => call("TaskUpdate", { taskId, status: "completed" })),
      call("Agent", { description: "Look", prompt: "Look.", subagent_type: "Explore", run_in_background: false }),
      "Found:\n  two",
      call("EnterPlanMode", {}),
      ({ raw }) => call("Write", { file_path: /[^ ]+\/plans\/[\w-]+\.md/.exec(raw)?.[0], content: "Sweep first." }),
      call("ExitPlanMode", {}),
      call("EnterWorktree", { name: "side" }),
      call("ExitWorktree", { action: "keep" }),
      "Done.",
    ]);
    const seen = await claude.turn("/ship today", ["Shipped."]);
    const loaded = new Map(eventsOf(seen, "loaded").map(({ name, text }) => [name, text]));
    expect(Object.fromEntries(loaded)).toMatchObject({
      [path("CLAUDE.md")]: expect.stringMatching(/Top rule\.$/),
      [path("api/CLAUDE.md")]: expect.stringMatching(/Folder rule\.$/),
      [path(".claude/skills/ship")]: expect.stringContaining("Skill rule."),
      go: "Command rule.",
      "git status": expect.stringContaining("(clean)"),
      "plan mode": expect.stringContaining("Exited"),
    });
    expect(eventsOf(seen, "listed", "delegated", "reported", "planned")).toMatchObject([
      { tasks: [{ id: "1", text: "Sweep", status: "pending" }], merge: true },
      { tasks: [{ id: "1", status: "completed" }], merge: true },
      { task: "Look", onlyReads: true },
      { text: "Found:\n  two" },
      { text: "Sweep first.", fromOutput: true },
    ]);
    const moves = eventsOf(seen, "entered").map(({ directory }) => directory);
    expect(moves.filter((directory, at) => directory !== moves[at - 1])).toEqual(
      ["", ".claude/worktrees/side", ""].map(path),
    );
    expect(eventsOf(seen, "said").map(({ speaker, text }) => `${speaker}: ${text}`)).toEqual([
      "user: Work.",
      "agent: Done.",
      "user: /ship today",
    ]);
  });
});

test("a sub-agent in the background reports under its handle, and a to-do list is set", async () => {
  await using claude = await startClaudeCode("CLAUDE_CODE_ENABLE_TODO_TOOLS=1 CLAUDE_CODE_ENABLE_TASKS=0");
  claude.upstream.options.reply = ({ headers }) => (headers["x-claude-code-agent-id"] ? "a < b" : "Waiting.");
  let seen = await claude.turn("Work.", [
    call("TodoWrite", { todos: [{ content: "Sweep", status: "pending", activeForm: "Sweeping" }] }),
    call("Agent", { description: "Sweep", prompt: "Sweep.", run_in_background: true }),
  ]);
  if (!seen.raw.includes("<task-id>")) seen = await claude.turn(undefined, []);
  const [listed, delegated, reported] = eventsOf(seen, "listed", "delegated", "reported");
  expect(listed.tasks).toEqual([{ text: "Sweep", status: "pending" }]);
  expect(reported).toMatchObject({ id: delegated.handle.id, text: "a < b" });
});
