// A real model behind a real server, as upstream and as summarizer. This shows that the wire works. A model this small
// says nothing about the quality of summaries.
import { spawn } from "node:child_process";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { events, type Gateway, json, serve, startGateway, until } from "../support/process.ts";
import { append, DIALECTS, filler, reply, requestBody, user } from "../support/threads.ts";
import { LLAMA_MODEL, LLAMA_SERVER } from "./install.ts";

const textOf = (event: any) =>
  event.choices?.[0]?.delta.content ??
  event.delta?.text ??
  (event.type === "response.output_text.delta" ? event.delta : "");

describe.skipIf(!process.env.FOLDGATE_TEST_LLAMA)("llama.cpp (set FOLDGATE_TEST_LLAMA=1)", () => {
  let gateway: Gateway;
  let url: string;
  let stop: () => void;

  beforeAll(async () => {
    const spare = await serve(() => new Response());
    spare.close();
    url = spare.url;
    const args = [
      "--model",
      LLAMA_MODEL,
      "--host",
      "127.0.0.1",
      "--port",
      new URL(url).port,
      "--ctx-size",
      "8192",
      "--threads",
      "1",
    ];
    // A model this small may ramble on to its limit, and the gateway rightly rejects a summary that is cut off.
    const oneSentence = 'root ::= [A-Z] [a-zA-Z0-9 ,]{20,120} "."';
    const server = spawn(LLAMA_SERVER, [...args, "--temp", "0", "--grammar", oneSentence], {
      env: {},
      stdio: "ignore",
    });
    stop = () => server.kill();
    await until(() =>
      fetch(`${url}/health`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    gateway = await startGateway();
  });

  afterAll(async () => {
    stop();
    await gateway.close();
  });

  test.each(DIALECTS)("a %s thread is folded and goes on", { timeout: 1_800_000 }, async (dialect) => {
    const tenant = await gateway.setUp();
    const summarizers = [{ model: "smollm2", window_tokens: 8_192, timeout_seconds: 600 }];
    // A short prompt and a short answer keep this quick on one core.
    const instructions = "Say in one sentence what the conversation is about.";
    const policy = { trigger_tokens: 1_000, max_wait_seconds: 600, summarizers, instructions };
    await json(tenant.admin("PUT", "", { upstreams: [{ name: "local", url: `${url}/v1` }], policy }));
    const limit = { [dialect === "responses" ? "max_output_tokens" : "max_tokens"]: 16 };
    const notes = [1, 2, 3, 4].flatMap((n) => [user(`Read me note ${n}.`), reply(filler(250, `Note ${n}`))]);
    const body = requestBody(dialect, notes, { model: "smollm2", tools: undefined, stream: true, ...limit });

    const checkpoints = [];
    for (const question of ["What were the notes about?", "What is the capital of France?"]) {
      const response = await tenant.post(dialect, append(dialect, body, user(question)));
      const text = (await events(response)).map(textOf).join("");
      expect(text).toMatch(/\w/);
      append(dialect, body, reply(text));
      checkpoints.push(response.headers.get("x-foldgate-checkpoint"));
    }
    const logged = await until(() =>
      gateway.logs.find((line) => line.includes(tenant.name) && line.includes('"compaction"')),
    );
    expect(JSON.parse(logged), logged).toMatchObject({ outcome: "summarized", checkpoint: checkpoints[0] });
    expect(checkpoints).toEqual([expect.stringMatching(/^cmp_/), checkpoints[0]]);
  });
});
