// What a model has written counts towards usage and caps, whether or not its reply reports it.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { estimateTokens } from "../../../src/compaction/tokens.ts";
import { Ends } from "../../../src/gateway/relay/stream-ends.ts";
import { DIALECTS, filler, requestBody, user } from "../../support/threads.ts";
import { json, setUp, type TestTenant, until } from "../../support/worker.ts";
import { counted, usage } from "../gateway/observe.ts";
import { setUpTwo } from "../gateway/two-upstreams.ts";

const text = filler(1_000);
const hello = [user("Hello")];

async function expectOutput(t: TestTenant, written: string) {
  await counted(t, { requests: 1 });
  expect((await usage(t)).output_tokens / estimateTokens(written)).toBeCloseTo(1, 1);
}

describe.each(DIALECTS)("in %s", (dialect) => {
  test.each([
    { stream: false, store: false },
    { stream: true, store: false },
    { stream: true, store: true },
  ])("a reply with no usage is estimated: %j", async (fields) => {
    const t = await setUp({}, { reply: { text, usage: null } });
    await (await t.post(dialect, requestBody(dialect, hello, fields))).text();
    await expectOutput(t, text);
  });

  test("a stream that its client leaves counts with what was written until then", async () => {
    const t = await setUp({}, { reply: { text: `${text} ☂`, hang: "body", usage: { output: 1 } } });
    const add = vi.spyOn(Ends.prototype, "add");
    onTestFinished(() => add.mockRestore());
    const leaving = new AbortController();
    const { body } = await t.post(dialect, requestBody(dialect, hello, { stream: true }), {}, leaving.signal);
    const reading = new Response(body).text().catch(() => undefined);
    // The gateway reads its copy of a stream only now and then.
    await until(() => add.mock.calls.some(([chunk]) => new TextDecoder().decode(chunk).includes("☂")));
    leaving.abort();
    await reading;
    await expectOutput(t, text);
  });

  test("a reported count is taken as it is", async () => {
    const t = await setUp({}, { reply: { text, usage: { output: 7 } } });
    const fields = {
      stream: true,
      store: false,
      ...(dialect === "chat" && { stream_options: { include_usage: true } }),
    };
    await (await t.post(dialect, requestBody(dialect, hello, fields))).text();
    await counted(t, { requests: 1, output_tokens: 7 });
  });
});

test("a long Chat stream that asks for no usage reaches a cap", async () => {
  const t = await setUp({ models: [{ match: "*", price: { input: 0, output: 1_000 } }], daily_usd: 4 });
  const event = (delta: object, finish_reason?: string) =>
    `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
  const word = event({ tool_calls: [{ function: { arguments: " word" } }] });
  const chunks = [...Array(50).fill(word.repeat(100)), event({}, "stop")].map((chunk) =>
    new TextEncoder().encode(chunk),
  );
  t.upstream.reply(
    () => new Response(ReadableStream.from(chunks), { headers: { "content-type": "text/event-stream" } }),
  );
  const ask = () => t.post("chat", requestBody("chat", hello, { stream: true }));
  await (await ask()).text();
  await expectOutput(t, " word".repeat(5_000));
  await until(async () => (await json(t.admin("GET", "/overview"))).caps[0].reached);
  expect((await ask()).status).toBe(429);
});

test("a reply that its client leaves while it is held for a fallback's sake counts with its input", async () => {
  const { t, main } = await setUpTwo();
  const leaving = new AbortController();
  main.reply((seen) => {
    const pull = async (controller: ReadableStreamDefaultController) => {
      await until(() => seen.cancelled);
      controller.error(new Error("Cancelled"));
    };
    return new Response(new ReadableStream({ pull }), { headers: { "content-type": "text/event-stream" } });
  });
  const pending = t.post("chat", requestBody("chat", [user(text)], { stream: true }), {}, leaving.signal);
  await until(() => main.requests[0]);
  leaving.abort();
  await pending.catch(() => undefined);
  await counted(t, { requests: 1, errors: 0 });
  expect((await usage(t)).input_tokens).toBeGreaterThan(900);
});
