import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { zstdCompressSync } from "node:zlib";
import { afterAll, describe, expect, it } from "vitest";
import { breakdown } from "../../src/cli/inspect/breakdown.ts";
import { readRecording } from "../../src/cli/logs/index.ts";
import { viewsOf } from "../../src/cli/logs/views.ts";
import { textOf } from "../../src/cli/replay/retention.ts";
import { DIALECTS, longThread, requestBody } from "../support/threads.ts";

const folder = mkdtempSync(join(tmpdir(), "foldgate-logs-"));
afterAll(() => rmSync(folder, { recursive: true }));

function read(content: string | Buffer, name = "thread.jsonl") {
  const path = join(folder, name);
  writeFileSync(path, content);
  return readRecording(path);
}

const lines = (...records: object[]) => records.map((record) => JSON.stringify(record)).join("\n");

function texts(content: string) {
  const recording = read(content);
  const [whole, current] = [recording.whole, recording.current].map((items) => viewsOf(recording, items).map(textOf));
  return { ...recording, whole, current };
}

it("reads a Codex rollout without its summaries or the turns that were rolled back", () => {
  const message = (role: string, text: string) => ({ type: "message", role, content: [{ type: "input_text", text }] });
  const item = (role: string, text: string) => ({ type: "response_item", payload: message(role, text) });
  const compacted = { message: "Preamble\nThe summary", replacement_history: [message("user", "The summary")] };
  const log = lines(
    { type: "session_meta", payload: { base_instructions: { text: "Be brief" } } },
    { type: "turn_context", payload: { model: "main" } },
    item("user", "Start"),
    item("assistant", "Started"),
    item("assistant", "The summary"),
    { type: "compacted", payload: compacted },
    item("user", "A mistake"),
    item("assistant", "Oh"),
    { type: "event_msg", payload: { type: "thread_rolled_back", num_turns: 1 } },
    item("user", "Go on"),
  );
  expect(texts(log)).toMatchObject({
    format: "codex",
    request: { model: "main", instructions: "Be brief" },
    whole: ["Start", "Started", "Go on"],
    current: ["The summary", "Go on"],
  });
  expect(read(zstdCompressSync(log), "rollout.jsonl.zst")).toEqual(read(log));
});

it("reads a Claude Code log: split replies, parallel results, branches, side chains and compactions", () => {
  const record = (uuid: string, parentUuid: string | null, type: string, content: unknown, more = {}) => ({
    uuid,
    parentUuid,
    type,
    message: { role: type, content, ...(type === "assistant" && { id: uuid[0] }) },
    ...more,
  });
  const call = (id: string) => [{ type: "tool_use", id, name: "Read", input: { path: id } }];
  const result = (id: string) => [{ type: "tool_result", tool_use_id: id, content: `text of ${id}` }];
  const log = lines(
    { type: "file-history-snapshot" },
    record("u", null, "user", "Start"),
    record("a1", "u", "assistant", call("one")),
    record("a2", "a1", "assistant", call("two")),
    record("r2", "a2", "user", result("two")),
    record("r1", "a1", "user", result("one")),
    record("s", null, "user", "A sub-agent's task", { isSidechain: true }),
    record("b", "r1", "assistant", "Done"),
    record("m", "b", "user", "A mistake"),
    { uuid: "c", parentUuid: null, logicalParentUuid: "b", type: "system", subtype: "compact_boundary" },
    record("z", "c", "user", "The summary", { isCompactSummary: true }),
    record("g", "z", "user", "Go on"),
  );
  expect(texts(log)).toMatchObject({
    format: "claude-code",
    whole: ["Start", "Read\npath: one\nRead\npath: two", "text of two\ntext of one", "Done", "Go on"],
    current: ["The summary\nGo on"],
  });
});

it("reads a pi log along its last branch", () => {
  const entry = (id: string, parentId: string | null, message: object) => ({ type: "message", id, parentId, message });
  const call = { type: "toolCall", id: "c", name: "bash", arguments: { command: "ls" } };
  const log = lines(
    { type: "session", version: 3, id: "s" },
    entry("1", null, { role: "user", content: "Start" }),
    entry("2", "1", { role: "assistant", content: [{ type: "text", text: "A mistake" }] }),
    entry("3", "1", { role: "assistant", content: [call], model: "main" }),
    entry("4", "3", { role: "toolResult", toolCallId: "c", content: [{ type: "text", text: "a.txt" }] }),
    { type: "compaction", id: "5", parentId: "4", summary: "The summary", firstKeptEntryId: "3" },
  );
  expect(texts(log)).toMatchObject({
    format: "pi",
    request: { model: "main" },
    whole: ["Start", "bash\ncommand: ls", "a.txt"],
    current: [expect.stringContaining("The summary"), "bash\ncommand: ls", "a.txt"],
  });
});

describe("what was typed", () => {
  const typedIn = (...records: object[]) => {
    const { client, whole, typed } = read(lines(...records));
    return { client, typed: typed && whole.flatMap((item) => typed.get(item) ?? []) };
  };

  it("is in Codex's events, in either spelling", () => {
    const item = (content: string) => ({ type: "response_item", payload: { role: "user", content } });
    const event = (payload: object) => ({ type: "event_msg", payload });
    const completed = { type: "UserMessage", content: [{ type: "text", text: "Go on" }] };
    expect(
      typedIn(
        item("Words that the client added"),
        item("<my-context>Use tabs</my-context>"),
        event({ type: "user_message", message: "<my-context>Use tabs</my-context>" }),
        item("Go on"),
        event({ type: "item_completed", item: completed }),
        item("A mistake"),
        event({ type: "user_message", message: "A mistake" }),
        event({ type: "thread_rolled_back", num_turns: 1 }),
      ),
    ).toEqual({ client: "codex", typed: ["<my-context>Use tabs</my-context>", "Go on"] });
    const { typed, notes } = read(lines(item("Start")));
    expect([typed, notes]).toEqual([undefined, [expect.stringContaining("no record of what was typed")]]);
  });

  it("is in Claude Code's prompts, queued prompts and commands' arguments", () => {
    const user = (content: string, more = {}) => ({ type: "user", message: { content }, ...more });
    const queued = (prompt: string, commandMode: string) => ({
      type: "attachment",
      attachment: { type: "queued_command", prompt, commandMode },
    });
    const records = [
      user("Start"),
      user("A skill's body", { isMeta: true }),
      user("A job ended", { origin: { kind: "task-notification" } }),
      user("<local-command-stdout>Done</local-command-stdout>"),
      user("[Request interrupted by user]"),
      queued("Use tabs", "prompt"),
      queued("Another job ended", "task-notification"),
      user("<command-name>/ship</command-name>\n<command-args>to staging</command-args>"),
      user("Go on", { origin: { kind: "human" } }),
    ];
    expect(typedIn(...records.map((record, n) => ({ ...record, uuid: `u${n}` })))).toEqual({
      client: "claude",
      typed: ["Start", "Use tabs", "to staging", "Go on"],
    });
  });

  it("is in pi's user messages, after any skill", () => {
    const entry = (message: object) => ({ type: "message", message });
    expect(
      typedIn(
        entry({ role: "user", content: "Start" }),
        entry({ role: "bashExecution", command: "ls", output: "a.txt" }),
        entry({ role: "user", content: '<skill name="ship" location="a">\nA body\n</skill>\n\nto staging' }),
      ),
    ).toEqual({ client: "pi", typed: ["Start", "\n\nto staging"] });
  });

  it("is not known for a request, whose headers may still name its client", () => {
    const body = { messages: [{ role: "user", content: "Start" }] };
    const headers = { ":authority": "localhost", "x-note": "日本\n", "User-Agent": "claude-cli/2" };
    expect(typedIn({ headers, body })).toEqual({ client: "claude", typed: undefined });
    expect(typedIn(body)).toEqual({ client: undefined, typed: undefined });
  });
});

describe.each(DIALECTS)("a %s request", (dialect) => {
  const body = requestBody(dialect, longThread(2, 100));
  const items = body.messages ?? body.input;

  it("is read as a body, an array or lines, however it was saved", () => {
    const forms = [
      `\ufeff${JSON.stringify(body, null, 2).replaceAll("\n", "\r\n")}`,
      JSON.stringify(items),
      `${lines(...items).replaceAll("\n", "\r\n\r\n")}\n`,
    ];
    for (const form of forms) expect(read(form)).toMatchObject({ dialect, whole: items, notes: [] });
    const cut = read(`${lines(...items)}\n{"role":"assistant","content":"half a li`);
    expect(cut).toMatchObject({ whole: items, notes: [`Skipped line ${items.length + 1}: not whole JSON.`] });
  });

  it("has its tokens assigned", () => {
    const { kinds, results_by_tool } = breakdown(read(JSON.stringify(body)));
    expect(kinds).toMatchObject({ instructions: { tokens: 6 }, user: { tokens: 4 }, tools: { count: 1 } });
    expect(results_by_tool).toEqual([{ tool: "shell", count: 2, tokens: kinds.tool_results.tokens }]);
  });
});

it.each([
  ["", "is empty"],
  ["# Notes\nSome text", "neither JSON nor JSON Lines"],
  ['[\n{"role":"user","content":"a"},\n{"role":"user","content":"b"}\n', "neither JSON nor JSON Lines"],
  ['{"name":"a package"}', "holds no messages"],
  ['[{"role":"user","content":7}]', "Message 1: content must be"],
  [Buffer.from('[{"role":"user","content":"a"}]', "utf16le"), "is not UTF-8"],
])("names what is wrong with %j", (content, cause) => {
  expect(() => read(content)).toThrow(cause);
});
