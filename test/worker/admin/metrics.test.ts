import { evictDurableObject } from "cloudflare:test";
import { afterEach, expect, test, vi } from "vitest";
import { tenantObject } from "../../../src/tenants/objects.ts";
import { Thread } from "../../../src/threads/thread.ts";
import { breakStorage } from "../../support/objects.ts";
import { socketClient } from "../../support/socket.ts";
import { DIALECTS, longThread, requestBody, user } from "../../support/threads.ts";
import { ADMIN_TOKEN, json, send, serve, setUp, type TestTenant, until } from "../../support/worker.ts";
import { agent, TRIGGER } from "../gateway/helpers.ts";
import { inTenant, listen, refusal } from "./support.ts";

const hello = requestBody("chat", [user("Hello")]);
const ask = async (t: Pick<TestTenant, "post">, fields = {}) => (await t.post("chat", { ...hello, ...fields })).text();
const page = async () => (await send("/metrics", { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } })).text();

/** One tenant's samples, each by its name and the labels beside `tenant`. */
async function scrape({ name }: { name: string }) {
  const samples = (await page()).matchAll(/^foldgate_(\w+)\{tenant="([^"]*)",?(.*)\} (\S+)$/gm);
  const own = [...samples].filter((sample) => sample[2] === name);
  return Object.fromEntries(own.map(([, metric, , labels, value]) => [`${metric} ${labels}`.trim(), Number(value)]));
}

const outcomes = (counts: object) =>
  Object.fromEntries(Object.entries(counts).map(([outcome, count]) => [`requests_total outcome="${outcome}"`, count]));

afterEach(() => void vi.restoreAllMocks());

test("only the operator's token reads the metrics", async () => {
  const t = await setUp();
  await refusal(send("/metrics"), 401);
  await refusal(t.request("GET", "/metrics"), 401);
  await refusal((await t.newKey("alice", { role: "admin" })).request("GET", "/metrics"), 403);
});

test("requests are counted by tenant and outcome, errors are in the usage, and a restart keeps both", async () => {
  const [t, other] = await Promise.all([setUp(), setUp()]);
  await ask(t);
  await ask(t, { stream: true });
  t.upstream.reply({ fault: 500 }, { fault: 429 });
  await ask(t);
  await ask(t);
  await ask(t, { model: 7 });
  await json(t.request("GET", "/v1/models"));
  await json(t.admin("PATCH", "/policy", { daily_usd: 0, requests_per_minute: 1 }));
  await ask(t);
  await ask(t);
  await ask(other);

  await until(async () => (await scrape(t)).request_duration_seconds_count === 7);
  await evictDurableObject(tenantObject(t.name));
  expect(await scrape(t)).toMatchObject({
    ...outcomes({ ok: 2, upstream_error: 2, invalid: 1, capped: 1, rate_limited: 1, gateway_error: 0 }),
    'request_duration_seconds_bucket le="+Inf"': 7,
    'cap_usd period="daily"': 0,
  });
  expect(await scrape(other)).toMatchObject(outcomes({ ok: 1, upstream_error: 0 }));
  await until(async () => (await json(t.admin("GET", "/usage"))).totals.requests === 2);
  expect((await json(t.admin("GET", "/usage?by=owner,model"))).data).toMatchObject([
    { owner: "dev", model: "", errors: 2 },
    { owner: "dev", model: "main", requests: 2, errors: 3 },
  ]);
});

test("no text of a caller's becomes a label, and an upstream's name is escaped", async () => {
  const t = await setUp({ summarizers: [] });
  await json(t.admin("PUT", "", { upstreams: [{ name: 'é "a" \\', url: t.upstreamUrl, key: "k" }] }));
  const unknown = async () => (await scrape({ name: "" }))['requests_total outcome="unauthorized"'] ?? 0;
  const before = await unknown();
  await ask(await t.newKey("zebra"), { model: "zebra" });
  await refusal(t.post("chat", hello, { authorization: `Bearer fg_zebra_${"0".repeat(48)}` }), 401);
  expect(await unknown()).toBe(before + 1);
  expect(await page()).not.toContain("zebra");
  expect(await scrape(t)).toHaveProperty(['upstream_failures_total upstream="é \\"a\\" \\\\"'], 0);
});

test("waits, folds and the summarizer's failures are counted", async () => {
  const t = await setUp(TRIGGER, { summary: { fault: 500 } });
  await agent(t, "chat").grow(40).send();
  await until(async () => (await scrape(t)).waits_total);
  const [samples, { totals }] = [await scrape(t), await json(t.admin("GET", "/usage"))];
  expect(samples).toMatchObject({ waits_total: 1, swaps_total: 1, 'folds_total kind="ledger_only"': 1 });
  expect(samples.summarizer_failures_total).toBe(totals.summarizer_failures);
  expect(totals.summarizer_failures).toBeGreaterThan(0);
});

test("a tenant whose storage fails hides no other, and loses no count", async () => {
  const [t, other] = await Promise.all([setUp({ daily_usd: 0 }), setUp()]);
  await ask(t);
  await inTenant(t.name, (storage) => breakStorage(storage));
  await ask(t);
  expect(await scrape(t)).toEqual({ tenant_up: 0 });
  expect((await scrape(other)).tenant_up).toBe(1);
  vi.restoreAllMocks();
  await until(async () => (await scrape(t))['requests_total outcome="capped"'] === 2);
});

test("an error inside a stream is an error", async () => {
  const t = await setUp({}, { reply: { fault: "error" } });
  await ask(t, { stream: true });
  await until(async () => (await scrape(t)).request_duration_seconds_count);
  expect(await scrape(t)).toMatchObject(outcomes({ ok: 0, upstream_error: 1 }));
});

test("an upstream that keeps failing is reported once, and so is its recovery", async () => {
  const t = await setUp();
  const received = await listen(t, ["upstream.failing", "upstream.recovered"]);
  const run = async (...faults: (503 | undefined)[]) => {
    for (const fault of faults) {
      t.upstream.reply({ text: "Hi", fault });
      await ask(t);
    }
    return scrape(t);
  };
  expect(await run(503, 503, undefined, 503)).toMatchObject({ 'upstream_failing upstream="main"': 0 });
  await run(503, 503, 503);
  expect((await until(() => received[0])).data).toMatchObject({ upstream: "main", cause: "http_503", failures: 3 });
  expect(await scrape(t)).toMatchObject({ 'upstream_failing upstream="main"': 1 });
  await run(undefined, 503, 503, 503);
  await until(async () => (await scrape(t))['upstream_failures_total upstream="main"'] === 9 && received[1]);
  expect(await scrape(t)).toMatchObject({ 'upstream_failing upstream="main"': 1 });
  expect(received.map(({ type }) => type)).toEqual(["upstream.failing", "upstream.recovered"]);
});

test("one failure is reported where a fallback takes over, and the request is no error", async () => {
  const t = await setUp();
  const down = serve(() => new Response(null, { status: 503, headers: { "retry-after": "600" } }));
  const upstreams = [
    { name: "first", url: down, key: "k", models: ["main"] },
    { name: "main", url: t.upstreamUrl },
  ];
  await json(
    t.admin("PUT", "", { upstreams, policy: { models: [{ match: "*", fallbacks: [{ upstream: "main" }] }] } }),
  );
  const received = await listen(t, ["upstream.failing"]);
  await ask(t);
  expect((await until(() => received[0])).data).toMatchObject({ upstream: "first", failures: 1 });
  await until(async () => (await scrape(t)).request_duration_seconds_count);
  expect(await scrape(t)).toMatchObject(outcomes({ ok: 1, upstream_error: 0 }));
});

test.each(DIALECTS)("a stream in %s that is ended before its reply is an error", async (dialect) => {
  const t = await setUp();
  t.upstream.reply({ text: "Half of", fault: "cut" }, "All of it.");
  for (let turn = 0; turn < 2; turn++)
    await (await t.post(dialect, requestBody(dialect, [user("Hello")], { stream: true }))).text();
  const counts = { ...outcomes({ ok: 1, upstream_error: 1 }), 'upstream_failures_total upstream="main"': 1 };
  await expect.poll(() => scrape(t)).toMatchObject(counts);
});

test("a compaction that fails after its stream has opened is the gateway's error", async () => {
  const t = await setUp();
  vi.spyOn(Thread.prototype, "awaitPlan").mockImplementation(async () => {
    await until(() => isOpen);
    throw new Error("Storage is out");
  });
  let isOpen = false;
  const body = requestBody("responses", longThread(30), { stream: true, store: false });
  body.input.push({ type: "compaction_trigger" });
  const response = await t.post("responses", body);
  isOpen = true;
  expect(await response.text()).toContain("response.failed");
  await expect.poll(() => scrape(t)).toMatchObject(outcomes({ ok: 0, gateway_error: 1 }));
});

test("a socket's warm-up is no request for a model", async () => {
  const t = await setUp();
  const socket = (await t.request("GET", "/v1/responses", undefined, { headers: { upgrade: "websocket" } }))
    .webSocket as WebSocket;
  socket.accept();
  const client = socketClient(socket);
  await client.create({ generate: false });
  await client.last({ model: 7 });
  client.close();
  await expect.poll(() => scrape(t)).toMatchObject(outcomes({ ok: 0, invalid: 1 }));
});

test("failed embeddings count against their upstream", async () => {
  const t = await setUp();
  const failures = [() => new Response("Down", { status: 503 }), () => Promise.reject(new Error("No connection"))];
  const url = serve(() => failures.shift()?.() ?? new Response("No such model", { status: 404 }));
  await json(t.admin("PUT", "", { upstreams: [{ name: "main", url, key: "k" }] }));
  for (let call = 0; call < 3; call++) await (await t.post("/v1/embeddings", { model: "small", input: "a" })).text();
  const counts = { ...outcomes({ upstream_error: 2, invalid: 1 }), 'upstream_failures_total upstream="main"': 2 };
  await expect.poll(() => scrape(t)).toMatchObject(counts);
});
