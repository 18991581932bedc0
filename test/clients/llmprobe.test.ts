import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../support/process.ts";
import type { Reply, Seen } from "../support/upstream/index.ts";
import { CLIENTS, createSandbox } from "./sandbox.ts";

const SAMPLES: Record<string, unknown> = {
  string: "Paris",
  integer: 2,
  number: 2,
  boolean: true,
  array: [],
  object: {},
};

/** A model that minds its limit and calls the tools that it is offered, so that more of the probes apply. */
function obliging({ body, items }: Seen): Reply {
  const tool = body.tools?.[0]?.function ?? body.tools?.[0];
  const answered = /"(tool|tool_result|function_call_output)"/.test(JSON.stringify(items.at(-1)));
  if (tool && !answered && (body.tool_choice?.type ?? body.tool_choice) !== "none") {
    const fields = Object.entries<any>((tool.parameters ?? tool.input_schema)?.properties ?? {});
    return {
      calls: [{ name: tool.name, args: Object.fromEntries(fields.map(([name, { type }]) => [name, SAMPLES[type]])) }],
    };
  }
  const truncated = (body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens) <= 16;
  return { reasoning: "Easy.", text: '{"answer":"done"}', truncated };
}

async function probe(baseUrl: string, key: string): Promise<{ id: string; outcome: string }[]> {
  using sandbox = createSandbox();
  const args = [baseUrl, "--api-key", key, "--model", "main", "--full", "--no-bench", "--no-save", "--json"];
  // It exits with 1 when any check fails, as some do on a mock.
  const report = await sandbox.run(join(CLIENTS, "node_modules/.bin/llmprobe"), args).catch((error) => error.stdout);
  return JSON.parse(report).conformance.results;
}

test("llmprobe fails nothing through the gateway that it passes directly", async ({ annotate }) => {
  const gateway = await startGateway();
  onTestFinished(gateway.close);
  const [direct, through] = await Promise.all([1, 2].map(() => gateway.setUp({}, { reply: obliging })));
  const passed = (await probe(direct.upstreamUrl, "none"))
    .filter(({ outcome }) => outcome === "pass")
    .map(({ id }) => id);
  const results = await probe(through.baseUrl, through.key);

  expect(passed).toEqual(
    expect.arrayContaining(["chat-streaming", "responses-event-order", "messages-tool-serialization"]),
  );
  const lost = passed.map((id) => results.find((result) => result.id === id) ?? { id, outcome: "not run" });
  expect(lost.filter(({ outcome }) => outcome !== "pass")).toEqual([]);
  await annotate(
    `${passed.length} checks pass directly, ${results.filter(({ outcome }) => outcome === "pass").length} through the gateway`,
  );
});
