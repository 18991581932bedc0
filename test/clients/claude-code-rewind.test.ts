import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../support/harness.ts";
import { extendsRequest, SUMMARY } from "../support/upstream/index.ts";
import { FINISHED, TASK, useJobs } from "./job.ts";
import { CLIENTS } from "./sandbox.ts";

const startJob = useJobs();
const read = (file_path: string) => ({ name: "Read", args: { file_path } });
const hasTmux = spawnSync("tmux", ["-V"]).status === 0;
const LONG = `Take the "third" step,  in C:\\work. ${"It has a long description. ".repeat(20)}`.trim();

/** Claude Code in a terminal, after four requests that have each had one part read. */
async function interactive() {
  const job = await startJob({ trigger: 40_000, call: read });
  const { sandbox, upstream } = job;
  const readOn = upstream.options.reply as (seen: unknown) => any;
  upstream.options.reply = (seen) => (seen.body.tools?.length ? readOn(seen) : "A title");
  const projects = { [sandbox.project]: { hasTrustDialogAccepted: true } };
  sandbox.write(join(sandbox.home, ".claude.json"), JSON.stringify({ hasCompletedOnboarding: true, projects }));
  const env = {
    ANTHROPIC_BASE_URL: job.origin,
    ANTHROPIC_AUTH_TOKEN: job.key,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  const tmux = (...args: string[]) => sandbox.run("tmux", ["-S", join(sandbox.home, "tmux"), ...args], env);
  await tmux("new", "-d", "-x", "160", "-y", "400", join(CLIENTS, "node_modules/.bin/claude"));
  onTestFinished(async () => void (await tmux("kill-server")));

  const screen = () => tmux("capture-pane", "-p");
  const shows = (pattern: RegExp) => until(async () => pattern.test(await screen()), 60_000);
  /** Waits until the screen has answered the key, since keys that come together are taken for pasted text. */
  async function press(...keys: string[]) {
    const before = await screen();
    await tmux("send-keys", ...keys);
    await until(async () => (await screen()) !== before, 60_000);
  }
  async function type(text: string) {
    await tmux("send-keys", "C-u");
    await press("-l", text);
    await press("Enter");
  }
  const turns = () => upstream.requests.filter(({ body }) => body.tools?.length);
  async function ask(text: string) {
    const before = turns().length;
    await type(text);
    await until(() => turns().length > before, 60_000);
    await until(async () => {
      const shown = await screen();
      return !shown.includes("esc to interrupt") && shown.lastIndexOf(FINISHED) > shown.lastIndexOf(text.slice(0, 12));
    }, 60_000);
  }
  /** Picks the request before the last, and an entry of its menu. */
  async function rewind(entry: number) {
    await type("/rewind");
    await shows(/Rewind/);
    for (const key of ["Up", "Up", "Enter", ...Array(entry).fill("Down"), "Enter"]) await press(key);
    await shows(/Conversation summarized/);
    await tmux("send-keys", ...Array(8).fill("C-u"));
  }
  await shows(/❯/);
  for (const request of [TASK, "Take the second step.", LONG, "Take the fourth step."]) {
    job.read(1);
    await ask(request);
  }
  const newest = () => turns().at(-1) as (typeof upstream.requests)[number];
  // A checkpoint may quote lines of a file whose result was folded.
  const unfolded = () => newest().raw.replace(/<foldgate_output .*?<\/foldgate_output>/g, "");
  const holds = () => [1, 2, 3, 4].map((part) => unfolded().includes(`part ${part} 20:`));
  return { job, ask, type, press, shows, rewind, turns, newest, holds };
}

test.skipIf(!hasTmux)("Claude Code's Summarize from here keeps what came before, and is folded again", async () => {
  const { job, ask, rewind, turns, newest, holds } = await interactive();
  const second = turns()[3];
  await rewind(1);
  expect([2, 3].map((part) => job.upstream.summaryRequests[0].raw.includes(`part ${part} 20:`))).toEqual([false, true]);
  await ask("What is left?");
  expect([holds(), newest().raw.includes(SUMMARY)]).toEqual([[true, true, false, false], true]);
  expect(extendsRequest(second, newest())).toBe(true);
  job.readThrough(1);
  await ask("Read on to the end.");
  expect([holds(), newest().raw.split("<foldgate_checkpoint").length]).toEqual([[false, false, false, false], 2]);
  expect([newest().raw.includes("Take the fourth step."), job.upstream.rejections]).toEqual([true, []]);
});

test.skipIf(!hasTmux)(
  "Claude Code's Summarize up to here keeps what came after, and /compact shows a notice",
  async () => {
    const { job, ask, type, press, shows, rewind, newest, holds } = await interactive();
    await rewind(2);
    await ask("What is left?");
    expect([holds(), newest().raw.includes(SUMMARY)]).toEqual([[false, false, true, true], true]);
    job.readThrough(1);
    await ask("Read on to the end.");
    expect([holds(), job.upstream.rejections]).toEqual([[false, false, false, false], []]);
    await type("/compact");
    await shows(/see full summary/);
    await press("C-o");
    await shows(/The summary is sealed\..*audited view.*fg1\./s);
  },
);
