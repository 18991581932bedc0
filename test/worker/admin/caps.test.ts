import { afterEach, expect, test, vi } from "vitest";
import { authenticate, whyNotSpend } from "../../../src/tenants/access.ts";
import { Tenant } from "../../../src/tenants/tenant.ts";
import type { Compaction } from "../../../src/tenants/types.ts";
import { DIALECTS, longThread, requestBody, user } from "../../support/threads.ts";
import { json, serve, setUp, type TestTenant, until } from "../../support/worker.ts";
import { listen, refusal, reportThread, threadKey, turn } from "./support.ts";

/** A million input tokens cost $1. */
const price = { input: 1, output: 0 };
const models = [{ match: "*", price }];
const hello = requestBody("chat", [user("Hello")]);
const ask = (caller: Pick<TestTenant, "post">) => caller.post("chat", hello);
const overview = (t: TestTenant, query = "") => json(t.admin("GET", `/overview?${query}`));
const setClock = (time: string) => vi.spyOn(Date, "now").mockReturnValue(Date.parse(time));

let threads = 0;
const spend = (t: TestTenant, usd: number, owner = "dev", fields = {}) =>
  reportThread(t, { key: threadKey(++threads), owner, turns: [turn(1, { input: usd * 1e6, ...fields })] });

function summarize(t: TestTenant, input: number, owner = "dev") {
  const calls = [{ upstream: "main", model: "cheap", input, cached: 0, output: 0 }];
  const made: Compaction = { id: 1, at: Date.now(), outcome: "summarized", checkpoint: "cp", durationMs: 1, calls };
  return reportThread(t, { key: threadKey(++threads), owner, compactions: [made] });
}

afterEach(() => void vi.restoreAllMocks());

test("a reached cap refuses every route that spends, with its cause, and no other", async () => {
  const t = await setUp({ models, daily_usd: 1 }, { reply: { text: "Hi", usage: { input: 1e6 } } });
  await json(ask(t));
  await until(async () => (await overview(t)).caps[0].reached);

  for (const dialect of DIALECTS) {
    const response = await t.post(dialect, requestBody(dialect, [user("Hello")], { stream: true }));
    expect([response.status, response.headers.get("x-should-retry")]).toEqual([429, "false"]);
    expect(((await response.json()) as any).error.message).toMatch(/spent \$1.00 .* daily spending cap of \$1.00/);
  }
  await refusal(t.post("/v1/embeddings", { model: "small", input: "a" }), 429);
  await refusal(t.post("/v1/responses/compact", requestBody("responses", longThread(10))), 429);
  expect([t.upstream.requests.length, t.upstream.summaryRequests.length]).toEqual([1, 0]);
  await json(t.request("GET", "/v1/models"));
  await json(t.post("/v1/messages/count_tokens", requestBody("messages", [user("Hello")])));

  await json(t.admin("PATCH", "/policy", { daily_usd: 2 }));
  await json(ask(t));
});

test("a request under a cap waits for no call to the tenant's object", async () => {
  const t = await setUp({ models, daily_usd: 5, monthly_usd: 50 });
  setClock("2031-05-05T12:00:00Z");
  await json(ask(t));
  const methods = Object.getOwnPropertyNames(Tenant.prototype).filter(
    (name) => !/^(constructor|report|tally)$/.test(name),
  );
  const spies = methods.map((name) => vi.spyOn(Tenant.prototype as any, name));
  await json(ask(t));
  expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
});

test("an owner's cap is on that owner, the tenant's on all together, and both hold", async () => {
  const t = await setUp({ models, daily_usd: 10 });
  const [ann, bob] = [await t.newKey("ann"), await t.newKey("bob")];
  await json(t.admin("PATCH", "/policy?owner=ann", { daily_usd: 2 }));
  await json(t.admin("PATCH", "/policy?owner=bob", { daily_usd: 100 }));
  await spend(t, 5);
  await json(ask(ann));
  await spend(t, 2, "ann");
  expect((await refusal(ask(ann), 429)).message).toContain("The owner ann");
  await refusal(ask(await t.newKey("ann")), 429);
  await json(ask(bob));
  const { tenant } = await authenticate(t.key);
  expect([await whyNotSpend(tenant, "ann"), await whyNotSpend(tenant, "bob")]).toEqual([
    expect.stringContaining("owner"),
    undefined,
  ]);

  await summarize(t, 3e6, "bob");
  for (const caller of [t, bob]) expect((await refusal(ask(caller), 429)).message).toContain(`The tenant ${t.name}`);
});

test("caps follow the calendar in UTC, and Retry-After says when the last one resets", async () => {
  const t = await setUp({ models, daily_usd: 3, monthly_usd: 5 });
  setClock("2031-12-30T23:00:00Z");
  await spend(t, 50, "dev", { at: Date.parse("2031-11-30T23:59:59Z") });
  await spend(t, 3);
  expect((await ask(t)).headers.get("retry-after")).toBe("3600");
  setClock("2031-12-30T23:59:59Z");
  await refusal(ask(t), 429);
  setClock("2031-12-31T00:00:00Z");
  await json(ask(t));
  setClock("2031-12-31T12:00:00Z");
  await spend(t, 3);
  expect((await refusal(ask(t), 429)).message).toMatch(/monthly .* resets at 2032-01-01/);
  setClock("2032-01-01T00:00:00Z");
  await json(ask(t));
});

test("the operator is told once at 80% and once at the cap, and again for a new limit", async () => {
  const t = await setUp({ models, monthly_usd: 1 });
  const received = await listen(t, ["cap.warning", "cap.reached"]);
  const told = async () => (await json(t.admin("GET", "/audit?action=cap&order=asc"))).data.map((e: any) => e.action);
  for (let n = 0; n < 7; n++) await spend(t, 0.1);
  expect(await told()).toEqual([]);
  await spend(t, 0.1);
  expect((await until(() => received[0])).data).toMatchObject({
    tenant: t.name,
    owner: null,
    period: "monthly",
    limit_usd: 1,
    spent_usd: 0.8,
  });
  for (let n = 0; n < 2; n++) await spend(t, 0.1);
  expect(await told()).toEqual(["cap.warning", "cap.reached"]);
  await json(t.admin("PATCH", "/policy", { monthly_usd: 2 }));
  await spend(t, 0.7);
  await until(() => received.length === 3);
  expect(await told()).toEqual(["cap.warning", "cap.reached", "cap.warning"]);
});

test("a cap that is set below what was spent holds at once, and is announced", async () => {
  const t = await setUp({ models });
  const received = await listen(t, ["cap.reached"]);
  await spend(t, 4);
  await json(t.admin("PATCH", "/policy?owner=dev", { monthly_usd: 3 }));
  await refusal(ask(t), 429);
  expect((await until(() => received[0])).data).toMatchObject({ owner: "dev", spent_usd: 4 });
});

test("a model with no price counts at an assumed one, until it is given its own", async () => {
  const t = await setUp({ daily_usd: 10 });
  await spend(t, 1, "dev", { model: "home-made" });
  expect((await refusal(ask(t), 429)).message).toMatch(/\$15.00 .* assumed one: home-made/);
  expect((await overview(t)).totals.cost_usd).toBe(0);
  await json(t.admin("PATCH", "/policy", { models }));
  expect((await overview(t)).caps).toMatchObject([{ spent_usd: 1, unpriced_models: [] }]);
  await json(ask(t));
});

test("a summarizer with no price spends its budget, and one that is priced as free does not", async () => {
  const t = await setUp({ summarizer_daily_usd: 1 });
  const may = async () => !(await whyNotSpend((await authenticate(t.key)).tenant));
  expect(await may()).toBe(true);
  await summarize(t, 100_000);
  expect(await may()).toBe(false);
  await json(t.admin("PATCH", "/policy", { models: [{ match: "cheap", price: { input: 0, output: 0 } }] }));
  expect(await may()).toBe(true);
});

test("embeddings, and compactions that are left to the provider, count towards a cap", async () => {
  const t = await setUp({ models, mode: "off", daily_usd: 3 });
  const url = serve((request) =>
    Response.json(
      request.url.endsWith("/compact")
        ? { output: [], usage: { input_tokens: 2e6, output_tokens: 1 } }
        : { data: ["0.5".repeat(100_000)], usage: { prompt_tokens: 1e6, total_tokens: 1e6 } },
    ),
  );
  await json(t.admin("PUT", "", { upstreams: [{ name: "main", url: `${url}/v1`, key: "k" }] }));
  expect((await json(t.post("/v1/embeddings", { model: "small", input: "a" }))).data[0]).toHaveLength(300_000);
  await json(t.post("/v1/responses/compact", requestBody("responses", longThread(2))));
  await until(async () => (await overview(t)).caps[0].reached);
  expect((await overview(t, "model=small")).totals).toMatchObject({ requests: 1, cost_usd: 1 });
});

test("an owner's overview has that owner's figures", async () => {
  const t = await setUp({ models, summarizer_daily_usd: 9, daily_usd: 50 });
  await t.newKey("ann");
  await json(t.admin("PATCH", "/policy?owner=dev", { daily_usd: 20 }));
  await Promise.all([summarize(t, 1e6, "ann"), summarize(t, 2e6), summarize(t, 2e6)]);
  expect(await overview(t, "owner=ann")).toMatchObject({
    threads: 1,
    api_keys: 1,
    totals: { summarizer_cost_usd: 1 },
    budget: { daily_usd: 9, spent_today_usd: 1, tenant_spent_today_usd: 5 },
    caps: [{ owner: null, spent_usd: 5 }],
  });
  expect(await overview(t)).toMatchObject({ threads: 3, api_keys: 2, caps: [{}, { owner: "dev", spent_usd: 4 }] });
});
