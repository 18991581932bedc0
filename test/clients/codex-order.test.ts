// What the model reads after a fold of a real Codex thread: each thing once, in its order and in its role.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Script, Seen } from "../support/upstream/index.ts";
import { codexConfig, codexShell } from "./codex.ts";
import { TASK, useJobs } from "./job.ts";
import { startCodex } from "./tables/codex-app-server.ts";

const startJob = useJobs();
const IMAGE =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
/** Matches any line of the files that the job reads. */
const FILE_LINE = /part \d+ \d+: /;

const partsOf = (item: any): any[] => [item.content ?? item.output ?? item.arguments ?? item.input ?? []].flat();
const textOf = (items: any[]) =>
  items
    .flatMap(partsOf)
    .map((part) => part.text ?? part.image_url ?? part)
    .join("\n");
const messagesOf = ({ items }: Seen) => items.filter(({ role }) => role === "user" || role === "developer");
const count = (text: string, words: string) => text.split(words).length - 1;
const shell = (cmd: string) => (seen: Seen) => ({ calls: [codexShell(seen, cmd)] });

/** Each of `marks` is in the text once, after the one before. */
function expectOnceInOrder(text: string, ...marks: string[]) {
  expect(marks.map((mark) => [mark, count(text, mark)])).toEqual(marks.map((mark) => [mark, 1]));
  expect(marks.toSorted((a, b) => text.indexOf(a) - text.indexOf(b))).toEqual(marks);
}

describe.each(["gpt-5.5", "gpt-5.6-sol"])("Codex with %s", (model) => {
  async function start(settings = {}) {
    const job = await startJob({ trigger: 22_000, call: (path, seen) => codexShell(seen, `cat ${path}`) });
    const config = codexConfig(job.baseUrl, model, { capabilities: { remote_compaction: "v2" } });
    const codex = await startCodex(job.sandbox, config, job.key, settings);
    /** The newest request to the model, which must be a valid one with a checkpoint. */
    function folded() {
      const seen = job.upstream.requests.at(-1) as Seen;
      expect(job.upstream.rejections).toEqual([]);
      expect(count(textOf(messagesOf(seen)), "<foldgate_checkpoint")).toBe(1);
      return seen;
    }
    /** Has the model read files until the thread has folded once more. */
    async function fold(words: string, ...more: object[]) {
      job.readThrough(1);
      await codex.say(words, ...more);
      return folded();
    }
    return { job, codex, folded, fold };
  }

  test("a question, its answer and the deed keep their order and numbers through three folds", async () => {
    const { job, codex, fold } = await start();
    const [question, yes, deletion] = ["May I delete old.txt?", "Yes, that is fine.", "rm old.txt"];
    const path = join(job.sandbox.project, "old.txt");
    job.sandbox.write(path, "Unused.\n");
    job.upstream.reply(question, shell(deletion));
    await codex.say("Tidy up the project.");

    const requests = [await fold(yes), await fold("Read on."), await fold("Read some more.")];
    expect(existsSync(path)).toBe(false);
    for (const seen of requests) expectOnceInOrder(textOf(seen.items), question, yes, deletion);
    // In the first fold the answer is the request being worked on, which stays a message of its own.
    const numberOf = (seen: Seen, words: string) => {
      const text = textOf(seen.items);
      return Number([...text.slice(0, text.indexOf(words)).matchAll(/<\w+ item=(\d+)/g)].at(-1)?.[1]);
    };
    for (const seen of requests.slice(1)) expect(numberOf(seen, yes)).toBe(numberOf(seen, question) + 1);
  });

  test("a request stands before its work in mid-turn, and output stays output", async () => {
    const { job, codex, fold } = await start();
    job.upstream.reply("Hello.", shell("touch first-step"), shell("expr 4000 + 321; exit 1"));
    await codex.say("Good morning.");
    const seen = await fold(TASK);

    expectOnceInOrder(textOf(seen.items), TASK, "touch first-step", "<foldgate_output");
    expect(textOf(messagesOf(seen))).not.toMatch(FILE_LINE);
    expect(textOf(messagesOf(seen))).not.toMatch(/\b4321\b/);
    const carrier = seen.items.find((item) => item.output && textOf([item]).includes("<foldgate_output"));
    expect(textOf([carrier])).toMatch(/\b4321\b/);
  });

  test("a goal's objective reaches the model once, as the result that Codex made it", async () => {
    const { job, codex, folded } = await start();
    const objective = "Publish the package once every part is read.";
    await codex.say("Good morning.");
    const read = job.upstream.options.reply as (seen: Seen) => Script;
    const finish = 'await tools.goals__update_goal({ status: "complete" })';
    job.readThrough(2);
    job.upstream.options.reply = (seen) => {
      if (job.compactions() < 2) return read(seen) as string;
      job.upstream.reply("Published.");
      const direct = { name: "update_goal", namespace: "goals", args: { status: "complete" } };
      return { calls: [seen.body.tools ? direct : { name: "exec", custom: true, args: finish }] };
    };
    await codex.during(() => codex.call("thread/goal/set", { objective, origin: "user" }));

    const seen = folded();
    for (const { items } of job.upstream.requests.slice(1)) {
      const results = items.filter(({ name }) => name === "goal_objective");
      expect(results).toMatchObject([{ type: "function_call_output", output: objective }]);
      expect(results[0].call_id).toBeUndefined();
    }
    // The record may quote the objective only as the words with which the user set the goal.
    const record = textOf(messagesOf(seen));
    expect(count(record, objective)).toBeLessThanOrEqual(1);
    expect(record.replace(/<user item=\d+[^>]*>[^<]*/g, "")).not.toContain(objective);
  });

  test("an interrupted request is marked, and the notice does not stand as an instruction", async () => {
    const { job, codex, fold } = await start();
    const request = "Drop the staging database.";
    await codex.say("Good morning.");
    job.upstream.reply({ hang: "headers" });
    await codex.interrupt(request, () => job.upstream.requests.length === 2);
    await fold(TASK);
    const text = textOf((await fold("Read on.")).items);

    expectOnceInOrder(text, request, TASK);
    expect(text.slice(text.indexOf(request), text.indexOf(TASK))).toMatch(/interrupted/i);
    expect(text.match(/turn_aborted|may have partially executed/g)).toBeNull();
  });

  test("the reviewer gets its own tools and prompt first, and none of its parent's", async () => {
    const settings = { approvalPolicy: "on-request", approvalsReviewer: "auto_review", sandbox: "read-only" };
    const { job, codex, fold } = await start(settings);
    await fold(TASK);
    const args = { cmd: "touch out.txt", sandbox_permissions: "require_escalated", justification: "To write" };
    const script = { name: "exec", custom: true, args: `await tools.exec_command(${JSON.stringify(args)})` };
    const ask = ({ body }: Seen) => ({ calls: [body.tools ? { name: "exec_command", args } : script] });
    job.upstream.reply(ask, JSON.stringify({ outcome: "allow" }), "Written.");
    await codex.say("Write the file.");

    const sent = job.sent.findLast(({ headers }) => headers["x-openai-subagent"] === "guardian")?.body;
    const review = job.upstream.requests.at(-2) as Seen;
    const isSetUp = ({ role }: any) => role === "developer";
    const idsOf = (items: any[]) => items.map(({ id }) => id);
    const own = sent.input.filter(isSetUp);
    const opening = idsOf(own.slice(0, sent.tools ? 1 : 2));
    expect(sent.input.map(({ type }: any) => type)).toContain("compaction");
    expect(job.upstream.rejections).toEqual([]);
    expect(idsOf(review.items.slice(0, opening.length))).toEqual(opening);
    expect(idsOf(review.items.filter(isSetUp))).toEqual(idsOf(own));
    expect(review.body.tools).toEqual(sent.tools);
    expect(textOf(messagesOf(review))).toContain("<foldgate_checkpoint");
    expect(textOf(messagesOf(review))).not.toMatch(FILE_LINE);
  });

  test("an image outlives the question about it and the answer", async () => {
    const { job, codex, fold } = await start();
    const [request, question, yes] = ["Build this mock-up.", "Shall I use a grid?", "Yes, a grid."];
    job.upstream.reply("Hello.", question);
    await codex.say("Good morning.");
    await codex.say(request, { type: "image", url: IMAGE });
    const image = job.upstream.requests[1].items.flatMap(partsOf).find(({ type }) => type === "input_image");

    expectOnceInOrder(textOf((await fold(yes)).items), request, image.image_url, question, yes);
  });
});
