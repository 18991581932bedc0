import { describe, expect, it, vi } from "vitest";
import { filler, reply, replyItems, toolStep, user } from "../../support/threads.ts";
import { extendsRequest, SUMMARY, SUMMARY_FAULTS } from "../../support/upstream/index.ts";
import { events, json, setUp } from "../../support/worker.ts";
import { agent, CHECKPOINT, count, last, refusal, TRIGGER } from "./helpers.ts";

const CODEX = { "thread-id": "codex-1", originator: "codex_exec" };
const CLAUDE_CODE = { "x-claude-code-session-id": "claude-1" };
const said = (text: string) => ({ role: "user", content: text });
const doneItems = (seen: any[]) =>
  seen.filter((event) => event.type === "response.output_item.done").map((event) => event.item);

describe("Codex", () => {
  async function prompted(policy = {}) {
    const t = await setUp({ ...TRIGGER, ...policy });
    const a = await agent(t, "responses", {}, CODEX).start();
    await a.grow(10).send();
    await a.prepared();
    return { t, a, ...(await a.grow(1).send()) };
  }

  it("is prompted once, with true counts, and swapped anyway if it does not ask", async () => {
    const { t, a, reply, checkpoint } = await prompted();
    expect([checkpoint, reply.usage.total_tokens, reply.usage.input_tokens]).toEqual([
      null,
      10_000_000,
      last(t).tokens,
    ]);
    const after = await a.grow(1).send();
    expect(after.checkpoint).toMatch(/^cmp_/);
    expect([after.reply.usage.total_tokens < 4_000, after.reply.output[0].type]).toEqual([true, "message"]);
  });

  it("is not prompted with notify_codex off", async () => {
    const { reply, checkpoint } = await prompted({ notify_codex: false });
    expect([checkpoint !== null, reply.usage.total_tokens < 4_000]).toEqual([true, true]);
  });

  it("gets exactly one item for compaction_trigger, from the ready checkpoint", async () => {
    const { t, a } = await prompted();
    const trigger = { type: "compaction_trigger" };
    const seen = await events(a.post({ stream: true, input: [...a.body.input, trigger] }));
    expect([doneItems(seen).map((item) => item.type), seen.at(-1).type]).toEqual([
      ["compaction"],
      "response.completed",
    ]);
    expect([t.upstream.summaryRequests.length, t.upstream.requests.length]).toEqual([1, 3]);
    expect((await refusal(a.post({ input: [trigger, ...a.body.input] }))).message).toMatch(/must be the last/);
  });

  it.each(["sealed", "plaintext"])(
    "gets its own summary request answered, and hands the %s item back",
    async (mode) => {
      const { t, a } = await prompted();
      if (mode === "plaintext") await json(t.admin("POST", "/plaintext", { reason: "test" }));
      const input = [...a.body.input, said("You are performing a CONTEXT CHECKPOINT COMPACTION. Summarize.")];
      const [message] = doneItems(await events(a.post({ stream: true, input })));
      const handed = said(
        `Another language model started to solve this problem. Its summary:\n${message.content[0].text}`,
      );
      await a.send({ input: [...a.body.input.slice(0, 2), handed] });
      expect(
        ["Fix the build.", SUMMARY, "step 11 0:", "Another language"].map((part) => count(last(t).raw, part)),
      ).toEqual([1, 1, 1, 0]);
      expect(t.upstream.requests.filter((seen) => seen.raw.includes("CONTEXT CHECKPOINT"))).toEqual([]);
    },
  );

  it("is kept alive with data events while the summarizer works", async () => {
    const every = setInterval;
    using _ = vi.spyOn(globalThis, "setInterval").mockImplementation((tick, ms = 0) => every(tick, ms / 100));
    const t = await setUp({}, { summary: SUMMARY_FAULTS.hang });
    const a = agent(t, "responses", {}, CODEX).grow(4);
    const response = await a.post({ stream: true, input: [...a.body.input, { type: "compaction_trigger" }] });
    let text = "";
    for await (const piece of (response.body as ReadableStream).pipeThrough(new TextDecoderStream())) {
      text += piece;
      if (text.includes('data: {"type":"response.in_progress"')) t.upstream.release();
    }
    expect(text).toMatch(/response\.in_progress.*response\.completed/s);
  });

  it("gives a sub-agent its task whole, and starts it from its parent's checkpoint", async () => {
    const t = await setUp({ ...TRIGGER, notify_codex: false });
    const parent = agent(t, "responses", {}, CODEX).grow(12);
    const { checkpoint } = await parent.send();
    const child = agent(
      t,
      "responses",
      {},
      { ...CODEX, "thread-id": "codex-2", "x-codex-parent-thread-id": "codex-1" },
    );
    const task = {
      type: "agent_message",
      author: "a",
      recipient: "b",
      content: [{ type: "encrypted_content", encrypted_content: "Count the files" }],
    };
    child.body.input = [...parent.body.input, task];
    expect((await child.send()).checkpoint).toBe(checkpoint);
    for (let step = 0; step < 22; step++) child.add(...toolStep(`child${step}`, [filler(400)]));
    expect((await child.send()).checkpoint).not.toBe(checkpoint);
    expect(last(t).items).toContainEqual(task);
  });
});

describe("Anthropic Messages", () => {
  const edit = (fields = {}) => ({
    type: "compact_20260112",
    trigger: { type: "input_tokens", value: 4_000 },
    ...fields,
  });

  it("takes out thinking from before a swap, the same way on every later request", async () => {
    const t = await setUp(TRIGGER, { reply: { text: "Ok", reasoning: "Hmm" } });
    const a = agent(t, "messages", { model: "claude-opus-5-5", thinking: { type: "adaptive" } });
    for (let step = 0; step < 12; step++) a.add(...toolStep(step, [filler(400)], "Before the swap"));
    a.body.messages.push(...replyItems("messages", (await a.send()).reply), said("More"));
    const swap = last(t);
    await a.send();
    expect([count(last(t).raw, "Before the swap"), count(last(t).raw, "Hmm")]).toEqual([0, 1]);
    expect([extendsRequest(swap, last(t)), t.upstream.rejections]).toEqual([true, []]);
  });

  it("recovers, once and for good, when thinking made after a swap is refused", async () => {
    const t = await setUp(TRIGGER);
    const a = agent(t, "messages").grow(12);
    await a.send();
    const response = await a.add(reply("Ok", "Signed over the unfolded history"), user("More")).post();
    expect([response.status, response.headers.get("x-foldgate-retry")]).toEqual([200, "binding"]);
    await a.grow(1).send();
    expect(t.upstream.rejections).toHaveLength(1);
  });

  it("recovers when the checkpoint that thinking was signed over is no longer in use", async () => {
    const t = await setUp(TRIGGER, { reply: { text: "Ok", reasoning: "Hmm" } });
    const a = agent(t, "messages").grow(12);
    a.body.messages.push(...replyItems("messages", (await a.send()).reply), said("More"));
    await json(t.admin("PATCH", "/policy", { mode: "off" }));
    const response = await a.post();
    expect([response.status, response.headers.get("x-foldgate-retry")]).toEqual([200, "binding"]);
  });

  it("moves a folded cache marker to the checkpoint", async () => {
    const t = await setUp(TRIGGER);
    const a = agent(t, "messages").grow(12);
    for (const index of [2, 4, 24]) a.body.messages[index].content[0].cache_control = { type: "ephemeral" };
    await a.send();
    expect(last(t).items[0].content[1]).toMatchObject({
      text: expect.stringContaining(CHECKPOINT),
      cache_control: { type: "ephemeral" },
    });
    expect(count(last(t).raw, "cache_control")).toBe(2);
  });

  it("compacts by threshold, with instructions and iterations, and passes other edits on", async () => {
    const t = await setUp();
    const clear = { type: "clear_thinking_20251015", keep: "all" };
    const context_management = { edits: [clear, edit({ instructions: "Keep numbers." })] };
    const seen = await events(agent(t, "messages").grow(12).post({ stream: true, context_management }));
    const starts = seen.filter((event) => event.type === "content_block_start");
    expect(starts.map((event) => [event.index, event.content_block.type])).toEqual([
      [0, "compaction"],
      [1, "text"],
    ]);
    expect(seen.filter((event) => event.delta?.type === "compaction_delta")).toHaveLength(1);
    const { iterations } = seen.find((event) => event.type === "message_delta").usage;
    expect(iterations.map((each: any) => [each.type, each.input_tokens > 0])).toEqual([
      ["compaction", true],
      ["message", true],
    ]);
    expect(last(t).body.context_management).toEqual({ edits: [clear] });
    expect(t.upstream.summaryRequests[0].body.messages[0].content).toMatch(/^Keep numbers\./);
  });

  it.each([
    ["pauses after compaction", { context_management: { edits: [edit({ pause_after_compaction: true })] } }],
    ["compacts on demand", { compaction: { type: "summarize" } }],
  ])("%s, without calling the main model", async (_, asked) => {
    const t = await setUp();
    const a = agent(t, "messages").grow(12);
    const { reply } = await a.send(asked);
    expect(reply).toMatchObject({
      stop_reason: "compaction",
      content: [{ type: "compaction" }],
      usage: { input_tokens: 0 },
    });
    expect([t.upstream.requests, JSON.stringify(reply).includes(SUMMARY)]).toEqual([[], false]);
    await a.send({ messages: [{ role: "assistant", content: reply.content }] });
    expect([count(last(t).raw, SUMMARY), last(t).items.at(-1)]).toEqual([1, a.body.messages.at(-1)]);
  });

  it("counts tokens as they would go upstream, and never compacts for that", async () => {
    const t = await setUp(TRIGGER);
    const a = agent(t, "messages").grow(12);
    const counted = async () =>
      (await json(t.post("/v1/messages/count_tokens", a.body, { "x-foldgate-thread": "work" }))).input_tokens;
    expect([(await counted()) > 4_000, t.upstream.summaryRequests]).toEqual([true, []]);
    await a.send();
    expect(await counted()).toBe(last(t).tokens);
  });
});

describe("Claude Code", () => {
  it("has /compact answered with its focus, and goes on with the turn that it held back", async () => {
    const t = await setUp();
    const a = agent(t, "messages", { model: "claude-opus-5-5" }, CLAUDE_CODE).grow(6);
    const ask =
      "CRITICAL: Respond with TEXT ONLY. Write a <summary>.\n\nAdditional Instructions:\nthe parser\n\nREMINDER: no tools";
    const newest = a.body.messages.at(-1);
    const messages = a.body.messages.with(-1, { ...newest, content: [...newest.content, { type: "text", text: ask }] });
    const summary = /<summary>(.*)<\/summary>/s.exec((await a.send({ messages })).reply.content[0].text)?.[1].trim();
    expect(t.upstream.summaryRequests[0].body.messages[0].content).toContain("Give most room to this: the parser\n");
    const held = a.add(reply("Done.", "Stale thought"), user("Go on")).body.messages.slice(-2);
    const handed = said(
      `This session is being continued from a previous conversation.\n\nSummary:\n${summary}\n\nSee the transcript.`,
    );
    await a.send({ messages: [handed, ...held] });
    const parts = ["Fix the build.", SUMMARY, "step 5 0:", "See the transcript.", "Go on", "Stale thought"];
    expect(parts.map((part) => count(last(t).raw, part))).toEqual([1, 1, 1, 1, 1, 0]);
    expect([t.upstream.requests.length, t.upstream.rejections]).toEqual([1, []]);
  });

  it.each([
    { steps: 0, summaries: 1, answer: "that fold's checkpoint" },
    { steps: 6, summaries: 2, answer: "a new checkpoint" },
  ])("has /compact, $steps steps after a fold, answered with $answer", async ({ steps, summaries }) => {
    const t = await setUp(TRIGGER);
    const a = agent(t, "messages", {}, CLAUDE_CODE).grow(12);
    const { checkpoint } = await a.send();
    expect(checkpoint).toMatch(/^cmp_/);
    a.grow(steps).add(reply("Done."), user("CRITICAL: Respond with TEXT ONLY. Write a <summary>."));
    const answered = await a.send();
    expect([answered.checkpoint === checkpoint, t.upstream.summaryRequests.length]).toEqual([steps === 0, summaries]);
    const summary = /<summary>(.*)<\/summary>/s.exec(answered.reply.content[0].text)?.[1].trim();
    const handed = said(`This session is being continued from a previous conversation.\n\nSummary:\n${summary}`);
    await a.send({ messages: [handed] });
    const parts = ["Fix the build.", SUMMARY, `"id":"call_${11 + steps}_0"`];
    expect(parts.map((part) => count(last(t).raw, part))).toEqual([1, 1, 1]);
    expect([t.upstream.requests.length, t.upstream.rejections]).toEqual([2, []]);
  });

  it("is made to shed its history near the body limit", async () => {
    const t = await setUp({ summarizers: [] });
    const a = agent(t, "messages", {}, CLAUDE_CODE);
    const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "QUJD".repeat(500_000) } };
    for (let i = 0; i < 11; i++) a.add(reply(`Seen ${i}`)).body.messages.push({ role: "user", content: [image] });
    expect((await a.send()).reply.usage.input_tokens).toBe(990_000);
    expect((await a.grow(1).send()).reply.usage.input_tokens).toBeLessThan(100_000);
  });
});
