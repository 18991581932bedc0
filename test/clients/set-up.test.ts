// Clients set up as the docs and `foldgate connect` say. Hermes has a file of its own.
import { join } from "node:path";
import { expect, test } from "vitest";
import { launchClaudeCode } from "./claude-code.ts";
import { codexShell, launchCodex } from "./codex.ts";
import { documented } from "./documented.ts";
import { TASK, useJobs } from "./job.ts";
import { expectRecall } from "./recall.ts";
import { CLIENTS, createSandbox } from "./sandbox.ts";

const startJob = useJobs();
const MODEL = ["--model", "deepseek/deepseek-v4-pro"];

test.each([
  ["codex", "Codex", "toml", MODEL],
  ["claude", "Claude Code", "sh", []],
  ["hermes", "Hermes Agent", "yaml", MODEL],
])("`foldgate connect %s` prints the documented set-up", async (client, heading, language, flags) => {
  using sandbox = createSandbox();
  const url = "https://gateway.example";
  const args = [join(CLIENTS, "../../dist/cli.js"), "connect", client, "--url", url, ...flags];
  expect(await sandbox.run(process.execPath, args)).toBe(documented(heading, language, url));
});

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
