// What a ticket of `foldgate run` does to a request, and what a key's holder may read.
import { describe, expect, it } from "vitest";
import { type Destination, withTicket } from "../../../src/sealing/ticket.ts";
import { type Entry, filler, longThread, reply, requestBody, user } from "../../support/threads.ts";
import { createUpstream, SUMMARY } from "../../support/upstream/index.ts";
import { ADMIN_TOKEN, callerOf, json, send, serve, setUp, until } from "../../support/worker.ts";

const hello = requestBody("chat", [user("Hello")]);
const runOf = (key: string, destination: Destination, token = ADMIN_TOKEN) =>
  callerOf(send, withTicket(token, key, { run: crypto.randomUUID(), destination }));

function provider() {
  const mock = createUpstream();
  return { mock, url: `${serve(mock.fetch)}/v1` };
}

it("sends each run to its own upstream with its own credential, and changes nothing of the tenant", async () => {
  const t = await setUp({ auxiliary: { subagent: "helper" } });
  const before = await json(t.admin("GET"));
  const [a, b] = [provider(), provider()];
  const keyed = runOf(t.key, { type: "key", url: a.url, key: "key-of-a" });
  const own = runOf(t.key, { type: "own", url: b.url });
  const login = {
    authorization: "Bearer my-login",
    "x-claude-code-agent-id": "a1",
    "x-foldgate-upstream": t.upstreamUrl,
  };
  await json(keyed.post("chat", hello, { ...login, "x-foldgate-key": keyed.key }));
  await json(own.post("chat", hello, { ...login, "openai-project": own.key }));
  expect(a.mock.requests).toMatchObject([
    { headers: { authorization: "Bearer key-of-a" }, body: { model: hello.model } },
  ]);
  expect(b.mock.requests).toMatchObject([{ headers: { authorization: "Bearer my-login" } }]);
  expect([t.upstream.requests, await json(t.admin("GET"))]).toEqual([[], before]);
});

it("sends a subscription's login to the subscription's address, and an API key to the other", async () => {
  const t = await setUp();
  const [api, plan] = [provider(), provider()];
  const run = runOf(t.key, { type: "own", url: api.url, subscriptionUrl: plan.url });
  const post = (headers: object) => json(run.post("chat", hello, { ...headers, "x-foldgate-key": run.key }));
  await post({ authorization: "Bearer sk-key" });
  await post({ authorization: "Bearer my-login", "chatgpt-account-id": "a" });
  const credentials = [api, plan].map(({ mock }) => mock.requests.map(({ headers }) => headers.authorization));
  expect(credentials).toEqual([["Bearer sk-key"], ["Bearer my-login"]]);
});

it("lets no one but the operator choose an upstream", async () => {
  const t = await setUp();
  const { mock, url } = provider();
  const forged = runOf(t.key, { type: "key", url }, "another-token");
  const moved = `${(await t.newKey("eve")).key}.${runOf(t.key, { type: "key", url }).key.split(".")[1]}`;
  for (const caller of [forged, callerOf(send, moved)]) expect((await caller.post("chat", hello)).status).toBe(401);
  await json(t.post("chat", hello, { "x-foldgate-upstream": url }));
  expect(mock.requests).toEqual([]);
});

it("explains a provider without the dialect, but passes on its word about a model", async () => {
  const t = await setUp();
  const answering = (text: string) =>
    runOf(t.key, { type: "key", url: serve(() => new Response(text, { status: 404 })) }).post("chat", hello);
  const { error } = await (await answering("Not Found")).json<any>();
  expect(error).toMatchObject({ code: "dialect_not_spoken", message: expect.stringContaining("--upstream") });
  for (const text of ["No such model", "Item with id 'rs_1' not found", "The API deployment does not exist"])
    expect(await (await answering(text)).text()).toBe(text);
});

it("names a run's provider that cannot be reached", async () => {
  const t = await setUp();
  const { mock, url } = provider();
  mock.options.reply = { fault: "reset" };
  const reply = await runOf(t.key, { type: "key", url }).post("chat", hello);
  expect([reply.status, (await reply.json<any>()).error.message]).toEqual([502, expect.stringContaining(url)]);
});

it("counts the summary items that a run's client holds, and no count of tokens", async () => {
  const t = await setUp();
  const run = runOf(t.key, { type: "tenant" });
  await json(run.post("/v1/messages/count_tokens", requestBody("messages", longThread(3))));
  await json(run.post("/v1/responses/compact", requestBody("responses", longThread(3))));
  expect((await json(run.request("GET", "/v1/run"))).items).toBe(1);
});

it("sums up a run's own threads, folded by code with no failure", async () => {
  const t = await setUp({ trigger_tokens: 4_000, summarizers: [] });
  const [run, other] = [1, 2].map(() => runOf(t.key, { type: "tenant" }));
  await json(run.post("chat", requestBody("chat", longThread(30)), { "x-foldgate-thread": "long" }));
  await json(other.post("chat", hello, { "x-foldgate-thread": "short" }));
  const { data } = await json(run.request("GET", "/v1/run"));
  expect(data).toMatchObject([{ requests: 1, folds: 1 }]);
  expect(data[0].saved_tokens).toBeGreaterThan(0);
  expect((await json(t.request("GET", "/v1/usage"))).totals).toMatchObject({ compactions: 1, summarizer_failures: 0 });
  expect(await json(t.request("GET", `/v1/threads/${data[0].thread}`))).toMatchObject({ name: "long", failures: [] });
});

it.each([
  { steps: 12, added: 0, grows: false },
  { steps: 1, added: 0, grows: true },
  { steps: 12, added: 8_000, grows: true },
])("claims a saving for /compact only where the context has shrunk: %j", async ({ steps, added, grows }) => {
  const t = await setUp();
  const run = runOf(t.key, { type: "tenant" });
  const post = (...entries: Entry[]) =>
    json(run.post("messages", requestBody("messages", entries), { "x-claude-code-session-id": "work" }));
  const rules = `<system-reminder>\nContents of /repo/CLAUDE.md:\n\n${filler(6_000, "rule")}\n</system-reminder>`;
  const [prompt, , ...work] = longThread(steps);
  const history = [prompt, user(rules), user("Fix the build."), ...work];
  await post(...history.slice(0, 3));
  await post(...history);
  const { content } = await post(
    ...history,
    reply("Done."),
    user("CRITICAL: Respond with TEXT ONLY. Write a <summary>."),
  );
  const summary = content[0].text.replace(/<\/?summary>/g, "");
  const handed = user(`This session is being continued from a previous conversation.\n\nSummary:${summary}`);
  // Claude Code sends its rules again, and may add the files that were read last.
  await post(prompt, handed, user(rules), user(`<system-reminder>${filler(added, "file")}</system-reminder>\nGo on.`));
  const tally = async () => (await json(run.request("GET", "/v1/run"))).data[0];
  await until(async () => (await tally()).requests === 3);
  const [, before, after] = t.upstream.requests.map(({ tokens }) => tokens);
  expect([after > before, (await tally()).saved_tokens > 0]).toEqual([grows, !grows]);
});

it("shows a key's holder their own threads and usage, and no one else's", async () => {
  const t = await setUp();
  const bob = await t.newKey("bob");
  for (const caller of [t, bob]) await json(caller.post("chat", hello, { "x-foldgate-thread": "same-name" }));
  await until(async () => (await json(t.admin("GET", "/usage"))).totals.requests === 2);
  const { data } = await json(bob.request("GET", "/v1/threads"));
  expect(data).toMatchObject([{ owner: "bob", name: "same-name" }]);
  expect((await json(bob.request("GET", "/v1/threads/same-name"))).id).toBe(data[0].id);
  expect((await json(bob.request("GET", "/v1/usage?by=owner"))).data).toMatchObject([{ owner: "bob", requests: 1 }]);
  const statusOf = async (path: string) => (await t.request("GET", path)).status;
  const paths = [`/v1/threads/${data[0].id}`, "/v1/threads?owner=bob", "/v1/usage?owner=bob", "/v1/threads?limit=x"];
  expect(await Promise.all(paths.map(statusOf))).toEqual([404, 403, 403, 400]);
});

describe.each([30, 0])("with retention_days: %i", (retention_days) => {
  const policy = { trigger_tokens: 4_000, retention_days };
  async function greetAndCompact(run: ReturnType<typeof runOf>) {
    await json(run.post("chat", hello));
    await json(run.post("/v1/responses/compact", requestBody("responses", longThread(30))));
  }

  it.each([
    [true, ["deepseek-flash"]],
    [undefined, []],
  ])("a run's key pays for summaries only where the ticket says so (%s)", async (maySummarize, models) => {
    const t = await setUp();
    await json(t.admin("PUT", "", { upstreams: [], policy }));
    const mock = createUpstream({ reply: SUMMARY });
    const url = `${serve(mock.fetch, "api.deepseek.com")}/v1`;
    await greetAndCompact(runOf(t.key, { type: "key", url, key: "a-key", maySummarize }));
    expect([...new Set(mock.requests.map(({ body }) => body.model))]).toEqual([hello.model, ...models]);
  });

  it("the tenant's summarizer writes a run's summaries, and the client's key goes only with its own requests", async () => {
    const t = await setUp(policy);
    const { mock, url } = provider();
    await greetAndCompact(runOf(t.key, { type: "key", url, key: "clients-key" }));
    expect(mock.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer clients-key"]);
    expect([mock.summaryRequests.length, t.upstream.summaryRequests.length]).toEqual([0, 1]);
    await until(() => mock.otherRequests.length > 0);
    expect(JSON.stringify([mock.otherRequests, t.upstream.summaryRequests]).includes("clients-key")).toBe(false);
  });
});
