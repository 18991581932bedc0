import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, it } from "vitest";
import { billModelled } from "../../src/cli/replay/baseline.ts";
import { startUpstream } from "../support/process.ts";
import { type Entry, filler, requestBody, toolStep, user } from "../support/threads.ts";
import { SUMMARY } from "../support/upstream/index.ts";

const folder = mkdtempSync(join(tmpdir(), "foldgate-replay-"));
afterAll(() => rmSync(folder, { recursive: true }));

const SECRET = "DB_PASSWORD=hunter2hunter2";
const steps = Array.from({ length: 60 }, (_, n) => toolStep(n, [filler(250, n)]));
const thread: Entry[] = [
  user("Fix the build."),
  ...toolStep("first", [`parseHeader listens on port 8443\n${SECRET}`]),
  user("Use tabs."),
  ...steps.flat(),
  { role: "assistant", calls: [{ id: "last", name: "shell", args: { cmd: "grep parseHeader" } }] },
];
writeFileSync(join(folder, "thread.json"), JSON.stringify(requestBody("chat", thread)));
writeFileSync(join(folder, "settings.json"), "{}");

async function foldgate(args: string[], env = {}) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["dist/cli.js", ...args], { env });
  return { stdout, stderr };
}

const small = ["--trigger", "12k", "--fixed-tokens", "0"];

it("replays a folder, and reports cost, compactions and what was retained", async () => {
  const { stdout, stderr } = await foldgate(["replay", folder, ...small, "--json"]);
  const { total, skipped, assumptions } = JSON.parse(stdout);
  expect(total).toMatchObject({ compactions: 1, names: { kept: 1, of: 1 }, user_messages: { kept: 2, of: 2 } });
  expect(total.cost_usd).toBeLessThan(total.baseline_cost_usd);
  expect(skipped).toMatchObject([{ file: join(folder, "settings.json") }]);
  expect(assumptions.join()).toContain("No model was called");
  expect(assumptions.join()).toContain("has no record of what was typed");
  expect(stderr).toContain("2 of 2");
});

it("counts the messages that a log records as typed, and gives edits by count", async () => {
  const old_string = "parseHeader listens on port 8443";
  const edit: Entry = { role: "assistant", calls: [{ id: "edit", name: "edit", args: { old_string } }] };
  const added = [user("# AGENTS.md instructions are out of date."), user("Words that the client added")];
  const { input } = requestBody("responses", [...thread.slice(0, 4), ...added, ...steps.slice(0, 50).flat(), edit]);
  const prompts = ["Fix the build.", "Use tabs.", "# AGENTS.md instructions are out of date."];
  const rollout = (typed: string[]) => {
    const path = join(folder, "rollout.log");
    const events = typed.map((message) => ({ type: "event_msg", payload: { type: "user_message", message } }));
    const records = [...input.map((payload: object) => ({ type: "response_item", payload })), ...events];
    writeFileSync(path, records.map((record) => JSON.stringify(record)).join("\n"));
    return foldgate(["replay", path, ...small]);
  };
  const { stdout } = await rollout(prompts);
  expect(stdout).toContain("of 3 user messages");
  expect(stdout).toContain("counted from the log's own record");
  expect(stdout).toMatch(/EDITS +READY\n.*% +[01] of 1\n/);
  expect((await rollout(prompts.slice(0, 2))).stdout).toContain("2 of 2 user messages");
});

it("costs the same as the baseline when nothing is folded", async () => {
  expect((await foldgate(["replay", folder])).stdout).toMatch(/ 1\.00 .*No thread was folded/s);
});

it("bills the baseline for its summary and for the cache that it loses", () => {
  const requests = [20, 30, 50].map((added, at) => ({ end: at + 1, added, dropped: 0 }));
  const sized = { requests, tokens: [20, 30, 50], fixed: 10, scale: 1 };
  const { tokens } = billModelled([], sized, { name: "", trigger: 100, summary: 5, kept: 20 });
  expect(tokens).toMatchObject({ cacheRead: 30 + 60 + 10, cacheWrite: 30 + 30 + 50 + 20, output: 5 });
});

it("judges by answers that stand in the text, and sends no secret", async () => {
  const questions = [
    { question: "Which port?", answer: "8443" },
    { question: "Which function?", answer: "parseHeader" },
    { question: "Which planet?", answer: "not in the excerpt" },
  ];
  const answers = [
    { number: 1, answer: "unknown" },
    { number: 2, answer: "It is `parseHeader`." },
  ];
  const upstream = await startUpstream({
    summary: ({ raw }) => {
      if (raw.includes("Write the notes")) return SUMMARY;
      return JSON.stringify(raw.includes("numbered questions") ? answers : questions);
    },
  });
  const env = { FOLDGATE_UPSTREAM: upstream.url, FOLDGATE_UPSTREAM_KEY: "key", FOLDGATE_SUMMARY_MODEL: "cheap" };
  const { stdout } = await foldgate(["replay", folder, ...small, "--judge", "--json"], env).finally(upstream.close);
  expect(JSON.parse(stdout).total.answers).toEqual({ kept: 1, of: 2 });
  expect(upstream.summaryRequests.at(-1)?.raw).toContain(SUMMARY);
  expect(upstream.summaryRequests.filter(({ raw }) => raw.includes(SECRET))).toEqual([]);
});

it.each([
  [["replay", folder, "--judge"], "set FOLDGATE_UPSTREAM"],
  [["replay", folder, "--trigger", "many"], "--trigger: expected a number"],
  [["inspect", join(folder, "missing.json")], "Cannot read"],
])("refuses %j", async (args, cause) => {
  await expect(foldgate(args)).rejects.toThrow(cause);
});

it("inspects a request", async () => {
  expect((await foldgate(["inspect", join(folder, "thread.json")])).stdout).toMatch(/^shell +[\d,]+ +9\d\.\d% +61$/m);
});
