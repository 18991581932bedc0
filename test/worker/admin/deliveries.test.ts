import { evictDurableObject, runDurableObjectAlarm } from "cloudflare:test";
import { afterEach, expect, test, vi } from "vitest";
import { authenticate } from "../../../src/tenants/access.ts";
import { tenantObject } from "../../../src/tenants/objects.ts";
import { askBefore, notify } from "../../../src/tenants/webhooks/webhooks.ts";
import { json, serve, setUp, type TestTenant, until } from "../../support/worker.ts";
import { dump, inTenant, listen } from "./support.ts";

const about = { thread: "k", owner: "dev" };
const compaction = { outcome: "summarized" as const, checkpoint: "cp", durationMs: 9, calls: [] };
const tell = async (t: TestTenant) => notify((await authenticate(t.key)).tenant, { ...about, compaction });
const waiting = (t: TestTenant) => inTenant(t.name, ({ sql }) => sql.exec("SELECT * FROM deliveries").toArray().length);

/** Moves the clock from alarm to alarm until no event waits. */
async function runOut(t: TestTenant) {
  while ((await waiting(t)) > 0) {
    const at = await inTenant(t.name, (storage) => storage.getAlarm());
    if (at) vi.spyOn(Date, "now").mockReturnValue(Math.max(at, Date.now()));
    await runDurableObjectAlarm(tenantObject(t.name));
  }
}

afterEach(() => void vi.restoreAllMocks());

test("a report is sent again under its id, over a restart, and only to the webhook that failed", async () => {
  const t = await setUp();
  const statuses = [503, 200];
  const flaky = await listen(t, ["compaction.completed"], () => statuses.shift() ?? 200);
  const sound = await listen(t, ["compaction.completed"]);
  await tell(t);
  await evictDurableObject(tenantObject(t.name));
  await until(async () => (await waiting(t)) === 0);
  expect(flaky).toEqual([flaky[0], flaky[0]]);
  expect(sound).toHaveLength(1);
});

test("a report is given up after eight attempts, and that is counted", async () => {
  const t = await setUp();
  let attempts = 0;
  const url = serve(() => {
    attempts++;
    return new Response(null, { status: 500 });
  });
  await json(t.admin("POST", "/webhooks", { url }));
  await tell(t);
  await runOut(t);
  expect(attempts).toBe(8);
  expect((await tenantObject(t.name).metrics()).counters.get("webhooks_dropped")?.get("")).toBe(1);
});

test("a question is asked once", async () => {
  const t = await setUp();
  const received = await listen(t, ["compaction.before"], () => 500);
  await askBefore((await authenticate(t.key)).tenant, { ...about, tokens: 1, canVeto: true });
  expect([received.length, await waiting(t)]).toEqual([1, 0]);
});

test("nothing more goes to a webhook that was removed, and a deleted tenant keeps nothing", async () => {
  const [t, doomed] = await Promise.all([setUp(), setUp()]);
  const received = await listen(t, ["compaction.completed"], () => 500);
  await listen(doomed, ["compaction.completed"], () => 500);
  await Promise.all([tell(t), tell(doomed)]);
  await json(t.admin("DELETE", `/webhooks/${(await json(t.admin("GET", "/webhooks"))).data[0].id}`));
  const before = received.length;
  await runOut(t);
  expect(received).toHaveLength(before);
  await json(doomed.admin("DELETE"));
  expect(await inTenant(doomed.name, dump)).toBe("[]");
});
