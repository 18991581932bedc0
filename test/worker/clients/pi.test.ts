import { expect, test } from "vitest";
import { opencode } from "../../../src/clients/opencode/index.ts";
import { pi } from "../../../src/clients/pi/index.ts";
import { eventsFrom, typed } from "./history.ts";

const { called, told } = eventsFrom(pi);
const path = "a.ts";

test.each([
  ["pi/1.2.0 (linux; node/v24.0.0; x64)", true],
  ["pip/24.0", false],
  ["OpenAI/JS 7.0.0", false],
])("the user agent %s is pi's: %s", (agent, expected) => {
  expect(pi.recognises?.(new Headers({ "user-agent": agent }))).toBe(expected);
});

test("pi and opencode share too few tools to be taken for each other", () => {
  const alike = Object.entries(pi.tools ?? {}).filter(
    ([name, { params }]) =>
      params.every((param) => opencode.tools?.[name]?.params.includes(param)) && opencode.tools?.[name],
  );
  expect(alike.map(([name]) => name)).toEqual(["bash", "grep"]);
});

test.each([
  "[7 more lines in file. Use offset=6 to continue]",
  "[Showing lines 4-5 of 12 (50.0KB limit). Use offset=6 to continue.]",
  "... (7 more lines not shown. Use offset=6 to continue reading)",
])("a read that ends in %s has only the lines above", (footer) => {
  expect(called("read", { path, offset: 4 }, `1: a\n2: b\n\n${footer}`)).toMatchObject([
    { type: "read", excerpts: [{ line: 4, text: "1: a\n2: b" }], whole: false },
  ]);
});

test.each([
  "Blocked by the team's policy",
  "Read image file a.png [image/png]\nResized.",
  "a\nb\n\n... (Some lines were truncated to 2000 characters for display)",
])("%j is not a file's text", (text) => {
  expect(called("read", { path }, text)).toMatchObject([{ type: "other", output: text }]);
});

test("only pi's mark of success proves an edit", () => {
  const edit = { path, oldText: "a", newText: "b" };
  expect(
    called("edit", edit, "Successfully replaced text in a.ts. Changed 1 characters to 1 characters."),
  ).toMatchObject([{ type: "edited", path, change: { type: "replaced", old: "a", text: "b" } }]);
  expect(called("edit", edit, "Not on a Friday")).toMatchObject([{ type: "touched" }, { type: "other" }]);
  expect(called("edit", edit, "Operation aborted")).toMatchObject([{ type: "touched" }, { outcome: "unseen" }]);
});

test("a list of edits may be JSON text", () => {
  const edits = JSON.stringify([{ oldText: "a", newText: "b" }]);
  expect(called("edit", { path, edits }, "Successfully replaced 1 block(s) in a.ts.")).toMatchObject([
    { change: { old: "a", text: "b" } },
  ]);
});

test.each([
  ["Not on a Friday", { outcome: undefined, stretches: undefined }],
  ["half\n\nCommand aborted", { outcome: "stopped", output: "half" }],
  ["(no output)\n\nCommand exited with code 1", { outcome: "failed", output: "" }],
  [
    "xx\n\n[Showing last 50.0KB of line 1 (line is 90.0KB). Full output: /tmp/o]",
    { output: "xx", stretches: undefined },
  ],
])("a command that gave %j", (text, ran) => {
  expect(called("bash", { command: "make" }, text)).toMatchObject([ran]);
});

test("a person who pastes a command's output and goes on has typed all of it", () => {
  const pasted = "Ran `make`\n```\nbroken\n```";
  expect(told(`${pasted}\n\n(command cancelled)`)).toMatchObject([{ type: "ran", outcome: "stopped" }]);
  expect(told(`${pasted}\nMend it.`)).toMatchObject([typed(`${pasted}\nMend it.`)]);
});

test("a change to the system prompt replaces its section, and may move the directory", () => {
  const text =
    'Updated system prompt section "rules":\n\nBe brief.\n\nUpdated system prompt section "cwd":\n\n<cwd>\n/b\n</cwd>';
  expect(told(text, "system")).toMatchObject([
    { type: "loaded", name: "system prompt: rules", text: expect.stringMatching(/brief\.$/) },
    { type: "entered", directory: "/b" },
  ]);
});

test.each([
  ["Attached image(s) from tool result:", []],
  [
    "The following is a summary of a branch that this conversation came back from:\n\n<summary>\nA dead end.",
    [{ type: "said", speaker: "client" }],
  ],
  ['<file name="/p/request.md">\nRename the flag.\n</file>', [{ type: "said", speaker: "user" }]],
])("the message %j", (text, events) => {
  expect(told(text)).toMatchObject(events.map((event) => ({ ...event, text })));
});
