import { describe, expect, it, onTestFinished, vi } from "vitest";
import { DIALECTS, filler, reply, requestBody, user } from "../../support/threads.ts";
import type { Seen } from "../../support/upstream/index.ts";
import { json, setUp, until } from "../../support/worker.ts";
import { agent, CHECKPOINT, last, TRIGGER } from "./helpers.ts";
import { counted } from "./observe.ts";

const error = (status: number, message: string, more: object = {}) =>
  Response.json({ error: { type: "invalid_request_error", message, ...more } }, { status });
const above = (tokens: number, refuse: () => Response) => ({
  reply: (seen: Seen) => (seen.tokens > tokens ? refuse() : "Fine."),
});

const UNEXPLAINED = ["At most 20 images may be provided in one request.", "输入内容过长", "Unprocessable"];

describe("a history that is too large", () => {
  it.each([
    [400, "The input (9000 tokens) is longer than the model's context length (2000 tokens)."],
    [400, "This model's maximum prompt length is 2000 but the request contains 9000 tokens."],
    [400, "Input is too long for requested model."],
    [400, "Your request exceeded model token limit: 2000"],
    [400, "invalid params, context window exceeds limit"],
    [400, "Input length 9000 exceeds the maximum allowed input length of 2000"],
    [400, "input length and `max_tokens` exceed context limit: 9000 + 100 > 2000"],
    [400, "At most 20 images may be provided in one request."],
    [400, "输入内容过长"],
    [422, "Unprocessable"],
    [413, "<html>nginx</html>"],
    [413, "Request body too large for the load balancer"],
    [422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 2048. Given: 5000 `inputs` tokens"],
    [400, "prompt_tokens (5000) + max_tokens (200) is over 2048"],
    [400, "max_tokens must be at least 1, got -186."],
    [400, "The prompt exceeds the token budget."],
    [500, "the number of tokens in the prompt is larger than the context size"],
  ])("is folded and tried again after %i %s", async (status, message) => {
    const t = await setUp(
      {},
      above(2_000, () => error(status, message)),
    );
    const a = agent(t, "chat").grow(12);
    const response = await a.post();
    const retries = UNEXPLAINED.includes(message) ? ["unexplained", "overflow"] : ["overflow"];
    expect([response.status, response.headers.get("x-foldgate-retry")]).toEqual([200, retries.join(", ")]);
    await json(response);
    expect((await a.grow(1, 20).send()).checkpoint).toBe(response.headers.get("x-foldgate-checkpoint"));
    // Where no reason is given, the fold stays only once a second request has needed it.
    expect(t.upstream.requests).toHaveLength(retries.length === 1 ? 3 : 6);
  });

  it.each([
    ["chat", { choices: [{ error: { code: 400, message: "No." }, finish_reason: "error" }] }],
    ["responses", { status: "failed", error: { message: "No." }, error_type: "context_length_exceeded" }],
  ] as const)("is seen in a %s error that comes in a 200", async (dialect, body) => {
    const t = await setUp(
      {},
      above(2_000, () => Response.json(body)),
    );
    expect((await agent(t, dialect).grow(12).send()).checkpoint).toMatch(/^cmp_/);
  });
});

it.each([
  [400, "API key not valid. Please pass a valid API key."],
  [400, "Your credit balance is too low to access the API."],
  [413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 9000"],
  [400, "The response was filtered due to the prompt triggering our content management policy."],
  [400, "Invalid prompt: your prompt was flagged as potentially violating our usage policy."],
  [400, "max_tokens is too large: 900000. This model supports at most 16384 completion tokens."],
  [400, "Unsupported parameter: 'temperature' is not supported with this model."],
  [504, "upstream request: context deadline exceeded"],
  [403, "Input is too long for your plan."],
  [400, "max_tokens must be at least 1, got -1."],
  [400, "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"],
  [400, "Budget has been exceeded! Current cost: 9.8, Max budget: 9.0"],
  [400, "This organization has been disabled."],
  [400, "Access denied, please make sure your account is in good standing."],
  [400, "系统检测到输入或生成内容可能包含不安全或敏感内容"],
  [400, "您的账户已欠费"],
  [200, "Concurrency limit exceeded for account, please retry later"],
  [200, "Retries exceeded"],
])("no fold answers %i %s", async (status, message) => {
  const t = await setUp({}, { reply: () => error(status, message) });
  const response = await agent(t, "chat").grow(12).post();
  expect([response.status, (await response.json<any>()).error.message]).toEqual([status, message]);
  expect([t.upstream.requests.length, t.upstream.summaryRequests.length]).toEqual([1, 0]);
});

it.each([
  [400, String.raw`{"error":{"message":"\u5185\u5bb9\u654f\u611f"}}`],
  [404, JSON.stringify({ error: { metadata: { raw: JSON.stringify({ message: "Retries exceeded" }, null, 2) } } })],
  [409, `{"detail":"Error - {'message': 'Retries exceeded'}"}`],
])("no fold answers the escaped or quoted error %i %s", async (status, body) => {
  const t = await setUp({}, { reply: () => new Response(body, { status }) });
  expect(await (await agent(t, "chat").grow(12).post()).text()).toBe(body);
  expect(t.upstream.requests).toHaveLength(1);
});

describe("an overflow that is refused folded too", () => {
  it("backs off", async () => {
    const t = await setUp({}, { reply: () => error(400, "messages.24.content.0: image exceeds 5 MB maximum") });
    const a = agent(t, "chat").grow(12);
    for (let i = 0; i < 4; i++) await (await a.post()).text();
    const calls = () => [t.upstream.requests.length, t.upstream.summaryRequests.length];
    expect(calls()).toEqual([5, 1]);
    // Once the history has gone on, a smaller checkpoint is tried, and then there is nothing left to halve.
    for (let i = 0; i < 3; i++) await (await a.add(reply("No."), user("Again.")).post()).text();
    expect(calls()).toEqual([9, 2]);
  });

  it.each(["goes on", "waits"])("is folded further when the client %s", async (how) => {
    const t = await setUp(
      {},
      above(3_000, () => error(400, "prompt is too long")),
    );
    const a = agent(t, "chat").grow(40).grow(1, 5_000);
    const first = await a.post();
    await first.text();
    expect([first.status, t.upstream.requests.length]).toEqual([400, 2]);
    const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + (how === "waits" ? 31_000 : 0));
    onTestFinished(() => later.mockRestore());
    if (how === "goes on") a.add(user("Go on."));
    expect((await a.send()).checkpoint).toMatch(/^cmp_/);
  });
});

it("a withdrawn checkpoint that the history has outgrown is made anew before the swap", async () => {
  const t = await setUp({ trigger_tokens: 20_000 });
  const a = await agent(t, "chat").start();
  t.upstream.options.reply = () => error(400, "Bad tool schema.");
  await (await a.grow(6).post()).text();
  t.upstream.options.reply = "Fine.";
  expect((await a.grow(38).send()).checkpoint).toBeNull();
  await a.prepared(2);
  expect((await a.grow(10).send()).checkpoint).toMatch(/^cmp_/);
  expect(last(t).tokens).toBeLessThan(10_000);
});

describe.each(DIALECTS)("a %s refusal that a fold does not mend", (dialect) => {
  it("gives the error of the unfolded request, withdraws the swap, and backs off", async () => {
    const t = await setUp({}, { reply: () => error(400, `Error ${t.upstream.requests.length}`) });
    const a = agent(t, dialect).grow(12);
    const first = await a.post();
    expect([first.status, first.headers.get("x-foldgate-checkpoint")]).toEqual([400, null]);
    expect(await first.text()).toContain("Error 2");
    expect(last(t).raw).toContain(CHECKPOINT);
    await (await a.grow(1).post()).text();
    expect([t.upstream.requests.length, t.upstream.summaryRequests.length]).toEqual([5, 1]);

    const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 31_000);
    onTestFinished(() => later.mockRestore());
    await (await a.post()).text();
    expect([t.upstream.requests.length, t.upstream.summaryRequests.length]).toEqual([8, 1]);
    t.upstream.options.reply = "Fine.";
    expect((await a.send()).checkpoint).toBeNull();
    expect(last(t).raw).toBe(JSON.stringify(a.body));
  });

  it("is not tried folded where there is nothing to fold", async () => {
    const t = await setUp({}, { reply: () => error(400, "No.") });
    const response = await t.post(dialect, requestBody(dialect, [user(filler(3_000))]), {
      "x-foldgate-thread": "work",
    });
    expect([response.status, t.upstream.requests.length]).toEqual([400, 1]);
  });
});

it("stops asking a model for reasoning that it has refused", async () => {
  const refuse = () => error(400, "Encrypted content is not supported with this model.", { param: "include" });
  const t = await setUp({}, { reply: (seen) => (seen.body.include ? refuse() : "Fine.") });
  const send = () => t.post("responses", { model: "main", input: "Hello" });
  expect((await send()).headers.get("x-foldgate-retry")).toBe("reasoning");
  await json(send());
  expect(t.upstream.requests.map(({ body }) => !!body.include)).toEqual([true, false, false]);
});

describe("usage that is not the context's size", () => {
  const usage = { input_tokens: 1_000, cache_read_input_tokens: 30_000, output_tokens: 5 };
  it.each([
    [
      "messages",
      { content: [], usage: { ...usage, server_tool_use: { web_fetch_requests: 0, web_search_requests: 4 } } },
    ],
    ["messages", { content: [{ type: "mcp_tool_use", id: "m" }], usage }],
    ["responses", { output: [{ type: "web_search_call" }], usage: { input_tokens: 31_000, output_tokens: 5 } }],
  ] as const)("is billed, and folds nothing, after a %s server tool %#", async (dialect, body) => {
    const t = await setUp(TRIGGER);
    const a = agent(t, dialect).grow(5);
    t.upstream.reply(() => Response.json(body));
    await a.send();
    await counted(t, { input_tokens: 31_000 });
    expect((await a.facts()).tokens).toBeLessThan(4_000);
    expect((await a.add(reply("Found."), user("Go on.")).send()).checkpoint).toBeNull();
    expect(t.upstream.summaryRequests).toEqual([]);
  });

  it("teaches the window of a server that drops old messages", async () => {
    const t = await setUp({}, { reply: (seen) => ({ text: "Fine.", usage: { input: Math.min(seen.tokens, 3_900) } }) });
    const a = agent(t, "chat").grow(20);
    for (const requests of [1, 2]) {
      await a.grow(1).send();
      await counted(t, { requests });
    }
    await a.grow(1).send();
    expect(last(t).tokens).toBeLessThan(4_096);
    expect(last(t).raw).toContain("Fix the build.");
  });

  it("teaches it at once where the count is plainly a full window", async () => {
    const t = await setUp({}, { reply: (seen) => ({ text: "Fine.", usage: { input: Math.min(seen.tokens, 4_090) } }) });
    const a = agent(t, "chat").grow(50);
    await a.send();
    await counted(t, { requests: 1 });
    expect((await a.grow(1).send()).checkpoint).toMatch(/^cmp_/);
  });

  it.each<[string, boolean, (turn: number, seen: Seen) => number]>([
    ["leaves out old reasoning", false, (turn) => 1_500 + 270 * turn],
    ["lets reasoning go at times", false, (turn) => 2_000 + 150 * turn + (turn % 2) * 400],
    ["counts cheaply", false, (_, seen) => Math.round(seen.tokens * 0.4)],
    ["counts only what is new", false, () => 1_100],
    ["stays at its window", true, (turn) => 3_700 - (turn % 3) * 100],
  ])("in a chat with a server that %s, teaches a window: %s", async (_, teaches, count) => {
    let turn = 0;
    const t = await setUp({}, { reply: (seen) => ({ text: "Fine.", usage: { input: count(turn, seen), cached: 0 } }) });
    const a = agent(t, "chat").add(reply(filler(6_000)), user("And?"));
    let checkpoint = null;
    while (turn < 8 && !checkpoint) {
      a.add(reply(filler(400, `answer ${turn}`), filler(600, `thought ${turn}`)), user(`Question ${turn}`));
      ({ checkpoint } = await a.send());
      await until(async () => (await a.facts())?.series.length > turn);
      turn++;
    }
    expect(!!checkpoint).toBe(teaches);
  });

  it("teaches nothing where a server leaves cached tokens out", async () => {
    const t = await setUp(
      {},
      { reply: (seen) => ({ text: "Fine.", usage: { input: seen.tokens - seen.cached, cached: 0 } }) },
    );
    const a = agent(t, "chat").grow(20);
    for (let requests = 1; requests <= 4; requests++) {
      expect((await a.grow(3).send()).checkpoint).toBeNull();
      await counted(t, { requests });
    }
  });
});

it.each([
  ["a title", [user("Name this thread.")]],
  ["a question", [user("Rate this."), reply("Which?"), user("The last step.")]],
])("%s under the thread's id leaves its size, model and checkpoint alone", async (_, entries) => {
  const t = await setUp(TRIGGER);
  const a = agent(t, "chat").grow(12);
  const { checkpoint } = await a.send();
  await counted(t, { requests: 1 });
  const { tokens } = await a.facts();
  for (const requests of [2, 3]) {
    await json(t.post("chat", requestBody("chat", entries, { model: "small" }), { "x-foldgate-thread": "work" }));
    await counted(t, { requests });
  }
  const [listed] = (await json(t.admin("GET", "/threads"))).data;
  const shown = await a.facts();
  for (const thread of [listed, shown]) expect(thread).toMatchObject({ model: "main", tokens, requests: 3 });
  expect(shown.series.at(-1).checkpoint).toBe(checkpoint);
  expect(await (await t.admin("POST", "/threads/work/export", { reason: "A test" })).text()).toContain(
    "Fix the build.",
  );
});
