// What one history, or one thread, owes to another.
import { expect, it } from "vitest";
import { user } from "../../support/threads.ts";
import { SUMMARY, SUMMARY_FAULTS } from "../../support/upstream/index.ts";
import { json, setUp, type TestTenant } from "../../support/worker.ts";
import { agent, CHECKPOINT, last, TRIGGER } from "./helpers.ts";

const PIN = "Never push on a Friday.";
const pin = (t: TestTenant) => json(t.admin("POST", "/threads/work/pins", { text: PIN }));

it("a swap that is sent again after a pin was added hands out an item with that pin", async () => {
  const t = await setUp(TRIGGER);
  const a = await agent(t, "chat").start();
  await a.grow(22).send();
  await pin(t);
  const { checkpoint, reply } = await a.send();
  const { text } = await json(
    t.admin("POST", "/unseal", { reason: "A test", item: reply.compaction.encrypted_content }),
  );
  expect(text).toContain(PIN);
  expect((await a.grow(1).send()).checkpoint).toBe(checkpoint);
});

it("a conversation that starts from a summary item has the pins of that item's thread", async () => {
  const t = await setUp(TRIGGER);
  const a = await agent(t, "responses").start();
  await pin(t);
  const { output } = await json(t.post("/v1/responses/compact", a.grow(5).body, { "x-foldgate-thread": "work" }));
  const { id } = await json(t.post("/v1/conversations", {}));
  const more = agent(t, "responses").add(user("Go on.")).grow(25).body.input.slice(2);
  await json(t.post("responses", { ...a.body, conversation: id, input: [...output, ...more] }));
  expect(last(t).raw).not.toContain("step 9 0:");
  expect(last(t).raw).toContain(PIN);
});

it("recall answers for a fork's copy of its parent's checkpoint", async () => {
  const t = await setUp(TRIGGER);
  const parent = await agent(t, "chat").start();
  await parent.grow(10).send();
  await parent.prepared();
  await pin(t);
  const fork = agent(t, "chat", {}, { "x-foldgate-thread": "fork", "x-foldgate-parent-thread": "work" });
  fork.body.messages = parent.body.messages.slice(0, -2);
  const { checkpoint } = await fork.add(user("Try another way. ".repeat(100))).send();
  expect([last(t).raw.includes(PIN), t.upstream.summaryRequests.length]).toEqual([true, 1]);
  const { results } = await json(t.post("/v1/recall", { checkpoint, query: "part_1_0" }));
  expect(JSON.stringify(results)).toContain("part_1_0");
});

it.each([false, true])(
  "a fork makes up the summary of a ledger-only checkpoint that it inherited and handed out, after a failed request: %s",
  async (fails) => {
    const t = await setUp(TRIGGER, { summary: SUMMARY_FAULTS.serverError });
    const parent = agent(t, "chat").grow(22);
    await parent.send();
    t.upstream.options.summary = SUMMARY;
    const fork = agent(t, "chat", {}, { "x-foldgate-thread": "fork", "x-foldgate-parent-thread": "work" });
    fork.body.messages = parent.body.messages.slice(0, -2);
    if (fails) {
      t.upstream.reply({ fault: 500 });
      await (await fork.post({ messages: [...fork.body.messages, { role: "user", content: "Try this." }] })).text();
    }
    const { reply } = await fork.send();
    expect(last(t).raw).toContain("ledger-only");
    await fork.prepared();
    fork.body.messages = [reply.compaction, reply.choices[0].message];
    await fork.add(user("Go on.")).grow(22, 400).send();
    expect(t.upstream.summaryRequests.at(-1)?.raw.split("step 3 0:")).toHaveLength(3);
  },
);

it("with retention 0, a client that ignored its item gets no other when a sibling asks at the same place", async () => {
  const t = await setUp({ ...TRIGGER, retention_days: 0 });
  const first = agent(t, "chat", { context_management: [{ type: "compaction" }] }).grow(12);
  const same = structuredClone(first.body);
  expect((await first.send()).reply.compaction).toBeDefined();
  t.upstream.reply({ fault: 500 });
  expect((await first.post(same)).status).toBe(500);
  await first.grow(1).send();
  expect(last(t).raw).not.toContain(CHECKPOINT);
});

it("with retention 0, a client that ignored its item gets no other after a later summary has failed", async () => {
  const t = await setUp({ ...TRIGGER, retention_days: 0 });
  const first = agent(t, "responses", { context_management: [{ type: "compaction" }] }).grow(12);
  expect((await first.send()).reply.output[0].type).toBe("compaction");
  t.upstream.options.summary = { fault: 500 };
  const { model, input } = first.grow(1).body;
  await json(t.post("/v1/responses/compact", { model, input }, { "x-foldgate-thread": "work" }));
  await first.grow(12).send();
  expect(last(t).raw).not.toContain(CHECKPOINT);
});

it("with retention 0, a client that ignored its item gets no other when a sibling is folded", async () => {
  const t = await setUp({ ...TRIGGER, retention_days: 0 });
  const asks = { context_management: [{ type: "compaction" }] };
  const first = agent(t, "chat", asks).grow(12);
  const sibling = agent(t, "chat", asks).grow(1).add(user("Another way.")).grow(14);
  for (const each of [first, sibling]) expect((await each.send()).reply.compaction).toBeDefined();
  await first.grow(1).send();
  expect(last(t).raw).not.toContain(CHECKPOINT);
});

it("a fork has the pins of a parent whose head has changed", async () => {
  const t = await setUp(TRIGGER);
  const parent = await agent(t, "chat").start();
  await parent.grow(1).send();
  await pin(t);
  parent.body.messages[1].content = "Fix the build. It is 10:05.";
  await parent.grow(1).send();
  const headers = { "x-foldgate-thread": "fork", "x-foldgate-parent-thread": "work" };
  await json(t.post("chat", parent.grow(22).body, headers));
  expect(last(t).raw).toContain(PIN);
});
