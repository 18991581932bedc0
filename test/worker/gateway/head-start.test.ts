// Turns that come after the tenant's cache has expired. Changes go straight to the object, as from another isolate.
import { afterEach, describe, expect, it, vi } from "vitest";
import { ItemIndex } from "../../../src/responses/item-index.ts";
import { tenantObject } from "../../../src/tenants/objects.ts";
import { Tenant } from "../../../src/tenants/tenant.ts";
import { Thread } from "../../../src/threads/thread.ts";
import { DIALECTS } from "../../support/threads.ts";
import { json, setUp, type TestTenant } from "../../support/worker.ts";
import { agent, CHECKPOINT, last, refusal, storedRows, TRIGGER } from "./helpers.ts";
import { counted } from "./observe.ts";

const realNow = Date.now.bind(Date);

afterEach(() => void vi.restoreAllMocks());

/** Lets the requests so far end, and the cache expire. */
async function pause(t: TestTenant, requests: number, ms = 10_000) {
  await counted(t, { requests });
  const ahead = Date.now() - realNow() + ms;
  vi.spyOn(Date, "now").mockImplementation(() => realNow() + ahead);
}

/** The tenant answers only once the thread has, so a turn that made its calls in a row would never end. */
function overlap() {
  const preview = vi.spyOn(Thread.prototype, "previewPlan").mockClear();
  const decide = vi.spyOn(Thread.prototype, "choosePlan").mockClear();
  const { snapshot } = Tenant.prototype;
  const held = vi.spyOn(Tenant.prototype, "snapshot").mockImplementation(async function (this: Tenant) {
    while (preview.mock.calls.length === 0) await scheduler.wait(1);
    held.mockRestore();
    return snapshot.call(this);
  } as any);
  return () => ({ preview: preview.mock.calls.length, decide: decide.mock.calls.length });
}

const revoke = (t: TestTenant) => tenantObject(t.name).revokeKey("operator", t.keyId);
const setPolicy = (t: TestTenant, policy: object) => tenantObject(t.name).put(t.name, "operator", { policy } as any);

/** An agent whose next turn is the swap. */
async function beforeSwap(t: TestTenant, dialect: (typeof DIALECTS)[number] = "chat") {
  const a = await agent(t, dialect).start();
  await a.grow(10).send();
  await a.prepared();
  return a.grow(1);
}

describe.each(DIALECTS)("a %s turn after a pause", (dialect) => {
  it.each(["on", "off"])("asks its tenant and its thread at once, in the mode %s", async (mode) => {
    const t = await setUp({ mode });
    const a = await agent(t, dialect).start();
    await pause(t, 1);
    const calls = overlap();
    await a.grow(1).send();
    expect(calls()).toEqual({ preview: 1, decide: 0 });
    expect(last(t).raw).toBe(JSON.stringify(a.body));
    await counted(t, { requests: 2 });
  });

  it("swaps when that is due, and keeps the swap", async () => {
    const t = await setUp(TRIGGER);
    const a = await beforeSwap(t, dialect);
    await pause(t, 2);
    let calls = overlap();
    const { checkpoint } = await a.send();
    expect([checkpoint, calls()]).toEqual([expect.any(String), { preview: 1, decide: 1 }]);
    await pause(t, 3, 10 * 60_000);
    calls = overlap();
    expect((await a.grow(1, 20).send()).checkpoint).toBe(checkpoint);
    expect(calls()).toEqual({ preview: 1, decide: 0 });
    expect(last(t).raw).toContain(CHECKPOINT);
  });
});

describe("a key that was revoked during the pause", () => {
  const turns = {
    "an ordinary turn": async (t: TestTenant) => {
      await beforeSwap(t);
      return agent(t, "chat").grow(2).post;
    },
    "a swap": async (t: TestTenant) => (await beforeSwap(t)).post,
    "a first sight past the trigger": async (t: TestTenant) => {
      await beforeSwap(t);
      return agent(t, "chat", {}, { "x-foldgate-thread": "other" }).grow(30).post;
    },
    "a fork": async (t: TestTenant) => {
      await beforeSwap(t, "responses");
      const headers = { originator: "codex_cli_rs", "thread-id": "fork", "x-codex-parent-thread-id": "work" };
      return agent(t, "responses", {}, headers).grow(12).post;
    },
  };

  it.each(Object.entries(turns))("stores and sends nothing for %s", async (_, prepare) => {
    const t = await setUp(TRIGGER);
    const post = await prepare(t);
    await counted(t, { requests: 2 });
    const before = [await storedRows(t), t.upstream.requests.length];
    await revoke(t);
    await pause(t, 2, 5_000);
    const calls = overlap();
    const response = await post();
    expect([response.status, response.headers.get("x-foldgate-checkpoint")]).toEqual([401, null]);
    expect(calls()).toEqual({ preview: 1, decide: 0 });
    expect([await storedRows(t), t.upstream.requests.length]).toEqual(before);
  });

  it("gets 401, and not what is wrong with its request", async () => {
    const t = await setUp();
    await agent(t, "chat").start();
    await revoke(t);
    await pause(t, 1);
    expect(await refusal(t.post("chat", { messages: 1 }))).toMatchObject({ status: 401 });
  });

  it("is refused without a wait for its thread, whose time would tell of it", async () => {
    const t = await setUp();
    const a = await agent(t, "chat").start();
    await revoke(t);
    await pause(t, 1);
    let isRefused = false;
    const preview = vi.spyOn(Thread.prototype, "previewPlan").mockImplementation((async () => {
      while (!isRefused) await scheduler.wait(1);
    }) as any);
    overlap();
    expect(await refusal(a.grow(1).post())).toMatchObject({ status: 401 });
    isRefused = true;
    expect(preview).toHaveBeenCalledOnce();
  });

  it("has its thread asked only the first time", async () => {
    const t = await setUp();
    const a = await agent(t, "chat").start();
    await revoke(t);
    await pause(t, 1);
    const calls = overlap();
    expect((await a.post()).status).toBe(401);
    await pause(t, 1);
    expect([(await a.post()).status, calls()]).toEqual([401, { preview: 1, decide: 0 }]);
  });

  it("makes no upstream be asked for a model's window", async () => {
    const t = await setUp();
    const a = await agent(t, "chat").start();
    await revoke(t);
    await pause(t, 1);
    const fetched = vi.spyOn(globalThis, "fetch");
    expect(await refusal(a.post({ model: "never-seen" }))).toMatchObject({ status: 401 });
    expect(fetched).not.toHaveBeenCalled();
  });
});

it("asks no thread for a key that the tenant never had", async () => {
  const t = await setUp();
  const a = await agent(t, "chat").start();
  await pause(t, 1);
  const preview = vi.spyOn(Thread.prototype, "previewPlan");
  const headers = { "x-foldgate-key": t.key.slice(0, -48) + "0".repeat(48), "x-foldgate-thread": "work" };
  expect(await refusal(t.post("chat", a.body, headers))).toMatchObject({ status: 401 });
  expect(preview).not.toHaveBeenCalled();
});

it("looks an item_reference up only once the key is checked, since that keeps the item for longer", async () => {
  const t = await setUp();
  const { output } = await json(t.post("responses", { model: "main", input: "First." }));
  await pause(t, 1);
  const order: string[] = [];
  const [{ snapshot }, { find }] = [Tenant.prototype, ItemIndex.prototype];
  vi.spyOn(Tenant.prototype, "snapshot").mockImplementationOnce(async function (this: Tenant) {
    await scheduler.wait(100);
    order.push("checked");
    return snapshot.call(this);
  } as any);
  vi.spyOn(ItemIndex.prototype, "find").mockImplementation(function (this: ItemIndex, items) {
    order.push("looked up");
    return find.call(this, items);
  });
  await json(t.post("responses", { model: "main", input: [{ type: "item_reference", id: output[0].id }] }));
  expect(order).toEqual(["checked", "looked up"]);
});

it("goes by a policy that changed during the pause", async () => {
  const t = await setUp(TRIGGER);
  const a = await beforeSwap(t);
  await a.send();
  await counted(t, { requests: 3 });
  await setPolicy(t, { mode: "off" });
  await pause(t, 3, 5_000);
  overlap();
  expect((await a.grow(1).send()).checkpoint).toBeNull();
  expect(last(t).raw).toBe(JSON.stringify(a.body));
});

it("meets a cap that was set during the pause, and goes on once it is raised", async () => {
  const models = [{ match: "*", price: { input: 1_000, output: 1_000 } }];
  const t = await setUp({ models });
  const a = await agent(t, "chat").start();
  await counted(t, { requests: 1 });
  await setPolicy(t, { models, daily_usd: 0.01 });
  await pause(t, 1, 5_000);
  expect(await refusal(a.grow(1).post())).toMatchObject({ status: 429, code: "insufficient_quota" });
  await setPolicy(t, { models, daily_usd: 1_000 });
  await pause(t, 1, 5_000);
  await a.send();
  expect(last(t).raw).toBe(JSON.stringify(a.body));
});

it("sends nothing while the key cannot be checked", async () => {
  const t = await setUp();
  const a = await agent(t, "chat").start();
  await pause(t, 1);
  vi.spyOn(Tenant.prototype, "snapshot").mockImplementation(() => {
    throw new Error("The test broke this tenant");
  });
  expect(await refusal(a.grow(1).post())).toMatchObject({ status: 503 });
  expect(t.upstream.requests).toHaveLength(1);
});

it("asks again when the thread cannot be asked ahead, as one of the release before", async () => {
  const t = await setUp(TRIGGER);
  const a = await beforeSwap(t);
  const { checkpoint } = await a.send();
  await pause(t, 3);
  vi.spyOn(Thread.prototype, "previewPlan").mockImplementation(() => {
    throw new TypeError("The RPC receiver does not implement the method");
  });
  expect((await a.grow(1, 20).send()).checkpoint).toBe(checkpoint);
});

it("says what is wrong with a bad request", async () => {
  const t = await setUp();
  await agent(t, "chat").start();
  await pause(t, 1);
  expect(await refusal(t.post("chat", { messages: [] }))).toMatchObject({ status: 400, param: "model" });
});
