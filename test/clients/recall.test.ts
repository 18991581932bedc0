// Real clients, set up as the docs say, fetch a folded line through /mcp.
import { expect, test } from "vitest";
import type { Call, Seen } from "../support/upstream/index.ts";
import { launchClaudeCode } from "./claude-code.ts";
import { codexShell, launchCodex } from "./codex.ts";
import { documented } from "./documented.ts";
import { type Job, partText, TASK, useJobs } from "./job.ts";

const startJob = useJobs();
const LINE = partText(1).split("\n")[30];

/** Has the model call recall with the id that it reads in its checkpoint. */
async function expectRecall(job: Job, tool: Call, ask: (prompt: string) => Promise<unknown>) {
  job.expectCompacted(2);
  expect(job.upstream.requests.at(-1)?.raw).not.toContain(LINE);
  job.upstream.reply(({ raw }: Seen) => {
    const checkpoint = /foldgate_checkpoint id=\\"(\w+)/.exec(raw)?.[1];
    return { calls: [{ ...tool, args: { checkpoint, query: "part 1 30:" } }] };
  });
  await ask("What did line 30 of the first part say?");
  expect(job.upstream.requests.at(-1)?.raw).toContain(LINE);
}

test("Codex calls recall", async () => {
  const job = await startJob({ trigger: 22_000, call: (path, seen) => codexShell(seen, `cat ${path}`) });
  const codex = launchCodex(job.sandbox, documented("Codex", "toml", job.origin), job.key);
  job.readThrough(2);
  const { thread } = await codex(TASK);
  await expectRecall(job, { namespace: "mcp__foldgate", name: "recall" }, (prompt) => codex("resume", thread, prompt));
});

test("Claude Code calls recall", async () => {
  const job = await startJob({ trigger: 25_000, call: (file_path) => ({ name: "Read", args: { file_path } }) });
  const name = "mcp__foldgate__recall";
  const claude = launchClaudeCode(job.sandbox, documented("Claude Code", "sh", job.origin), job.key);
  job.readThrough(2);
  await claude(TASK);
  await expectRecall(job, { name }, (prompt) => claude(prompt, "--continue", "--allowedTools", name));
});
