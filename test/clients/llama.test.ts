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
    const args = ["--model", LLAMA_MODEL, "--host", "127.0.0.1", "--port", new URL(url).port, "--ctx-size", "8192"];
    const server = spawn(LLAMA_SERVER, [...args, "--seed", "1", "--threads", "1"], { env: {}, stdio: "ignore" });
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

  test.each(DIALECTS)("a %s thread goes on through two compactions", { timeout: 900_000 }, async (dialect) => {
    const tenant = await gateway.setUp();
    const policy = {
      trigger_tokens: 1_500,
      max_wait_seconds: 600,
      summarizers: [{ model: "smollm2", window_tokens: 8_192 }],
    };
    await json(tenant.admin("PUT", "", { upstreams: [{ name: "local", url: `${url}/v1` }], policy }));
    const limit = { [dialect === "responses" ? "max_output_tokens" : "max_tokens"]: 24 };
    const body = requestBody(dialect, [], { model: "smollm2", tools: undefined, stream: true, ...limit });

    const checkpoints = new Set<string>();
    for (let turn = 0; turn < 30 && checkpoints.size < 2; turn++) {
      append(dialect, body, user(`${filler(250, `Note ${turn}`)}\nWhat is this note about?`));
      const response = await tenant.post(dialect, body);
      const text = (await events(response)).map(textOf).join("");
      expect(text).toMatch(/\w/);
      append(dialect, body, reply(text));
      const checkpoint = response.headers.get("x-foldgate-checkpoint");
      if (checkpoint) checkpoints.add(checkpoint);
    }
    expect(checkpoints.size).toBe(2);
    console.log(gateway.logs.join("\n"));
  });
});
