// Whatever reads a user's text does work in proportion to its length. A pattern that backtracks does not, and one
// request then stops everyone's. Add each new reader here, with the openings that its patterns look for.
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { EventSplitter, eventData } from "../../../src/base/events.ts";
import { tryParse } from "../../../src/base/json.ts";
import { matches } from "../../../src/base/patterns.ts";
import { parseJsonFile } from "../../../src/cli/logs/file.ts";
import { inert, table } from "../../../src/cli/output.ts";
import { Retention } from "../../../src/cli/replay/retention.ts";
import { retell } from "../../../src/cli/unseal/retell.ts";
import { emptyCheckpoint } from "../../../src/compaction/checkpoint/checkpoint.ts";
import { renderCheckpoint } from "../../../src/compaction/checkpoint/messages.ts";
import { emptyLedger, extendLedger, renderLedger } from "../../../src/compaction/ledger/index.ts";
import { pagesOf } from "../../../src/compaction/passages.ts";
import type { Part, Role, View } from "../../../src/compaction/view.ts";
import { DIALECTS } from "../../../src/dialects/index.ts";
import { factsOf, viewOf } from "../../../src/items/item.ts";
import { openItem } from "../../../src/items/summary/open.ts";
import { rejectionOf } from "../../../src/providers/rejections.ts";
import { Search } from "../../../src/recall/search.ts";
import { asMarkdown } from "../../../src/routes/admin/transcript.ts";
import { checkSummary } from "../../../src/summarizer/check-summary.ts";
import { extendSummary } from "../../../src/summarizer/extend-summary.ts";
import { summaryPrompt, takePart, transcribe, transcribeAll } from "../../../src/summarizer/prompt.ts";
import { runs } from "../../worker/faults/runs.ts";

const view = (role: Role, part: Part): View => ({ role, parts: [part] });
const said = (text: string, role: Role = "user") => view(role, { type: "text", text });
const call = (name: string, input: string) => view("model", { type: "call", id: "c", name, input });
const result = (text: string, failed = true) => view("tool", { type: "result", id: "c", text, failed });
const seen = (role: string, content: string) => viewOf(DIALECTS.chat, { role, content, tool_call_id: "c" });
const facts = (dialect: keyof typeof DIALECTS, item: any) => factsOf({ dialect: DIALECTS[dialect], salt: "" }, item, 0);

function ledger(...views: View[]) {
  const entries = views.map((view, number) => ({ number, view }));
  return renderLedger(extendLedger(emptyLedger(), entries, 20_000), 20_000);
}

function prompt(view: View) {
  return summaryPrompt({ tokens: 500, head: [] }, "", takePart(transcribe({ number: 1, view }, new Map()), 1_000));
}

function search(query: string, text: string) {
  const search = new Search(query);
  search.add({ item: 1, source: "user", text });
  return search.results(5);
}

const TAGS = ["<", "</", "<!--", "<user", "<foldgate"];
const SECRETS = [
  ...["-----BEGIN PRIVATE KEY-----", "sk-", "eyJ", "eyJabcdefgh.", "://", "://a:", "hooks.slack.com/services/"],
  ...["authorization", "authorization:", "bearer ", "cookie: ", "curl ", "curl -u ", "--token ", "AB=", 'AB="', ".env"],
  ...["token", "token=", "token: ", "token: '", "password: ", "key is ", '"', "1\t", "1>"],
  ...[
    "password = ",
    "password: |\n",
    'secret="""',
    "mysql ",
    "echo ",
    "<password>",
    "name: ",
    "| a ",
    "ENV a ",
    "a:1234:",
  ],
  ...["kind: Secret\ndata:\n", "+++ .env\n", ".env:1:", "\\n", "a:", "login a ", 'variable "a" {', "<<A\n", "lin_api_"],
];
const CONTINUED = "This session is being continued from a previous conversation\n";
const PLAINTEXT = ["<!-- foldgate:1 ", `<!-- foldgate:ledger cmp_${"0".repeat(32)} -->`, "fg1.", "eyJ"];
const CLIENTS = [
  ...["<system-reminder", "<skill>", "<skill></skill>", "</a>", "…", CONTINUED],
  ...PLAINTEXT.map((opening) => CONTINUED + opening),
];
const SHELL = ["cat ", "a > ", "sed -i", "*** Add File: ", 'tools.a({cmd:"', '{"a":"', "exit code "];
const SESSION = [call("shell", '{"cmd":"serve"}'), result("Process running with session ID 1", false)];
const NOTICES = [
  ...[
    "Tool loaded.\n",
    "[Image: ",
    "[Image: a]\n",
    "Skill ",
    "Stop:",
    "Abc",
    "[TASK RESUMPTION]",
    "[Note: model was just switched ",
  ],
  ...['[IMPORTANT: The user has invoked the "', "[TASK RESUMPTION]\n<user_message>", "[ab for ", "[ab] Result:"],
];
const RULES = [
  ...["\nContents of ", ">Contents of /rules/", ">Contents of AGENTS.md (", ">Instructions from: ", "\n<skill><name>"],
  ...["<system-reminder>Base directory for this skill: ", "\n[Subdirectory context discovered: a]\n"],
];

const READERS: Record<string, [read: (text: string) => unknown, openings: string[]]> = {
  "the summarizer's prompt": [(text) => prompt(said(text)), [...SECRETS, "<", "</", "[", "[#", "[#1"]],
  "a file of secrets in the prompt": [
    (text) => {
      const views = [call("shell", `cat .env\n${text}`), result(text), call("shell", text)];
      return [
        ...transcribeAll(
          views.map((view, number) => ({ number, view })),
          new Map(),
        ),
      ];
    },
    [...SECRETS, '"output":"'],
  ],
  "a ledger in the prompt": [
    (text) => prompt(said(text, "checkpoint")),
    [
      "[… shortened: recall item 1 …] ",
      "[…] ",
      "<tool item=1",
      "<agent item=1>",
      '- item 1: "',
      "### Recent commands\n",
    ],
  ],
  "the ledger, of messages": [(text) => ledger(said(text)), TAGS],
  "the ledger, of tools": [(text) => ledger(call("shell", text), result(text)), SHELL],
  "the ledger, of commands": [
    (text) => ledger(call("shell", JSON.stringify({ cmd: `git status ${text}` })), result(text, false)),
    ['"', "; ", "A=1 ", "mv ", "\n## a", "\n[a ", "<a_reminder", "<|"],
  ],
  "the ledger, of replies": [
    (text) => ledger(said(text, "model"), said(text, "model")),
    ["**a", "[a](/", "a. ", "\n```", "|", "\n1.", "?", "\n##", "a<User"],
  ],
  "the ledger, of files": [
    (text) =>
      ledger(
        call("read", '{"path":"a"}'),
        result(text, false),
        call("edit", JSON.stringify({ path: "a", old_string: text.slice(0, 900), new_string: "b" })),
        result("ok", false),
        call("apply_patch", `*** Update File: a\n${text}`),
        result("ok", false),
      ),
    ["\n1\tlong enough", "\nfunc (", "\nconst aName1", "\n@@\n-long enough line"],
  ],
  "the ledger, of sub-agents": [
    (text) => ledger(call("Task", '{"prompt":"a"}'), result(text, false), view("user", { type: "injected", text })),
    ["<task-notification>", "<result>", "<subagent_notification>{", "agentId: "],
  ],
  "a summary's continuation": [(text) => extendSummary(text, text.slice(9), text), []],
  "the ledger, of answers": [
    (text) => ledger(call("ask_user", '{"question":"a"}'), result(text, false)),
    ['"a"="', "<answer>", "The user denied <feedback>", "[a for ", "Command: "],
  ],
  "the ledger, of processes": [
    (text) => ledger(...SESSION, said(text), call("poll", '{"session_id":1}'), result(text, false)),
    ["<task-id>a<", "Background process a ", "<environment_details>", "kill 1"],
  ],
  "the ledger, of standing instructions": [
    (text) => ledger(call("skill", '{"name":"a"}'), seen("tool", text), seen("system", text)),
    RULES,
  ],
  "a checkpoint in a message": [
    (text) => seen("user", `<foldgate_checkpoint>${text}\n</foldgate_loaded></foldgate_checkpoint>`),
    ["\n<foldgate_loaded item=1", '\n<foldgate_loaded item=1 name="', '" source="', "\n</foldgate_loaded>"],
  ],
  "a client's notice": [(text) => seen("user", text), NOTICES],
  "a call in XML": [(text) => seen("assistant", `<a_b>${text}</a_b>`), ["<a>", "<a></a>", "</a_b>"]],
  "a summary's check": [(text) => checkSummary(text, true, 1e9), ["<think>", "<summary>", "<", "`", "```", "["]],
  "a checkpoint": [(summary) => renderCheckpoint({ ...emptyCheckpoint("cmp"), summary }), TAGS],
  "a user's message": [(content) => facts("messages", { role: "user", content }), CLIENTS],
  "a tool's result": [(content) => facts("chat", { role: "tool", content }), []],
  "an unknown item": [(text) => facts("responses", { type: "new", text }), []],
  "a compaction item": [(text) => facts("responses", { type: "compaction", encrypted_content: text }), ["a"]],
  "a summary item": [
    (text) => openItem({ items: new Uint8Array(32) } as any, { token: text, trusted: false }),
    PLAINTEXT,
  ],
  "recall's search": [(text) => search("a needle 中文 1", text), ["needle", "a:1"]],
  "recall's query": [(text) => search(text.slice(0, 1_000), "a needle"), []],
  "recall's pages": [(text) => pagesOf(call("shell", text)), ['{"a":']],
  "a stream": [(text) => new EventSplitter().push(Buffer.from(text)).map(eventData), ["data:"]],
  JSON: [tryParse, ["[", ":", "[1234567890123456,"]],
  "a model's name": [(text) => matches("*a*ab*b", text), []],
  "a provider's error": [(text) => rejectionOf(400, text), ["input token count"]],
  "an export": [(text) => Array.fromAsync(asMarkdown("t", "", [[{ number: 1, role: "user", text }]] as any)), []],
  "a log file": [(text) => parseJsonFile(`${text}\n{}\n{}`, "log"), ["{", "{["]],
  "replay's score": [(text) => new Retention([said(text)]).score(1, text), []],
  "unseal's retelling": [
    (content) => retell({ dialect: "chat", items: [{ role: "user", content }], text: "" } as any),
    TAGS,
  ],
  "a terminal's table": [(text) => [inert(text), table([{ text }])], []],
};

const CHARACTERS = [..." \naA1_-./\\\"'<[`=:é中😀\u0301\u200b"];

/** Milliseconds of processor time, which other programs on the machine do not add to. */
async function work(read: (text: string) => unknown, text: string) {
  const before = process.cpuUsage();
  try {
    await read(text);
  } catch (error) {
    if (!(error instanceof Error && "refusal" in error)) throw error;
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1_000;
}

/** Eight times the text may take 24 times the work. Where work grows with the square, it takes 64 times. */
async function expectLinear(read: (text: string) => unknown, textOf: (length: number) => string, name: string) {
  // A square of this length takes several times as long, so what is quicker needs no closer look.
  if ((await work(read, textOf(8_000))) < 5) return;
  let [short, long] = [Infinity, Infinity];
  // The collector and the compiler only ever add time, so the least of several tries is the work itself.
  for (let tries = 0; tries < 4; tries++) {
    short = Math.min(short, await work(read, textOf(5_000)));
    long = Math.min(long, await work(read, textOf(40_000)));
    if (long < 24 * short + 20) return;
  }
  expect.fail(`${name}: ${short.toFixed(1)} ms grew to ${long.toFixed(1)} ms`);
}

it.each(Object.entries(READERS))("%s takes linear work", async (_, [read, openings]) => {
  const check = (opening: string, unit: string, ending: string) =>
    expectLinear(
      read,
      (length) => opening + unit.repeat(length / unit.length) + ending,
      JSON.stringify({ opening, unit, ending }),
    );
  for (const opening of ["", ...openings]) {
    for (const unit of [...CHARACTERS, opening || "a "]) await check(opening, unit, "(");
  }
  const piece = fc.constantFrom(...CHARACTERS, ...openings);
  const pieces = fc.array(piece, { minLength: 1, maxLength: 3 }).map((all) => all.join(""));
  await fc.assert(fc.asyncProperty(pieces, pieces, piece, check), { ...runs(30), endOnFailure: true });
});

const list = (length: number, entry: (at: number) => unknown) => Array.from({ length }, (_, at) => entry(at));

it("takes linear work for many updates of a to-do list", async () => {
  const todos = (length: number) => list(length / 2, (id) => ({ id, content: "a", status: "deleted" }));
  const textOf = (length: number) => JSON.stringify({ merge: true, todos: todos(length) });
  await expectLinear((text) => ledger(call("todo", text)), textOf, "updates");
});

it("does not repeat a long name for each value under it", () => {
  const input = JSON.stringify({ ["a".repeat(5_000)]: list(5_000, () => 0) });
  expect(JSON.stringify(pagesOf(call("shell", input))).length).toBeLessThan(2 * input.length);
});

it("has stack enough for deep and for wide arguments, and for a message of many parts", () => {
  const deep = `{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`;
  expect(pagesOf(call("shell", deep)).length).toBeGreaterThan(10);
  expect(ledger(call("read", JSON.stringify({ paths: list(200_000, () => "a.ts") })), said("Go."))).toContain("Go.");
  expect(facts("chat", { role: "user", content: list(200_000, () => "a") }).typed).toBe(true);
});
