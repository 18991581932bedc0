// Whatever reads a user's text does work in proportion to its length. A pattern that backtracks does not, and one
// request then stops everyone's. Add each new reader here, with the openings that its patterns look for.
import { Buffer } from "node:buffer";
import { expect, it } from "vitest";
import { EventSplitter, eventData } from "../../../src/base/events.ts";
import { tryParse } from "../../../src/base/json.ts";
import { matches } from "../../../src/base/patterns.ts";
import { parseJsonFile } from "../../../src/cli/logs/file.ts";
import { inert, table } from "../../../src/cli/output.ts";
import { Retention } from "../../../src/cli/replay/retention.ts";
import { retell } from "../../../src/cli/unseal/retell.ts";
import { claudeCode } from "../../../src/clients/claude-code/index.ts";
import type { Client } from "../../../src/clients/client.ts";
import { codex } from "../../../src/clients/codex/index.ts";
import { hermes } from "../../../src/clients/hermes/index.ts";
import { emptyCheckpoint } from "../../../src/compaction/checkpoint/checkpoint.ts";
import { elementsIn, splitLedger } from "../../../src/compaction/checkpoint/elements.ts";
import { renderCheckpoint } from "../../../src/compaction/checkpoint/messages.ts";
import { readScript } from "../../../src/compaction/ledger/collect/shell/parse.ts";
import { piecesOf } from "../../../src/compaction/ledger/fit/pieces.ts";
import { mayCover, resolve } from "../../../src/compaction/ledger/paths.ts";
import { pagesOf } from "../../../src/compaction/passages.ts";
import type { Part, Role, View } from "../../../src/compaction/view.ts";
import { DIALECTS } from "../../../src/dialects/index.ts";
import { factsOf } from "../../../src/items/item.ts";
import { openItem } from "../../../src/items/summary/open.ts";
import { rejectionOf } from "../../../src/providers/rejections.ts";
import { Search } from "../../../src/recall/search.ts";
import { asMarkdown } from "../../../src/routes/admin/transcript.ts";
import { checkSummary } from "../../../src/summarizer/check-summary.ts";
import { extendSummary } from "../../../src/summarizer/extend-summary.ts";
import { summaryPrompt, takePart, transcribe, transcribeAll } from "../../../src/summarizer/prompt.ts";
import { chatStep, eventsIn } from "../../worker/clients/history.ts";
import { ledgerOf, message, textOf } from "../../worker/ledger/direct.ts";
import { expectLinear, expectLinearFor, type Reader } from "./linear.ts";

const view = (role: Role, part: Part): View => ({ role, parts: [part] });
const said = (text: string, role: Role = "user") => view(role, { type: "text", text });
const call = (name: string, input: string) => view("model", { type: "call", id: "c", name, input });
const result = (text: string, failed = true) => view("tool", { type: "result", id: "c", text, failed });
const facts = (dialect: keyof typeof DIALECTS, item: any) => factsOf({ dialect: DIALECTS[dialect], salt: "" }, item, 0);

function ledger(client: Client | undefined, ...messages: object[]) {
  return textOf(ledgerOf(client, [messages], 20_000), 20_000);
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
const ID = `cmp_${"0".repeat(32)}`;
const CONTINUED = "This session is being continued from a previous conversation\n";
const PLAINTEXT = ["<!-- foldgate:1 ", `<!-- foldgate:ledger ${ID} -->`, "fg1.", "eyJ"];
const MESSAGES = [
  ...["<system-reminder", "<skill>", "<skill></skill>", "</a>", "…", CONTINUED],
  ...PLAINTEXT.map((opening) => CONTINUED + opening),
];
const SHELL = [
  ...[
    "cat ",
    "a > ",
    "sed -i",
    "$(",
    "(",
    "{ ",
    "a | ",
    "a && ",
    "<<A\n",
    "<(",
    "$((",
    "${",
    "[[ ",
    "if a; then ",
    "case a in ",
  ],
  ...["env ", "A=1 ", "sh -c ", "cd a; ", "a{", "@(", "python -c open(", "git -C ", "head -n ", "sed -n 1p;"],
];
const PROSE = [
  "**a",
  "[a](/",
  "a. ",
  "A. ",
  "。",
  "\n```",
  "|",
  "\n1.",
  "\n- a",
  "\n  ",
  ":\n",
  "?",
  "\n##",
  "… ",
  "a<User",
];
const ELEMENTS = [
  ...["\n<foldgate_loaded item=1", '\n<foldgate_loaded item=1 name="', '" source="', "\n</foldgate_loaded>"],
  ...[
    "\n<user item=1>",
    "\n<tool item=1></tool>",
    "<foldgate_output>\n",
    "<foldgate_summary>",
    '<foldgate_checkpoint id="cmp_',
  ],
];
const bash = (command: string, output = "") => chatStep("Bash", { command }, output);

const READERS: Record<string, Reader> = {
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
  "the shell parser": [(text) => readScript(text, "/p"), SHELL],
  "the piece splitter": [piecesOf, PROSE],
  "a path": [
    (text) => mayCover(resolve("/p", text), resolve("", text.slice(0, 1_000))),
    ["*", "a/", "../", "*a/", "/*"],
  ],
  "the ledger, of messages": [(text) => ledger(undefined, message("user", text)), TAGS],
  "the ledger, of messages that do not fit": [
    (text) => textOf(ledgerOf(undefined, [[message("user", text), message("assistant", text)]], 500), 500),
    PROSE,
  ],
  "the ledger, of an unknown tool": [
    (text) => ledger(undefined, ...chatStep("shell", text, text)),
    ['{"a":"', '{"path":"'],
  ],
  "the ledger, of commands": [(text) => ledger(claudeCode, ...bash(text, text)), SHELL],
  "the ledger, of outputs": [
    (text) => ledger(claudeCode, ...bash("git status -sb; git commit; npm test", text), ...bash("cat -n a", text)),
    ["\n## a", "\n[a ", "<a_reminder", "<|", "\x1b[", "cd: ", "\n1\t", "Exit code 1\n"],
  ],
  "the ledger, of files": [
    (text) =>
      ledger(
        codex,
        ...chatStep(
          "exec_command",
          { cmd: "cat a" },
          `Wall time: 0 seconds\nProcess exited with code 0\nOutput:\n${text}`,
        ),
        ...chatStep("edit", { path: "a", old_string: text.slice(0, 900), new_string: "b" }, "ok"),
        ...chatStep("apply_patch", `*** Update File: a\n${text}`, "Success. Updated the following files:\nM a"),
      ),
    ["\n1\tlong enough", "\nfunc (", "\nconst aName1", "\n@@\n-long enough line", "\n*** Add File: "],
  ],
  "a summary's continuation": [(text) => extendSummary(text, text.slice(9), text), []],
  "a checkpoint's elements": [(text) => [elementsIn(text), splitLedger(text)], ELEMENTS],
  "a checkpoint that comes back as messages": [
    (text) =>
      eventsIn(undefined, "chat", [
        message("user", `<foldgate_checkpoint id="${ID}">${text}\n</foldgate_loaded></foldgate_checkpoint>`),
        ...chatStep("a", {}, `\n\n<foldgate_output checkpoint="${ID}">${text}`),
      ]),
    ELEMENTS,
  ],
  "a summary's check": [(text) => checkSummary(text, true, 1e9), ["<think>", "<summary>", "<", "`", "```", "["]],
  "a checkpoint": [(summary) => renderCheckpoint({ ...emptyCheckpoint("cmp"), summary }), TAGS],
  "a user's message": [(content) => facts("messages", { role: "user", content }), MESSAGES],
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

it.each(Object.entries(READERS))("%s takes linear work", (_, reader) => expectLinearFor(reader));

const list = (length: number, entry: (at: number) => unknown) => Array.from({ length }, (_, at) => entry(at));

it("takes linear work for many updates of a to-do list", async () => {
  const todos = (length: number) => list(length / 2, (id) => ({ id, content: "a", status: "deleted" }));
  const read = (text: string) => ledger(hermes, ...chatStep("todo", { merge: true }, text));
  await expectLinear(read, (length) => JSON.stringify({ todos: todos(length) }), "updates");
});

it("does not repeat a long name for each value under it", () => {
  const input = JSON.stringify({ ["a".repeat(5_000)]: list(5_000, () => 0) });
  expect(JSON.stringify(pagesOf(call("shell", input))).length).toBeLessThan(2 * input.length);
});

it("has stack enough for deep and for wide arguments, and for a message of many parts", () => {
  const deep = `{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`;
  expect(pagesOf(call("shell", deep)).length).toBeGreaterThan(10);
  expect(
    ledger(undefined, ...chatStep("read", { paths: list(200_000, () => "a.ts") }, ""), message("user", "Go.")),
  ).toContain("Go.");
  for (const opening of ["$(", "(", "{ ", '"$(', "if a; then ", "${a:-", "$(("])
    expect(ledger(claudeCode, ...bash(opening.repeat(15_000)), message("user", "Go."))).toContain("Go.");
  expect(facts("chat", { role: "user", content: list(200_000, () => "a") }).typed).toBe(true);
});
