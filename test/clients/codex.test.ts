import { describe, expect, test } from "vitest";
import { json } from "../support/harness.ts";
import { SUMMARY } from "../support/upstream/index.ts";
import { codexConfig, codexShell, launchCodex } from "./codex.ts";
import { FINISHED, type Job, TASK, useJobs } from "./job.ts";

const startJob = useJobs();
const start = () => startJob({ trigger: 22_000, call: (path, seen) => codexShell(seen, `cat ${path}`) });

const compactionsAsked = (job: Job) =>
  job.sent.flatMap(
    ({ headers }) => JSON.parse(headers["x-codex-turn-metadata"] ?? "{}").compaction?.implementation ?? [],
  );

describe.each(["a-model-unknown-to-codex", "gpt-5.6-sol"])("Codex with %s", (model) => {
  test.each([
    ["only a base URL and a key", {}, "responses"],
    ["remote compaction v2", { capabilities: { remote_compaction: "v2" } }, "responses_compaction_v2"],
  ])("given %s compacts three times, resumes and forks", async (_, provider, implementation) => {
    const job = await start();
    const codex = launchCodex(job.sandbox, codexConfig(job.baseUrl, model, provider), job.key);

    job.readThrough(3);
    const { thread, answer } = await codex(TASK);
    expect(answer).toBe(FINISHED);
    job.expectCompacted(3);
    expect(compactionsAsked(job)).toEqual([implementation, implementation, implementation]);
    expect(JSON.stringify(job.sent.at(-1)?.body)).toContain("fg1.");
    expect(JSON.stringify(job.sent.at(-1)?.body)).not.toContain("part 1 20:");

    job.read(1);
    expect(await codex("resume", thread, "Read one more.")).toMatchObject({ thread, answer: FINISHED });
    job.expectCompacted(3);

    await json(job.admin("POST", "/plaintext", { reason: "A look at the summary" }));
    job.readThrough(1);
    const fork = await codex("fork", thread, "Go on in a fork.");
    expect(fork.answer).toBe(FINISHED);
    expect(fork.thread).not.toBe(thread);
    job.expectCompacted(4);
    expect(JSON.stringify(job.sent.at(-1)?.body)).toContain(SUMMARY);
    for (const words of ["Read one more.", "Go on in a fork."])
      expect(job.upstream.requests.at(-1)?.raw).toContain(words);
  });
});
