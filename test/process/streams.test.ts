// Over real sockets, where a stream is piped inside the runtime and a hang-up is a closed connection.
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type Gateway, json, startGateway, until } from "../support/process.ts";
import { DIALECTS, requestBody, user } from "../support/threads.ts";

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.close());

describe.each(DIALECTS)("a %s stream", (dialect) => {
  const body = requestBody(dialect, [user("Hello")], { stream: true, stream_options: { include_usage: true } });

  it("hands on each event before the next one exists", async () => {
    const t = await gateway.setUp();
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    const event = (n: number) => new TextEncoder().encode(`data: {"n":${n}}\n\n`);
    t.upstream.reply(() => new Response(readable, { headers: { "content-type": "text/event-stream" } }));
    void writer.write(event(0));
    const reader = (await t.post(dialect, body)).body?.getReader();
    for (let n = 0; n < 5; n++) {
      expect((await reader?.read())?.value).toEqual(event(n));
      await writer.write(event(n + 1));
    }
    await writer.close();
  });

  it("is counted with the usage at its far end", async () => {
    const t = await gateway.setUp({}, { reply: { text: "word ".repeat(40_000), usage: { input: 777, output: 55 } } });
    await (await t.post(dialect, body, { "x-foldgate-thread": "long" })).text();
    await until(async () => (await t.admin("GET", "/threads/long")).ok);
    expect((await json(t.admin("GET", "/threads/long"))).tokens).toBe(777);
  });

  it("cancels the upstream when the client hangs up", async () => {
    const t = await gateway.setUp();
    let cancelled = false;
    const drip = new ReadableStream({
      pull: (controller) => setTimeout(20).then(() => controller.enqueue(new TextEncoder().encode("data: {}\n\n"))),
      cancel() {
        cancelled = true;
      },
    });
    t.upstream.reply(() => new Response(drip, { headers: { "content-type": "text/event-stream" } }));
    const abort = new AbortController();
    await (await t.post(dialect, body, {}, abort.signal)).body?.getReader().read();
    abort.abort();
    expect(await until(() => cancelled, 15_000)).toBe(true);
  });
});
