// A fold of the real Claude Code's history keeps its order and its roles, and adds nothing that is out of date.
import { renameSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import type { Seen } from "../support/upstream/index.ts";
import { blocksOf } from "../support/upstream/prompt.ts";
import { launchClaudeCode } from "./claude-code.ts";
import { FINISHED, type Job, TASK, useJobs } from "./job.ts";
import { call } from "./tables/claude-support.ts";

const startJob = useJobs();

/** Each part is moved to `folder` to be read, since Claude Code reads nothing of the main tree from a worktree. */
async function start({ trigger = 40_000, folder = "" } = {}) {
  const read = (path: string) => {
    const file_path = join(dirname(path), folder, basename(path));
    renameSync(path, file_path);
    return { name: "Read", args: { file_path } };
  };
  const job = await startJob({ trigger, call: read });
  const setUp = `export ANTHROPIC_BASE_URL=${job.origin} ANTHROPIC_API_KEY=$FOLDGATE_API_KEY`;
  const launch = launchClaudeCode(job.sandbox, setUp, job.key);
  const claude = (prompt: string, ...args: string[]) =>
    launch(prompt, "--allowedTools", "Bash,Write,EnterWorktree", ...args);
  const path = (name: string) => join(job.sandbox.project, name);
  /** The model gives the queued replies, and then reads on through two folds. Resolves to the last upstream request. */
  async function work(prompt: string, ...args: string[]) {
    job.readThrough(2);
    expect((await claude(prompt, ...args)).answer).toBe(FINISHED);
    expect(job.upstream.rejections).toEqual([]);
    expect(job.compactions()).toBeGreaterThanOrEqual(2);
    return newest(job);
  }
  return { job, claude, path, work };
}

const newest = (job: Job) => job.upstream.requests.at(-1) as Seen;
const commit = (job: Job) =>
  job.sandbox.run("sh", [
    "-c",
    "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a",
  ]);

/** Each text of a request in order, with the role that it is sent in. */
const textsOf = ({ items }: Seen) =>
  items.flatMap(({ role, content }) =>
    blocksOf(content).map((block) =>
      block.type === "tool_result"
        ? {
            role: "tool",
            text: blocksOf(block.content)
              .map(({ text }) => text)
              .join("\n"),
          }
        : { role, text: block.text ?? JSON.stringify(block.input ?? "") },
    ),
  );
const allOf = (seen: Seen) =>
  textsOf(seen)
    .map(({ text }) => text)
    .join("\n");
const count = (seen: Seen, text: string) => allOf(seen).split(text).length - 1;

test("a fold in the middle of a turn leaves the request before the work that was done for it", async () => {
  const { job, claude, work } = await start();
  await claude("Say hello.");
  job.upstream.reply({ text: "The tag is made now.", ...call("Bash", { command: "echo tagged" }) });
  const seen = await work(TASK, "--continue");
  const all = allOf(seen);
  expect(count(seen, TASK)).toBe(1);
  expect(all.indexOf("The tag is made now.")).toBeGreaterThan(all.indexOf(TASK));
  expect(all.indexOf(`{"file_path"`)).toBeGreaterThan(all.indexOf(TASK));
});

test("a fold sends file text and command output only as a tool's result", async () => {
  const { job, path, work } = await start();
  job.sandbox.write(path("notes.txt"), "Words of a file.\nAnd more of them.\n");
  job.sandbox.write(path("fail.sh"), "echo 'error: words of a program'; exit 1\n");
  job.upstream.reply(call("Read", { file_path: path("notes.txt") }), call("Bash", { command: "sh fail.sh" }));
  await work(TASK);
  const folded = job.upstream.requests.filter(({ raw }) => raw.includes("<foldgate_checkpoint"));
  const rolesWith = (pattern: RegExp) => [
    ...new Set(folded.flatMap(textsOf).flatMap(({ role, text }) => (pattern.test(text) ? role : []))),
  ];
  expect(rolesWith(/Words of a file|words of a program|part \d+ \d+: /)).toEqual(["tool"]);
  expect(rolesWith(/<foldgate_output[\s\S]*words of a program/)).toEqual(["tool"]);
});

test("after EnterWorktree and a fold, the last working directory that is named is the worktree", async () => {
  const { job, path, work } = await start({ folder: ".claude/worktrees/side" });
  job.sandbox.write(path("a.txt"), "a\n");
  await commit(job);
  job.upstream.reply(call("EnterWorktree", { name: "side" }));
  const seen = await work(TASK);
  const named = [...allOf(seen).matchAll(/working directory[^/\n]{0,80}(\/[\w./-]*\w)/gi)].map(
    ([, directory]) => directory,
  );
  expect(named.at(-1)).toBe(path(".claude/worktrees/side"));
});

test("/compact leaves the rules, the environment and git's status there once, and the context no larger", async () => {
  const { job, claude, path } = await start({ trigger: 200_000 });
  const rules = Array.from(
    { length: 340 },
    (_, i) => `Rule ${i}: keep module ${i} small, and name each of its exports with care.`,
  );
  job.sandbox.write(path("CLAUDE.md"), rules.join("\n"));
  await commit(job);
  const turn = async (prompt: string, parts: number, ...args: string[]) => {
    job.read(parts);
    await claude(prompt, ...args);
    return newest(job);
  };
  await turn(TASK, 2);
  const before = await turn("Read on.", 2, "--continue");
  for (const prompt of ["Say how far you are.", "Say it again."]) {
    await claude("/compact", "--continue");
    const after = await turn(prompt, 0, "--continue");
    const marks = [rules[200], "Primary working directory:", "Platform:", "# gitStatus"];
    expect(marks.map((mark) => count(after, mark))).toEqual([1, 1, 1, 1]);
    expect(after.tokens).toBeLessThanOrEqual(before.tokens);
  }
  expect(job.upstream.rejections).toEqual([]);
});

test("a file that has changed on disk leaves neither its old lines nor the notice in a checkpoint", async () => {
  const { job, path, work } = await start();
  const changeTo = (text: string) => () => {
    job.sandbox.write(path("limits.txt"), text);
    return call("Bash", { command: "true" });
  };
  job.upstream.reply(
    call("Write", { file_path: path("limits.txt"), content: "The limit is one.\nIt holds.\n" }),
    changeTo("The limit is two.\nIt holds.\n"),
    changeTo("The limit is three.\nIt holds.\n"),
  );
  await work(TASK);
  expect(JSON.stringify(job.sent.at(-1)?.body)).toMatch(/changed on disk.*The limit is two/);
  const folded = job.upstream.requests.filter(({ raw }) => raw.includes("<foldgate_checkpoint"));
  // The step that carries the quoted output is an old one, and its call stays as it was made.
  const texts = folded.flatMap(textsOf).filter(({ role }) => role !== "assistant");
  expect([
    ...new Set(texts.flatMap(({ text }) => text.match(/The limit is (?:one|two)|changed on disk since/g) ?? [])),
  ]).toEqual([]);
});
