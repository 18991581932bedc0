import { runDurableObjectAlarm } from "cloudflare:test";
import { afterEach, describe, expect, it, vi } from "vitest";
import { isBinary } from "../../support/objects.ts";
import { DIALECTS, replyItems } from "../../support/threads.ts";
import { SUMMARY } from "../../support/upstream/index.ts";
import { json, setUp, type TestTenant, until } from "../../support/worker.ts";
import { agent, CHECKPOINT, last, storedRows, TRIGGER, threadObject } from "./helpers.ts";

const threshold = (compact_threshold: number) => ({ context_management: [{ type: "compaction", compact_threshold }] });

/** The text that a tenant's threads hold: what is sealed, which is all that they store as bytes, and what is in the clear. */
async function storedText(t: TestTenant) {
  const found: string[] = [];
  const clear = JSON.stringify(await storedRows(t), (_, value) => (isBinary(value) ? found.push("sealed") : value));
  const parts = ["coding agent", "Fix the build", "step 0 0:", "Done.", SUMMARY.slice(0, 20), "fg1."];
  return [...new Set(found), ...parts.filter((part) => clear.includes(part))];
}

/** Waits until so many requests are counted, and so until all that they leave behind is stored. */
const counted = (t: TestTenant, requests: number) =>
  until(async () => (await json(t.admin("GET", "/usage"))).totals.requests >= requests);

const now = Date.now.bind(Date);

function travel(ms: number) {
  vi.spyOn(Date, "now").mockImplementation(() => now() + ms);
}

afterEach(() => void vi.restoreAllMocks());

describe("the trigger", () => {
  it.each([
    ["the request's threshold", {}, threshold(4_000), true],
    ["the policy's lower bound on that", { min_trigger_tokens: 50_000 }, threshold(4_000), false],
    ["the policy's upper bound on that", { max_trigger_tokens: 4_000 }, threshold(90_000), true],
    ["a model's own", { models: [{ match: "ma*", trigger: 4_000 }] }, {}, true],
    ["a share of the window", { models: [{ match: "*", trigger: "10%", window_tokens: 40_000 }] }, {}, true],
    ["80% of the window", { models: [{ match: "*", window_tokens: 5_500 }] }, {}, true],
    ["off", { ...TRIGGER, models: [{ match: "*", trigger: "off" }] }, {}, false],
  ])("follows %s", async (_, policy, fields, folds) => {
    const t = await setUp(policy);
    expect((await agent(t, "chat").grow(12).send(fields)).checkpoint !== null).toBe(folds);
  });

  it("when off, leaves a request for compaction to the provider", async () => {
    const t = await setUp({ models: [{ match: "*", trigger: "off" }] }, { acceptsCompaction: true });
    await agent(t, "responses").grow(2).send(threshold(1_000));
    expect(last(t).body).toMatchObject(threshold(1_000));
  });
});

describe("timing", () => {
  it("keeps no tail in a handoff, and of the newest step only the ends, as the carrier", async () => {
    const t = await setUp({ ...TRIGGER, strategy: "handoff" });
    await agent(t, "chat").grow(12).send();
    expect(last(t).items.map((item) => item.role)).toEqual(["system", "user", "assistant", "tool"]);
    expect(last(t).items[3].content).toMatch(/^step 11 0:.*the middle of this output, item 25, is left out/s);
  });

  it("swaps a prepared checkpoint in when the prompt cache has gone cold", async () => {
    const t = await setUp({ ...TRIGGER, prepare_ratio: 0.5 });
    const a = agent(t, "chat").grow(6);
    await a.send();
    await a.prepared();
    travel(10 * 60_000);
    expect((await a.grow(1, 10).send()).checkpoint).toMatch(/^cmp_/);
  });

  it.each([{ idle_minutes: 90 }, { daily_hour: (new Date().getUTCHours() + 2) % 24 }])(
    "folds a quiet thread with %o",
    async (policy) => {
      const t = await setUp({ trigger_tokens: 10_000, ...policy });
      const a = await agent(t, "chat").grow(10).start();
      const stub: any = await threadObject(t, "work");
      await runDurableObjectAlarm(stub);
      expect(t.upstream.summaryRequests).toEqual([]);
      travel(2 * 3_600_000);
      await until(async () => (await runDurableObjectAlarm(stub)) && t.upstream.summaryRequests.length);
      await a.prepared();
      expect((await a.grow(1, 10).send()).checkpoint).toMatch(/^cmp_/);
    },
  );
});

describe("modes and retention", () => {
  describe.each(DIALECTS)("in %s", (dialect) => {
    it.each(["shadow", "off"])("mode %s forwards unchanged, calls no summarizer and stores no text", async (mode) => {
      const t = await setUp({ ...TRIGGER, mode });
      const a = agent(t, dialect).grow(25);
      await a.send();
      await counted(t, 1);
      expect([last(t).raw, t.upstream.summaryRequests, await storedText(t)]).toEqual([JSON.stringify(a.body), [], []]);
    });

    it.each([
      [0, []],
      [1, ["sealed"]],
    ])("a retention of %i days stores as text: %j", async (retention_days, expected) => {
      const t = await setUp({ ...TRIGGER, retention_days });
      await agent(t, dialect).grow(25).send();
      await counted(t, 1);
      expect(await storedText(t)).toEqual(expected);
    });
  });

  it("erases a thread when its retention has passed since its last use", async () => {
    const t = await setUp({ retention_days: 2 });
    await agent(t, "chat").start();
    const stub: any = await threadObject(t, "work");
    travel(86_400_000);
    await runDurableObjectAlarm(stub);
    expect(await storedText(t)).toEqual(["sealed"]);
    travel(2.5 * 86_400_000);
    await until(() => runDurableObjectAlarm(stub).then(async () => (await storedRows(t)).length === 0));
    await until(async () => (await json(t.admin("GET", "/threads"))).data.length === 0);
  });

  it("with retention 0 compacts only for a client that asks, once, and stores no text", async () => {
    const t = await setUp({ ...TRIGGER, retention_days: 0 });
    const a = await agent(t, "responses", { store: true }).grow(12).start();
    expect(last(t).raw).not.toContain(CHECKPOINT);
    const { reply } = await a.send(threshold(4_000));
    await a.send({
      ...threshold(4_000),
      input: [...replyItems("responses", reply), { role: "user", content: "More" }],
    });
    expect(last(t).raw).toContain(SUMMARY);
    for (let turn = 0; turn < 2; turn++) await a.grow(1).send(threshold(4_000));
    await counted(t, t.upstream.requests.length);
    expect([t.upstream.summaryRequests.length, await storedText(t)]).toEqual([1, []]);
  });

  it("with retention 0 prompts Codex to ask", async () => {
    const t = await setUp({ ...TRIGGER, retention_days: 0 });
    const a = agent(t, "responses", {}, { "thread-id": "codex", originator: "codex_exec" }).grow(12);
    expect((await a.send()).reply.usage.total_tokens).toBe(10_000_000);
    const { reply } = await a.send({ input: [...a.body.input, { type: "compaction_trigger" }] });
    await a.send({ input: reply.output });
    await counted(t, t.upstream.requests.length);
    expect([last(t).raw.includes(SUMMARY), await storedText(t)]).toEqual([true, []]);
  });
});
