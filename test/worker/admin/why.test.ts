// A trace's verdict is about what last went upstream. Each case checks it against what the mock was sent.

import { describe, expect, test } from "vitest";
import { operations } from "../../../src/routes/admin/schemas/index.ts";
import { DIALECTS, type Entry, filler, longThread, reply, requestBody, system, user } from "../../support/threads.ts";
import { json, setUp, until } from "../../support/worker.ts";
import { agent, last } from "../gateway/helpers.ts";
import { step } from "../ledger/steps.ts";
import { RULE, reason, startThread } from "./story.ts";

const WORK = { "x-foldgate-thread": "work" };

type Story = Awaited<ReturnType<typeof startThread>>;

async function verdict({ post }: Pick<Story, "post">, phrase: string) {
  return operations.why.reply.parse(await json(post("/why", { reason, phrase }))).verdict;
}

/** The rule has been folded away, and the swap has gone upstream. */
async function folded(...given: Parameters<typeof startThread>) {
  const story = await startThread(...given);
  await story.work(6);
  const { checkpoint } = await json(story.post("/compact"));
  expect((await story.work(1)).sent).not.toContain("never push");
  return { ...story, checkpoint: checkpoint.id as string };
}

describe.each(DIALECTS)("%s", (dialect) => {
  test("the system prompt and the tools are seen, as the last request had them", async () => {
    const story = await folded(dialect);
    expect(await verdict(story, "a CODING  agent")).toMatchObject({ status: "seen", parts: ["system"] });
    expect(await verdict(story, "Runs a command")).toMatchObject({ status: "seen", parts: ["tools"] });
    Object.assign(story.body, JSON.parse(JSON.stringify(story.body).replace("a coding agent", `bound by ${RULE}`)));
    await story.work(1);
    expect(await verdict(story, RULE)).toMatchObject({ status: "seen", parts: ["system"], prompt_searched: true });
    expect(await verdict(story, "a coding agent")).toMatchObject({ status: "absent", parts: [] });
  });

  test("a phrase is lost at its fold, and seen once it is said again", async () => {
    const story = await folded(dialect);
    await story.work(3);
    await json(story.post("/compact"));
    const { checkpoint } = await story.work(1);
    expect(await verdict(story, RULE)).toMatchObject({ status: "lost", lost_at: story.checkpoint, checkpoint });
    expect((await story.work(1, RULE)).sent).toContain("never push");
    expect(await verdict(story, RULE)).toMatchObject({ status: "seen", parts: ["tail"], lost_at: null });
  });
});

test("a checkpoint that is only prepared changes nothing but what is said of the next swap", async () => {
  const story = await startThread();
  await story.work(6);
  const { checkpoint } = await json(story.post("/compact"));
  const next = { checkpoint: checkpoint.id, seen: false };
  expect(await verdict(story, RULE)).toMatchObject({ status: "seen", parts: ["history"], checkpoint: null, next });
  await story.work(1);
  await json(story.post("/pins", { text: RULE }));
  expect(await verdict(story, RULE)).toMatchObject({ status: "lost", pinned: true, next: null });
  await json(story.post("/rebuild"));
  expect(await verdict(story, RULE)).toMatchObject({ status: "lost", next: { seen: true } });
  await story.work(1);
  expect(await verdict(story, RULE)).toMatchObject({ status: "seen", parts: ["pin"], next: null });
});

test("a summary item counts once the client has sent it upstream", async () => {
  const story = await startThread("responses");
  await story.work(6);
  story.say("Mind the kettle.");
  const { id } = await story.shed();
  await until(async () => (await verdict(story, "the kettle")).status === "unsent");
  expect(await verdict(story, RULE)).toMatchObject({ status: "seen", next: { seen: false } });
  await story.work(1);
  expect(await verdict(story, RULE)).toMatchObject({ status: "lost", lost_at: id.slice(0, 36) });
  expect(await verdict(story, "a coding agent")).toMatchObject({ status: "seen", parts: ["system"] });
});

test.each(["type", "role", "id"])("a rule in a tool's parameter that is called %s is seen", async (name) => {
  const story = await startThread();
  story.body.tools = structuredClone(story.body.tools);
  story.body.tools[0].function.parameters.properties[name] = { type: "string", description: "Never pass root." };
  await story.work(1);
  expect(await verdict(story, "never pass root")).toMatchObject({ status: "seen", parts: ["tools"] });
});

test("a result that the client has cleared is not seen, and no fold is blamed", async () => {
  const story = await startThread();
  await story.work(2);
  story.body.messages.find(({ content }: any) => content?.includes(RULE)).content = "[Old tool result content cleared]";
  await story.work(1);
  expect(await verdict(story, RULE)).toMatchObject({ status: "removed", lost_at: null });
});

test("a folded result that a pointer has brought back is seen", async () => {
  const t = await setUp({ trigger_tokens: 4_000 });
  const read = (id: string, text: string): Entry[] => [
    { role: "assistant", calls: [{ id, name: "Read", args: { file_path: "/repo/notes.txt" } }] },
    { role: "tool", results: [{ id, text }] },
  ];
  const lines = `${filler(600)}\n${RULE}\n${filler(600)}`.split("\n").map((line, at) => `${at + 1}\t${line}`);
  const a = agent(t, "messages", {}, { "x-claude-code-session-id": "work" }).add(...read("first", lines.join("\n")));
  await a.grow(12).send();
  expect(last(t).raw).not.toContain("never push");
  await a.add(...read("again", "Wasted call — file unchanged since your last Read.")).send();
  expect(last(t).raw).toContain("never push");
  await until(async () => (await a.facts())?.requests === 2);
  const post = (path: string, fields: object = {}) => t.admin("POST", `/threads/work${path}`, fields);
  expect(await verdict({ post }, RULE)).toMatchObject({ status: "seen", parts: ["restored"] });
});

test.each(DIALECTS)(
  "%s: the carrier's call and the ends of its result are seen, and its middle is lost",
  async (dialect) => {
    const t = await setUp({ trigger_tokens: 4_000 });
    const a = agent(t, dialect).grow(10);
    const result = `Opening words.\n${filler(600)}\nMiddle words.\n${filler(600)}`;
    await a
      .add(...step("shell", { cmd: "make carrying" }, result))
      .grow(1)
      .send();
    const phrases = ["make carrying", "Opening words.", "Middle words."];
    expect(phrases.map((phrase) => last(t).raw.includes(phrase))).toEqual([true, true, false]);
    await until(async () => (await a.facts())?.requests === 1);
    const why = async (phrase: string) => {
      const { verdict, checkpoints } = await json(t.admin("POST", "/threads/work/why", { reason, phrase }));
      return [verdict.status, verdict.parts, checkpoints[0].parts];
    };
    expect(await Promise.all(phrases.map(why))).toEqual([
      ["seen", ["carrier"], ["carrier"]],
      ["seen", ["carrier"], ["carrier"]],
      ["lost", [], []],
    ]);
  },
);

test.each([
  ["a small question", [system("You name things."), user("Name this.")], {}],
  ["a question that is larger than the thread", [system("You name things."), user(filler(9_000))], {}],
  [
    "a sub-agent that outgrows the thread",
    [system("You name things."), user("Look around."), reply(filler(9_000)), user("Go on.")],
    { "x-claude-code-request-class": "subagent" },
  ],
])("%s under the thread's id is not its last request", async (_, entries, headers) => {
  const story = await folded();
  await json(story.t.post("chat", requestBody("chat", entries), { ...WORK, ...headers }));
  await until(async () => (await json(story.t.admin("GET", "/threads"))).data[0].requests === 4);
  expect(await verdict(story, "You name things")).toMatchObject({ status: "absent", request: 3 });
  expect(await verdict(story, "a coding agent")).toMatchObject({ status: "seen" });
  expect(await verdict(story, RULE)).toMatchObject({ status: "lost" });
});

test("a system prompt that is too large to keep is said not to have been searched", async () => {
  const t = await setUp({ trigger_tokens: 900_000 });
  const a = agent(t, "chat");
  a.body = requestBody("chat", [system(`${RULE}\n${filler(270_000)}`), ...longThread(1).slice(1)]);
  await a.send();
  await until(async () => (await a.facts())?.requests);
  const post = (path: string, fields?: object) => t.admin("POST", `/threads/work${path}`, fields);
  expect(await verdict({ post }, RULE)).toMatchObject({ status: "absent", prompt_searched: false });
});

describe("a request for another model", () => {
  const first = [user("Fix the build."), reply("Done."), user("Go on.")];
  const asking = (text: string) => [...first, reply("Done."), user(text)];
  const bare = { tools: undefined };

  async function after(...requests: [prompt: string, thread: typeof first, fields: object][]) {
    const t = await setUp();
    for (const [index, [prompt, thread, fields]] of requests.entries()) {
      await json(t.post("chat", requestBody("chat", [system(prompt), ...thread], fields), WORK));
      await until(async () => ((await (await t.admin("GET", "/threads/work")).json()) as any).requests > index);
    }
    return { post: (path: string, body?: object) => t.admin("POST", `/threads/work${path}`, body) } as Story;
  }

  test.each([
    ["an agent, whose prompt changes with it", "You are Big.", {}],
    ["a chat with no tools", "You are Main.", bare],
  ])("is traced at once in %s", { timeout: 40_000 }, async (_, prompt, fields) => {
    const story = await after(["You are Main.", first, fields], [prompt, asking(RULE), { ...fields, model: "big" }]);
    expect(await verdict(story, RULE)).toMatchObject({ status: "seen", request: 2 });
    expect(await verdict(story, prompt)).toMatchObject({ status: "seen", parts: ["system"] });
  });

  test("is not, where it has a prompt of its own and no tools", { timeout: 40_000 }, async () => {
    const story = await after(
      [RULE, first, {}],
      ["You write titles.", asking("A title?"), { ...bare, model: "cheap" }],
    );
    expect(await verdict(story, RULE)).toMatchObject({ status: "seen", parts: ["system"], request: 1 });
  });

  test("is not, where the thread has already gone another way", { timeout: 40_000 }, async () => {
    const story = await after(
      ["You are Main.", first, {}],
      ["You are Main.", asking(RULE), {}],
      ["You are Main.", asking("A title?"), { model: "cheap" }],
    );
    expect(await verdict(story, RULE)).toMatchObject({ status: "seen", request: 2 });
  });
});

test("a swap on the first request for another model shows in the thread's sizes", async () => {
  const story = await startThread();
  await story.work(6);
  const { checkpoint } = await json(story.post("/compact"));
  story.body.model = "big";
  await story.work(1);
  expect((await story.show()).series.at(-1)).toMatchObject({ swap: true, checkpoint: checkpoint.id });
});

test("an accent is found whether it is one character or two", async () => {
  const story = await startThread();
  await story.work(1, "Ask Zo\u00eb about the cafe\u0301.");
  for (const phrase of ["ask Zoe\u0308", "the caf\u00e9"]) expect((await verdict(story, phrase)).status).toBe("seen");
});
