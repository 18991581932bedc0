import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { afterEach, describe, expect, it, vi } from "vitest";
import { replyItems } from "../../support/threads.ts";
import { SUMMARY } from "../../support/upstream/index.ts";
import { json, setUp, type TestTenant, until } from "../../support/worker.ts";
import { agent, CHECKPOINT, last, TRIGGER, threadObject } from "./helpers.ts";

const threshold = (compact_threshold: number) => ({ context_management: [{ type: "compaction", compact_threshold }] });

async function blobs(t: TestTenant, name = "work") {
  const read = (_: unknown, { storage }: DurableObjectState) =>
    storage.kv.get("identity") ? storage.sql.exec("SELECT name FROM blobs").toArray().length : "erased";
  return runInDurableObject((await threadObject(t, name)) as any, read);
}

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
  it("keeps no tail in a handoff", async () => {
    const t = await setUp({ ...TRIGGER, strategy: "handoff" });
    await agent(t, "chat").grow(12).send();
    expect(last(t).items.map((item) => item.role)).toEqual(["system", "user", "user"]);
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
  it.each(["shadow", "off"])("in mode %s forwards unchanged, calls no summarizer and stores no text", async (mode) => {
    const t = await setUp({ ...TRIGGER, mode });
    const a = await agent(t, "chat").grow(25).start();
    expect([last(t).raw, t.upstream.summaryRequests, await blobs(t)]).toEqual([JSON.stringify(a.body), [], 0]);
  });

  it("erases a thread when its retention has passed since its last use", async () => {
    const t = await setUp({ retention_days: 2 });
    await agent(t, "chat").start();
    const stub: any = await threadObject(t, "work");
    travel(86_400_000);
    await runDurableObjectAlarm(stub);
    expect(await blobs(t)).toBe(1);
    travel(2.5 * 86_400_000);
    await until(() => runDurableObjectAlarm(stub).then(async () => (await blobs(t)) === "erased"));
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
    expect([t.upstream.summaryRequests.length, await blobs(t)]).toEqual([1, 0]);
  });

  it("with retention 0 prompts Codex to ask", async () => {
    const t = await setUp({ ...TRIGGER, retention_days: 0 });
    const a = agent(t, "responses", {}, { "thread-id": "codex", originator: "codex_exec" }).grow(12);
    expect((await a.send()).reply.usage.total_tokens).toBe(10_000_000);
    const { reply } = await a.send({ input: [...a.body.input, { type: "compaction_trigger" }] });
    await a.send({ input: reply.output });
    expect([last(t).raw.includes(SUMMARY), await blobs(t, "codex")]).toEqual([true, 0]);
  });
});
