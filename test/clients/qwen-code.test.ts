import { expect, test } from "vitest";
import { FINISHED, TASK, useJobs } from "./job.ts";
import { setUpQwen } from "./qwen-code.ts";
import { expectRecall } from "./recall.ts";

const startJob = useJobs();

test("Qwen Code is folded without compacting, continues later and calls recall", async () => {
  const job = await startJob({ trigger: 25_000, call: (file_path) => ({ name: "read_file", args: { file_path } }) });
  const { command, env } = setUpQwen(job.sandbox, job.origin, job.key);
  const qwen = (prompt: string, ...args: string[]) => job.sandbox.run(command, ["--yolo", ...args, "-p", prompt], env);

  job.readThrough(3);
  expect(await qwen(TASK)).toContain(FINISHED);
  job.expectCompacted(3);
  // On resuming, Qwen Code lists the project's files anew in its first message.
  job.expectRewrite();
  await expectRecall(job, { name: "mcp__foldgate__recall" }, (prompt) => qwen(prompt, "--continue"));
  job.expectWholeHistory("x-session-id");
});
