import {
  Agent,
  OpenAIResponsesCompactionSession,
  OpenAIResponsesModel,
  run,
  setTracingDisabled,
  tool,
} from "@openai/agents";
import OpenAI from "openai";
import { expect, test } from "vitest";
import * as z from "zod";
import { FINISHED, partText, TASK, TOOL, useJobs } from "./job.ts";

const startJob = useJobs();
setTracingDisabled(true);

test.each([
  ["previous_response_id", true],
  ["input", false],
])("@openai/agents: the compaction session compacts by %s", async (field, store) => {
  const job = await startJob({ trigger: 60_000 });
  const client = new OpenAI({ baseURL: job.baseUrl, apiKey: job.key, maxRetries: 0 });
  const agent = new Agent({
    name: "Reader",
    instructions: "Be brief.",
    model: new OpenAIResponsesModel(client, "main"),
    modelSettings: { store },
    tools: [tool({ ...TOOL, parameters: z.object({ part: z.number() }), execute: ({ part }) => partText(part) })],
  });
  const session = new OpenAIResponsesCompactionSession({ client });

  for (const prompt of [TASK, "Read on.", "Read the rest."]) {
    job.read(12);
    expect((await run(agent, prompt, { session, maxTurns: 20 })).finalOutput).toBe(FINISHED);
  }
  const asked = job.sent.filter(({ path }) => path === "/v1/responses/compact");
  expect(asked.map(({ body }) => field in body)).toEqual([true, true, true]);
  expect((await session.getItems()).at(-1)?.type).toBe("compaction");
  job.expectCompacted(2);
});
