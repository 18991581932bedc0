import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createShell } from "../support/command.ts";
import { ADMIN_TOKEN, json, startUpstream } from "../support/process.ts";
import { SUMMARY } from "../support/upstream/index.ts";
import { launchClaudeCode } from "./claude-code.ts";
import { codexConfig, codexShell, launchCodex } from "./codex.ts";
import { type Job, partText, TASK, useJobs } from "./job.ts";

const startJob = useJobs();
const DIRECT = "Answered without the gateway.";

/** Unseals a log, deletes the tenant, and starts a provider that knows nothing of Foldgate. */
async function leave(job: Job, pattern: string) {
  const shell = createShell({ FOLDGATE_URL: job.origin, FOLDGATE_ADMIN_TOKEN: ADMIN_TOKEN, FOLDGATE_TENANT: job.name });
  const provider = await startUpstream({ reply: DIRECT });
  onTestFinished(async () => {
    provider.close();
    await shell[Symbol.asyncDispose]();
  });
  const [path] = globSync(join(job.sandbox.home, pattern));
  const original = readFileSync(path, "utf8");
  const copy = await shell.json("unseal", path, "--reason", "Leaving");
  expect(readFileSync(path, "utf8")).toBe(original);
  expect(readFileSync(copy.path, "utf8")).not.toContain("fg1.");
  expect((await json(job.admin("GET", "/audit?action=item.unsealed"))).data).toHaveLength(copy.items);
  await json(job.admin("DELETE"));
  return { provider, copy };
}

/** Every line of the parts that the model had before it at the last request through the gateway. */
function expectSameKnowledge(job: Job, sent: string) {
  const before = job.upstream.requests.at(-1)?.raw ?? "";
  const lines = Array.from({ length: 200 }, (_, part) => partText(part).split("\n")[20]);
  const known = lines.filter((line) => before.includes(line));
  expect(known.length).toBeGreaterThan(1);
  expect(known.filter((line) => !sent.includes(line))).toEqual([]);
  expect(sent.split(SUMMARY)).toHaveLength(2);
  expect(sent.split(TASK)).toHaveLength(2);
}

test.each([
  ["its summary as text", "a-model-unknown-to-codex", {}, false],
  ["compaction items", "gpt-5.6-sol", { capabilities: { remote_compaction: "v2" } }, false],
  [
    "its items in the thread that it was forked from",
    "gpt-5.6-sol",
    { capabilities: { remote_compaction: "v2" } },
    true,
  ],
])("a Codex thread with %s resumes on another provider once unsealed", async (_, model, settings, isFork) => {
  const job = await startJob({ trigger: 22_000, call: (path, seen) => codexShell(seen, `cat ${path}`) });
  const codex = launchCodex(job.sandbox, codexConfig(job.baseUrl, model, settings), job.key);
  job.readThrough(2);
  let { thread } = await codex(TASK);
  if (isFork) {
    job.read(1);
    const parent = thread;
    ({ thread } = await codex("fork", parent, "Go on in a fork."));
  }
  const { provider, copy } = await leave(job, `.codex/sessions/**/*${thread}.jsonl`);
  expect(copy.items).toBeGreaterThanOrEqual(2);

  const direct = launchCodex(job.sandbox, codexConfig(provider.url, model), "provider-key");
  expect(await direct("resume", copy.thread, "What is next?")).toMatchObject({ thread: copy.thread, answer: DIRECT });
  expect(provider.rejections).toEqual([]);
  expectSameKnowledge(job, provider.requests.at(-1)?.raw ?? "");
  await expect(direct("resume", thread, "And the original?")).rejects.toThrow();
});

test("a Claude Code thread resumes on another provider once unsealed", async () => {
  const job = await startJob({ trigger: 100_000, call: (file_path) => ({ name: "Read", args: { file_path } }) });
  const launch = (url: string, key: string) =>
    launchClaudeCode(job.sandbox, `export ANTHROPIC_BASE_URL=${url} ANTHROPIC_API_KEY=$FOLDGATE_API_KEY`, key);
  const claude = launch(job.origin, job.key);
  job.read(20);
  await claude(TASK);
  await claude("/compact", "--continue");
  job.read(1);
  await claude("Read on.", "--continue");
  const { provider, copy } = await leave(job, ".claude/projects/*/*.jsonl");

  const direct = launch(new URL(provider.url).origin, "provider-key");
  expect((await direct("What is next?", "--resume", copy.thread)).answer).toBe(DIRECT);
  expectSameKnowledge(job, provider.requests.at(-1)?.raw ?? "");
});
