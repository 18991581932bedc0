import { join } from "node:path";
import { expect, test } from "vitest";
import { isInstalled, pythonProgram } from "./install.ts";
import { FINISHED, TASK, TOOL, useJobs } from "./job.ts";
import { CLIENTS } from "./sandbox.ts";

const startJob = useJobs();

test.skipIf(!isInstalled("openai")).each([
  ["chat", 12_000],
  ["context_management", 1_000_000],
  ["previous_response_id", 12_000],
])("openai for Python: %s", async (style, trigger) => {
  const job = await startJob({ trigger, threshold: 12_000 });
  job.readThrough(2);
  const args = [join(CLIENTS, "python/openai_agent.py"), style, TASK, JSON.stringify({ ...TOOL, strict: true })];
  const printed = await job.sandbox.run(pythonProgram("openai"), args, {
    OPENAI_BASE_URL: job.baseUrl,
    OPENAI_API_KEY: job.key,
  });
  expect(printed.trim()).toBe(FINISHED);
  job.expectCompacted(2);
});
