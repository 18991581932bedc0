import { join } from "node:path";
import { expect, test } from "vitest";
import { documented } from "./documented.ts";
import { isInstalled, pythonProgram } from "./install.ts";
import { FINISHED, TASK, useJobs } from "./job.ts";
import { expectRecall } from "./recall.ts";

const startJob = useJobs();

const OFFLINE = `
model_catalog: { enabled: false }
security: { tirith_enabled: false, allow_lazy_installs: false }
auxiliary: { title_generation: { enabled: false } }
`;

test.skipIf(!isInstalled("hermes")).each([
  ["chat_completions", "chat"],
  ["codex_responses", "responses"],
])("Hermes Agent in %s mode is compacted, continues later and calls recall", async (mode, dialect) => {
  const job = await startJob({ trigger: 22_000, call: (path) => ({ name: "read_file", args: { path } }) });
  const config = documented("Hermes Agent", "yaml", job.origin).replace("chat_completions", mode);
  job.sandbox.write(join(job.sandbox.home, ".hermes/config.yaml"), config + OFFLINE);
  const hermes = (...args: string[]) =>
    job.sandbox.run(pythonProgram("hermes", "hermes"), ["chat", "--quiet", ...args], { FOLDGATE_API_KEY: job.key });

  job.readThrough(2);
  expect(await hermes("--query", TASK)).toContain(FINISHED);
  job.expectCompacted(2);
  await expectRecall(job, { name: "mcp__foldgate__recall" }, (prompt) => hermes("--query", prompt, "--continue"));
  expect(new Set(job.upstream.requests.map((seen) => seen.dialect))).toEqual(new Set([dialect]));
});
