import { globSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readRecording } from "../../src/cli/logs/index.ts";
import { createShell } from "../support/command.ts";
import { launchClaudeCode } from "./claude-code.ts";
import { codexConfig, codexShell, launchCodex } from "./codex.ts";
import { type Job, TASK, useJobs } from "./job.ts";

const startJob = useJobs();
const UNFOLDED = 500_000;

async function expectUsageRead(job: Job, pattern: string) {
  await using shell = createShell({});
  const [path] = globSync(join(job.sandbox.home, pattern));
  const { requests } = job.upstream;
  const peak = requests.at(-1)?.tokens ?? 0;
  const usd = requests.reduce((sum, { tokens, cached }) => sum + (0.4 * cached + 5 * (tokens - cached)) / 1e6, 0);
  const [thread] = (await shell.json("replay", path)).threads;
  expect(thread).toMatchObject({ requests: requests.length, peak_tokens: peak, recorded: { peak_tokens: peak } });
  expect(thread.cost_usd).toBeCloseTo(usd, 4);
  expect((await shell.json("inspect", path)).total).toBeCloseTo(peak, -2);
  expect([...(readRecording(path).typed?.values() ?? [])].flat()).toEqual([TASK, "Read on."]);
}

test.each(["a-model-unknown-to-codex", "gpt-5.6-sol"])(
  "Codex's log with %s gives the provider's usage and what was typed",
  async (model) => {
    const job = await startJob({ trigger: UNFOLDED, call: (path, seen) => codexShell(seen, `cat ${path}`) });
    const codex = launchCodex(job.sandbox, codexConfig(job.baseUrl, model), job.key);
    job.read(4);
    const { thread } = await codex(TASK);
    job.read(2);
    await codex("resume", thread, "Read on.");
    await expectUsageRead(job, ".codex/sessions/**/*.jsonl");
  },
);

test("Claude Code's log gives the provider's usage and what was typed", async () => {
  const job = await startJob({ trigger: UNFOLDED, call: (file_path) => ({ name: "Read", args: { file_path } }) });
  const setUp = `export ANTHROPIC_BASE_URL=${job.origin} ANTHROPIC_API_KEY=$FOLDGATE_API_KEY`;
  const claude = launchClaudeCode(job.sandbox, setUp, job.key);
  job.read(4);
  await claude(TASK);
  job.read(2);
  await claude("Read on.", "--continue");
  await expectUsageRead(job, ".claude/projects/*/*.jsonl");
});
