import OpenAI from "openai";
import { expect, test } from "vitest";
import { FINISHED, partText, TASK, TOOL, useJobs } from "./job.ts";

const startJob = useJobs();
const THRESHOLD = 12_000;

/** With `asks`, the tenant's trigger is out of reach, so that only the client's own wish can compact. */
async function start(asks = false) {
  const job = await startJob({ trigger: asks ? 1_000_000 : THRESHOLD, threshold: THRESHOLD });
  job.readThrough(2);
  return { job, openai: new OpenAI({ baseURL: job.baseUrl, apiKey: job.key, maxRetries: 0 }) };
}

const request = { model: "main", tools: [{ type: "function", strict: true, ...TOOL }] } as any;
const task = (): any[] => [{ role: "user", content: TASK }];
const resultsFor = (output: any[]): any[] =>
  output
    .filter(({ type }) => type === "function_call")
    .map((call) => ({
      type: "function_call_output",
      call_id: call.call_id,
      output: partText(JSON.parse(call.arguments).part),
    }));

test("openai for Node: runTools over streamed Chat Completions", async () => {
  const { job, openai } = await start();
  const tool = { ...TOOL, parse: JSON.parse, function: ({ part }: any) => partText(part) } as any;
  const runner = openai.chat.completions.runTools(
    { model: "main", stream: true, messages: task(), tools: [{ type: "function", function: tool }] },
    { maxChatCompletions: 100 },
  );
  expect(await runner.finalContent()).toBe(FINISHED);
  job.expectCompacted(2);
});

test("openai for Node: a Chat Completions client that keeps only the newest item", async () => {
  const { job, openai } = await start();
  let messages = task();
  for (;;) {
    const tools = [{ type: "function", function: TOOL } as const];
    const { choices, compaction }: any = await openai.chat.completions.create({ model: "main", messages, tools });
    if (compaction) messages = [compaction];
    const [call] = choices[0].message.tool_calls ?? [];
    if (!call) break;
    const content = partText(JSON.parse(call.function.arguments).part);
    messages.push(choices[0].message, { role: "tool", tool_call_id: call.id, content });
  }
  expect(messages[0].type).toBe("compaction");
  job.expectCompacted(2);
});

test("openai for Node: streamed Responses with context_management, pruned at each item", async () => {
  const { job, openai } = await start(true);
  const context_management = [{ type: "compaction", compact_threshold: THRESHOLD }];
  let input = task();
  for (;;) {
    const stream = openai.responses.stream({ ...request, input, context_management, store: false });
    const { output } = await stream.finalResponse();
    const results = resultsFor(output);
    input = [...(output[0].type === "compaction" ? [] : input), ...output, ...results];
    if (results.length === 0) break;
  }
  expect(input[0].type).toBe("compaction");
  expect(input.at(-1).content[0].text).toBe(FINISHED);
  job.expectCompacted(2);
});

test.each(["previous_response_id", "conversation"])("openai for Node: Responses held by %s", async (field) => {
  const { job, openai } = await start();
  const conversation = field === "conversation" ? (await openai.conversations.create()).id : undefined;
  let response: any;
  for (let input = task(); input.length > 0; input = resultsFor(response.output)) {
    response = await openai.responses
      .stream({ ...request, input, [field]: conversation ?? response?.id })
      .finalResponse();
  }
  expect((await openai.responses.retrieve(response.id)).output_text).toBe(FINISHED);
  job.expectCompacted(2);
});

test("openai for Node: responses.compact", async () => {
  const { job, openai } = await start(true);
  let input = task();
  for (;;) {
    const { output, usage } = await openai.responses.create({ ...request, input, store: false });
    const results = resultsFor(output);
    if (results.length === 0) break;
    input.push(...output, ...results);
    if (Number(usage?.input_tokens) > THRESHOLD)
      input = (await openai.responses.compact({ model: "main", input })).output;
  }
  job.expectCompacted(2);
});
