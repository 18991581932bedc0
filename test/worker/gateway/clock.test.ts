// No pause outlasts its bound, whatever a provider asks for and wherever the clock is set.
import { runInDurableObject } from "cloudflare:test";
import { afterEach, expect, it, vi } from "vitest";
import { restartStoppedObjects } from "../../../src/base/clock.ts";
import { tenantObject } from "../../../src/tenants/objects.ts";
import { SUMMARY } from "../../support/upstream/index.ts";
import { json, send, setUp, type TestTenant, until } from "../../support/worker.ts";
import { agent, last, TRIGGER, threadObject } from "./helpers.ts";

const MINUTE = 60_000;
const MONTH = 30 * 24 * 60 * MINUTE;
const now = Date.now.bind(Date);
const travel = (ms: number) => vi.spyOn(Date, "now").mockImplementation(() => now() + ms);

afterEach(() => void vi.restoreAllMocks());

/** A thread that is past its trigger, and whose one attempt at a summary got a 429 with these headers. */
async function limited(headers: Record<string, string>) {
  const t = await setUp(TRIGGER);
  t.upstream.summarize(() => new Response("{}", { status: 429, headers }));
  const a = agent(t, "chat");
  await a.grow(11).send();
  await a.attempted();
  return { t, a };
}

/** The next turn orders a checkpoint, and one of the following has it, well below the ceiling. */
async function expectFolds(t: TestTenant, a: ReturnType<typeof agent>) {
  await a.grow(1).send();
  await until(async () => (await a.send()).checkpoint);
  expect(last(t).raw).toContain(SUMMARY);
}

it.each([
  ["seconds", () => ({ "retry-after": String(MONTH / 1000) })],
  ["a date", () => ({ "retry-after": new Date(now() + MONTH).toUTCString() })],
  ["the time of a reset", () => ({ "x-ratelimit-reset": String(now() + MONTH) })],
  ["a number without end", () => ({ "retry-after": "9".repeat(400) })],
])("a summarizer that asks for a month in %s is left alone for 15 minutes", async (_, headers) => {
  const { t, a } = await limited(headers());
  travel(14 * MINUTE);
  await agent(t, "chat", {}, { "x-foldgate-thread": "other" }).grow(11).send();
  expect(t.upstream.summaryRequests).toHaveLength(1);
  travel(15 * MINUTE);
  await expectFolds(t, a);
});

it("a back-off of a month that an earlier release has stored is over", async () => {
  const { t, a } = await limited({});
  await runInDurableObject(await threadObject(t, "work"), (_, { storage }) => {
    storage.sql.exec("UPDATE jobs SET until = ?", now() + MONTH);
  });
  await expectFolds(t, a);
});

it("a back-off and a cooldown end when the clock is set back an hour", async () => {
  const { t, a } = await limited({ "retry-after": "60" });
  travel(-60 * MINUTE);
  await expectFolds(t, a);
});

it("a key's minute ends when the clock is set back an hour", async () => {
  const t = await setUp({ requests_per_minute: 1 });
  const a = agent(t, "chat");
  expect([(await a.post()).status, (await a.post()).status]).toEqual([200, 429]);
  travel(-60 * MINUTE);
  expect([(await a.post()).status, (await a.post()).status]).toEqual([200, 429]);
});

it("a key that was revoked elsewhere does not live on in the cache when the clock is set back an hour", async () => {
  const t = await setUp();
  const a = agent(t, "chat");
  await a.send();
  await tenantObject(t.name).revokeKey("operator", t.keyId);
  travel(-60 * MINUTE);
  expect((await a.post()).status).toBe(401);
});

it("a turn starts the job that an alarm has not started", async () => {
  const t = await setUp(TRIGGER);
  const a = await agent(t, "chat").start();
  await runInDurableObject(await threadObject(t, "work"), async (_, { storage }) => {
    await storage.deleteAlarm();
    vi.spyOn(storage, "setAlarm").mockResolvedValue();
  });
  await a.grow(9).send();
  await expectFolds(t, a);
});

it("an object whose clock is ahead of a request's starts again, and goes on", async () => {
  const t = await setUp(TRIGGER);
  const a = await agent(t, "chat").start();
  const objects = async (): Promise<any[]> => [await threadObject(t, "work"), tenantObject(t.name)];
  const marks = async () =>
    Promise.all(
      (await objects()).map((stub) =>
        runInDurableObject(stub, (object: any) => (object.uses = (object.uses ?? 0) + 1)),
      ),
    );
  expect(await marks()).toEqual([1, 1]);
  await json(send("/healthz"));
  expect(await marks()).toEqual([2, 2]);
  // Only a request sees the earlier time, since the clock of an object in memory never goes back.
  await restartStoppedObjects(now() - 60 * MINUTE);
  expect(await marks()).toEqual([1, 1]);
  await a.grow(8).send();
  await expectFolds(t, a);
});
