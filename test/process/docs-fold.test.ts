import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { json } from "../support/process.ts";
import { type Entry, reply, requestBody, user } from "../support/threads.ts";
import { startForTest } from "./faults/gateway.ts";

function call(id: string, name: string, args: object, text: string): Entry[] {
  return [
    { role: "assistant", calls: [{ id, name, args }] },
    { role: "tool", results: [{ id, text }] },
  ];
}

const source = `export function backOff(attempt: number): number {
  const seconds = 2 ** attempt;
  return Math.min(seconds, 900);
}`;
const numbered = source.split("\n").map((line, at) => `${at + 1}\t${line}`);
const edit = { file_path: "src/retry.ts", old_string: "2 ** attempt;", new_string: "2 ** attempt * Math.random();" };
const thread = [
  user("Retries hammer the server after an outage. Fix that."),
  ...call("a", "Bash", { command: "git checkout -b fix/retries" }, "Switched to a new branch 'fix/retries'"),
  ...call("b", "Bash", { command: "docker logs api" }, "syncWorker: 503, retrying in 2 s\n".repeat(600)),
  ...call("c", "Read", { file_path: "src/retry.ts" }, numbered.join("\n")),
  reply("All clients retry together, because backOff has no jitter.\n1. Shall I add it?\n2. Shall I lower the cap?"),
  user("1: yes, 2: no"),
  ...call("d", "Edit", edit, "The file src/retry.ts has been updated successfully."),
  ...call("e", "Bash", { command: "npm test" }, "Exit code 1\nFAIL retry.test.ts: expected 8, got 5.1"),
  reply("Jitter is in. One test expects an exact delay."),
  user("Make that test check a range instead of an exact number of seconds, and leave the others as they are."),
];

it("the manual's fold shows what the model gets", async () => {
  const policy = { summarizers: [], trigger_tokens: 4_000, ledger_tokens: 600, tail_tokens: 20 };
  const t = await (await startForTest()).setUp(policy);
  await json(t.post("chat", requestBody("chat", thread), { "user-agent": "claude-cli/2" }));
  const sent = (t.upstream.requests.at(-1)?.items ?? []).map(
    ({ role, content, tool_calls: [{ function: call } = {}] = [] }) =>
      `── ${role} ──\n${content ?? `${call.name} ${call.arguments}`}`,
  );
  const shown = /^## One fold, step by step$.*?^```text\n(.*?)\n```$/ms.exec(
    readFileSync("docs/compaction.md", "utf8"),
  );
  expect(sent.join("\n").replace(/cmp_\w+/g, "cmp_…")).toBe(shown?.[1]);
});
