import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { authenticate, whyNotSpend } from "../../../src/tenants/access.ts";
import type { Compaction } from "../../../src/tenants/types.ts";
import { askBefore, notify } from "../../../src/tenants/webhooks/webhooks.ts";
import { json, serve, setUp, until } from "../../support/worker.ts";
import { refusal, reportThread } from "./support.ts";

const question = { thread: "k", owner: "dev", tokens: 90_000, canVeto: true };
const call = { upstream: "main", model: "cheap", input: 1_000_000, cached: 0, output: 0 };
const compaction: Compaction = {
  id: 1,
  at: Date.now(),
  outcome: "summarized",
  checkpoint: "cp",
  durationMs: 9,
  calls: [call],
};

async function listen(answer: (request: Request) => Response | Promise<Response>, fields = {}, policy = {}) {
  const t = await setUp(policy);
  const received: any[] = [];
  const url = serve(async (request) => {
    received.push(new Webhook(hook.secret).verify(await request.text(), Object.fromEntries(request.headers)));
    return answer(request);
  });
  const hook = await json(t.admin("POST", "/webhooks", { url, timeout_seconds: 30, ...fields }));
  return { t, hook, received, tenant: (await authenticate(t.key)).tenant };
}

test("a signed question may be answered with a veto, below the ceiling, and with text", async () => {
  const { tenant, received } = await listen(() => Response.json({ veto: true, text: "Ticket 42" }));
  expect(await askBefore(tenant, question)).toEqual({ veto: true, text: "Ticket 42" });
  expect(await askBefore(tenant, { ...question, canVeto: false })).toEqual({ veto: false, text: "Ticket 42" });
  expect(received[0].data).toEqual({ tenant: tenant.name, thread: "k", owner: "dev", tokens: 90_000, can_veto: true });
});

test.each<[string, (request: Request) => Response | Promise<Response>]>([
  ["an error", () => Response.json({ veto: true }, { status: 500 })],
  [
    "a redirect",
    (request) => (request.redirect === "manual" ? new Response(null, { status: 307 }) : Response.json({ veto: true })),
  ],
  ["prose", () => new Response("OK")],
  ["a time-out", ({ signal }) => until(() => signal.aborted).then(() => Promise.reject(signal.reason))],
])("after %s the compaction goes on", async (_, answer) => {
  const { tenant, received } = await listen(answer, { timeout_seconds: 0.1 });
  expect(await askBefore(tenant, question)).toEqual({ veto: false });
  await until(() => received.length);
});

test("a webhook gets the events that it asked for, until it is removed", async () => {
  const events = ["compaction.completed", "compaction.failed"];
  const { t, hook, tenant, received } = await listen(() => new Response(), { events });
  await askBefore(tenant, question);
  await notify(tenant, { ...question, compaction });
  const calls = [{ ...call, failure: "timeout" }];
  await notify(tenant, { ...question, compaction: { ...compaction, outcome: "failed", calls } });
  expect(received.map(({ type }) => type)).toEqual(events);
  expect((await json(t.admin("GET", "/webhooks"))).data).toEqual([{ ...hook, secret: undefined }]);
  await json(t.admin("DELETE", `/webhooks/${hook.id}`));
  expect((await authenticate(t.key)).tenant.webhooks).toEqual([]);
  await refusal(t.admin("POST", "/webhooks", { url: "http://hooks.example.com" }), 400);
});

test("past the daily budget there is no summarizer, and the operator is told once", async () => {
  const policy = { summarizer_daily_usd: 1.5, models: [{ match: "cheap", price: { input: 1, output: 1 } }] };
  const { t, tenant, received } = await listen(() => new Response(), { events: ["budget.exhausted"] }, policy);
  const at = Date.now();
  await reportThread(t, {
    compactions: [
      { ...compaction, at: at - 86_400_000 },
      { ...compaction, at, id: 2 },
    ],
  });
  expect(await whyNotSpend(tenant)).toBeUndefined();
  await reportThread(t, { compactions: [{ ...compaction, at, id: 3 }] });
  for (let asked = 0; asked < 2; asked++) expect(await whyNotSpend(tenant)).toContain("summarizer_daily_usd");
  expect((await until(() => received[0])).data).toMatchObject({ daily_usd: 1.5, spent_today_usd: 2 });
  expect((await json(t.admin("GET", "/audit?action=budget"))).data).toHaveLength(1);
  expect((await json(t.admin("GET", "/overview"))).budget).toEqual({
    daily_usd: 1.5,
    spent_today_usd: 2,
    exhausted: true,
  });
});
