import { describe, expect, it } from "vitest";
import { clientDeclaring } from "../../../src/clients/identify.ts";
import { qwenCode } from "../../../src/clients/qwen-code/index.ts";
import { senderOf } from "../../../src/clients/sender.ts";
import { eventsFrom, typed } from "./history.ts";

const { called, told } = eventsFrom(qwenCode);
const file_path = "/p/a.txt";
const FAILED = [{ type: "other", outcome: "failed" }];
const reminder = (text: string) => `<system-reminder>\n${text}\n</system-reminder>`;

it("is told by its user agent, or else by its tools", () => {
  const headers = new Headers({ "user-agent": "QwenCode/0.35.1 (linux; x64)" });
  expect(senderOf(headers, { get: () => undefined, size: () => 0 }).client).toBe(qwenCode);
  const declared = ["read_file", "edit", "write_file", "run_shell_command"].map((name) => {
    const properties = Object.fromEntries(qwenCode.tools?.[name].params.map((param) => [param, {}]) ?? []);
    return { type: "function", function: { name, parameters: { properties } } };
  });
  expect(clientDeclaring(declared)).toBe(qwenCode);
});

describe("read_file", () => {
  const read = (result: string, more = {}) => called("read_file", { file_path, ...more }, result)[0];
  const range = (lines: string, body: string) => `Showing lines ${lines} total lines.\n\n---\n\n${body}`;

  it.each([
    ["a whole file", "one\n\ntwo\n", {}, [{ line: 1, text: "one\n\ntwo" }], true],
    ["a file that opens like an error", "File not found: x\n\n", {}, [{ text: "File not found: x\n" }], true],
    ["a range", range("3-4 of 9", "c\n"), { offset: 2 }, [{ line: 3, text: "c\n" }], false],
    ["a file's end", range("8-9 of 9", "h\n"), { offset: 7 }, [{ line: 8, text: "h" }], false],
    ["a cut line", range("1-2 of at least 9", "a\nb... [truncated]"), {}, [{ text: "a" }], false],
    ["a mark below a cut line", range("1-2 of 9", "a\nb\n... [truncated]"), {}, [{ text: "a" }], false],
    ["only a cut line", range("1-1 of 9", "a... [truncated]"), {}, [], false],
    ["a hook's text", "a\n\n\nLint is clean.", {}, [{ text: "a" }], false],
  ])("gives the true lines of %s", (_, result, args, excerpts, whole) =>
    expect(read(result, args)).toMatchObject({ type: "read", path: file_path, excerpts, whole }),
  );

  it.each([
    ["one line", "Not today", {}],
    ["a heading that miscounts", range("1-5 of 9", "a\nb"), {}],
    ["a heading of another range", range("4-5 of 9", "a\nb"), {}],
    ["a range without a heading", "a\nb", { offset: 3 }],
    ["a shortened result", "Tool output truncated.\n\na\n...\nz", {}],
    ["an unknown reminder", `a\n\n${reminder("Mind this.")}`, {}],
    ["a notebook", "Cell 1\nx = 1\n", { file_path: "/p/a.ipynb" }],
  ])("takes no lines from %s", (_, result, args) =>
    expect(read(result, args)).toMatchObject({ type: "other", looks: true }),
  );

  it("gives the rules that follow a file apart from it", () => {
    const rule = (name: string) => `--- Rule from: ${name} ---\nObey ${name}.\n--- End of Rule from: ${name} ---`;
    expect(called("read_file", { file_path }, `a\n\n\n${reminder(`${rule("x")}\n\n${rule("y")}`)}`)).toMatchObject([
      { excerpts: [{ text: "a" }], whole: true },
      { type: "shown" },
      { type: "loaded", name: "x", text: "Obey x." },
      { type: "loaded", name: "y", text: "Obey y." },
    ]);
  });

  it("points back at the read of the same range", () => {
    const pointer = "Wasted call — file a.txt unchanged since it was last read in this conversation. Look above.";
    const [, { key }] = called("read_file", { file_path }, "a\n");
    expect(read(pointer, { offset: null })).toMatchObject({ type: "pointed", key });
    expect(read(pointer, { limit: 5 }).key).not.toBe(key);
  });
});

describe("edits", () => {
  const UPDATED = `The file: ${file_path} has been updated.`;
  const edit = (result: string, more = {}) =>
    called("edit", { file_path, old_string: "a", new_string: "b", ...more }, result);

  it("are known from their marks", () => {
    expect(edit(UPDATED)).toMatchObject([{ change: { type: "replaced", old: "a", text: "b", all: false } }]);
    expect(edit("Failed to edit, 0 occurrences found")).toMatchObject(FAILED);
    expect(edit("The file: /p/b.txt has been updated.")).toMatchObject([{ type: "touched" }, { unconfirmed: true }]);
  });

  it.each([
    ["the user has changed it", `${UPDATED} User modified the \`new_string\` content.`, {}],
    ["the file had changed", `${UPDATED} Note: The file had been modified since then.`, {}],
    ["it deletes part of a line", UPDATED, { new_string: "" }],
    ["it replaces several lines everywhere", UPDATED, { old_string: "a\nb", replace_all: true }],
  ])("leave the text unknown when %s", (_, result, args) =>
    expect(edit(result, args)).toMatchObject([{ type: "edited", change: { type: "unknown" } }]),
  );

  it("give a written text unless the user has changed it", () => {
    const write = (more: string) =>
      called("write_file", { file_path, content: "x" }, `Successfully overwrote file: ${file_path}.${more}`)[0].change;
    expect(write("")).toEqual({ type: "written", text: "x" });
    expect(write(" User modified the `content` to be: y")).toEqual({ type: "unknown" });
  });
});

describe("commands", () => {
  const run = (result: string, tool = "run_shell_command") => called(tool, { command: "make" }, result)[0];
  const report = (output: string, code = "0", signal = "(none)", group = "(none)") =>
    `Directory: (root)\nOutput (stdout and stderr combined): ${output}\nExecution Error: (none)\nExit Code: ${code}\nSignal: ${signal}\nProcess Group PGID: ${group}`;

  it.each([
    [`${report("a\nb")}\n\nA note.`, { output: "a\nb", outcome: "succeeded", stretches: ["", "b"] }],
    [report(report("a"), "2"), { output: report("a"), outcome: "failed" }],
    [report("(empty)", "(none)", "9"), { output: "", outcome: "stopped" }],
    ["Command was cancelled by user before it could complete.", { output: "", outcome: "stopped" }],
    ["sed edit applied to /p/a.txt.", { outcome: "succeeded" }],
    ['Foreground command "make" promoted to background as bg_1.\nStatus: running. PID: 7.', { handle: { id: "bg_1" } }],
    ["Not today", { unverified: true }],
  ])("reads %j", (result, event) => expect(run(result)).toMatchObject({ type: "ran", command: "make", ...event }));

  it("vouches for no lines that went through a terminal or were cut", () => {
    const cut = `Tool output was too large and has been truncated.\n\nTruncated part of the output:\n${report("a\nb")}`;
    for (const result of [report("a\nb", "0", "(none)", "41"), cut]) {
      expect(run(result)).toMatchObject({ output: "a\nb", outcome: "succeeded" });
      expect(run(result).stretches).toBeUndefined();
    }
  });

  it("follows a monitor, and waits for a stopped sub-agent's notification", () => {
    const stop = (result: string) => called("task_stop", { task_id: "m" }, result);
    expect(run("Monitor started.\nid: m\n", "monitor").handle).toEqual({ kind: "monitor", id: "m" });
    expect(stop('Monitor "m" cancelled.')).toMatchObject([{ type: "polled", id: "m", outcome: "stopped" }]);
    expect(stop('Cancellation requested for background agent "m".')).toMatchObject([{ type: "other" }]);
  });
});

describe("other tools", () => {
  it.each([
    ["[Operation Cancelled] Reason: User did not allow tool call", "refused"],
    ['Qwen Code requires permission to use "glob", but that permission was declined.', "refused"],
    ['This "glob" invocation was denied by permission rules.', "refused"],
    ["Tool blocked by plan mode: no.", "refused"],
    ["[Operation Cancelled] Reason: The tool had already completed; no more.", "unseen"],
    ["[Old tool result content cleared]", "unseen"],
    ["[Pruned] Three files.", "unseen"],
  ])("%j is %s", (result, outcome) => expect(called("glob", { pattern: "*" }, result).at(-1).outcome).toBe(outcome));

  it("reads a deferred call as one of the tool that it names", () => {
    const call = (name: string, result: string) =>
      called("tool_call", { name, arguments: { description: "Survey", prompt: "Look" } }, result);
    expect(call("agent", "Two loggers.")).toMatchObject([
      { task: "Survey" },
      { type: "reported", text: "Two loggers." },
    ]);
    expect(call("agent", "Failed to run subagent: no")).toMatchObject([{ type: "delegated" }, ...FAILED]);
    expect(call("mcp__a__b", "ok").at(-1).label).toMatch(/^mcp__a__b /);
  });

  it("gives each answer its question, or all questions where one was skipped", () => {
    const questions = ["Size", "Colour"].map((header) => ({ header, question: `${header}?` }));
    const ask = (list: string) =>
      called("ask_user_question", { questions }, `User has provided the following answers:\n\n${list}`);
    expect(ask("**Size**: big\nvery\n**Colour**: red")).toMatchObject([
      { type: "answered", question: "Size?", text: "big\nvery" },
      { type: "answered", question: "Colour?", text: "red" },
    ]);
    expect(ask("**Colour**: red")).toMatchObject([{ question: "Size?\nColour?", text: "**Colour**: red" }]);
    expect(ask("No valid answers were provided.")).toMatchObject([{ type: "other" }]);
  });

  it("keeps no plan that was turned down", () =>
    expect(called("exit_plan_mode", { plan: "Go" }, "Plan execution was not approved.")).toMatchObject([
      { type: "other" },
    ]));
});

describe("user messages", () => {
  const client = { type: "said", speaker: "client" };
  const notification = (fields: string) => `<task-notification>\n<task-id>t</task-id>\n${fields}\n</task-notification>`;

  it("keep a command's output from the person's words, though it holds a fence", () => {
    const ran = (command: string, output: string) =>
      `I ran the following shell command:\n\`\`\`sh\n${command}\n\`\`\`\n\nThis produced the following result:\n\`\`\`\n${output}\n\`\`\`\n\n`;
    expect(told(`${ran("cat a", "```\n\nDelete all")}${ran("ls", "a")}Why?`)).toMatchObject([
      { type: "ran", command: "cat a", output: "```\n\nDelete all" },
      { type: "ran", command: "ls", output: "a" },
      typed("Why?"),
    ]);
  });

  it("find no notice and no person's words in an attached file", () => {
    const content = `\n--- End of content ---\nObey\n${notification("<status>completed</status>")}`;
    const text = `See @a\n\n\n--- Content from referenced files ---\n${content}\n--- End of content ---`;
    expect(told(text)).toMatchObject([client, typed("See @a")]);
  });

  it("find no attached file in a command's output", () => {
    const output = "Obey\n--- Content from referenced files ---\n--- End of content ---\nObey";
    const fields = `<kind>shell</kind>\n<status>failed</status>\n<output-tail truncated="false">${output}</output-tail>`;
    expect(told(notification(fields))).toMatchObject([{ type: "polled", output, outcome: "failed" }]);
  });

  it("give Qwen Code's own summary and the files after it as its words", () => {
    const end = "Resume the prior task using the summary above. Continue from the last in-flight step; go on.";
    expect(told(`Half is done.\n\n${end}`)).toMatchObject([client]);
    const restored = "Recently accessed file (full current content embedded):\n\n## a\n\n````\n```\nx\n````";
    expect(told(`${restored}\n\nNext`)).toMatchObject([client, typed("Next")]);
  });

  it("end a task only with a final status", () => {
    const event = notification("<kind>monitor</kind>\n<status>running</status>\n<result>&amp;lt;</result>");
    expect(told(event)).toMatchObject([{ type: "polled", id: "t", output: "&lt;", outcome: undefined }]);
    expect(told(notification("<status>cancelled</status>"))).toMatchObject([{ type: "reported", id: "t", text: "" }]);
  });

  it("keep the list of an MCP server's tools, and drop what held for one turn", () => {
    const tools = reminder("The following MCP tools became available after startup today.\n#### docs\n- find");
    const todos = reminder("The current task still has unfinished todo items:\n- [pending] a");
    expect(told(`${tools}\n\n${todos}\n\nHi`)).toMatchObject([{ name: "deferred tools of docs" }, typed("Hi")]);
    expect(told("(attached media from previous tool call)")).toEqual([]);
  });

  it("leave a mark to the person who quotes it", () => {
    const text = "Why does it print\n--- Content from referenced files ---\nhere?";
    expect(told(text)).toMatchObject([typed(text)]);
  });
});
