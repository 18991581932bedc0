import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { isStepCount, type LanguageModel, streamText, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { FINISHED, partText, TASK, TOOL, useJobs } from "./job.ts";

const startJob = useJobs();

type Model = (settings: { baseURL: string; apiKey: string }) => LanguageModel;
const chat: Model = (settings) => createOpenAI(settings).chat("main");
const responses: Model = (settings) => createOpenAI(settings).responses("gpt-5.6-sol");
const messages: Model = (settings) => createAnthropic(settings)("claude-opus-5-5");

const contextManagement = [{ type: "compaction", compactThreshold: 12_000 }];
const edits = [{ type: "compact_20260112", trigger: { type: "input_tokens", value: 50_000 } }];

test.each<[string, Model, any, number?]>([
  ["Chat Completions", chat, {}],
  ["Responses, stored", responses, {}],
  ["Responses, not stored, with contextManagement", responses, { openai: { store: false, contextManagement } }, 12_000],
  ["Messages", messages, {}],
  ["Messages with compact_20260112", messages, { anthropic: { contextManagement: { edits } } }, 50_000],
])("Vercel AI SDK: %s", async (_, model, providerOptions, threshold) => {
  const job = await startJob({ trigger: threshold ? 1_000_000 : 12_000, threshold });
  job.readThrough(2);
  const errors: unknown[] = [];
  const result = streamText({
    model: model({ baseURL: job.baseUrl, apiKey: job.key }),
    prompt: TASK,
    tools: {
      [TOOL.name]: tool({ inputSchema: z.object({ part: z.number() }), execute: ({ part }) => partText(part) }),
    },
    providerOptions,
    stopWhen: isStepCount(200),
    maxRetries: 0,
    onError: ({ error }) => void errors.push(error),
  });
  await result.consumeStream();
  expect(errors).toEqual([]);
  expect(await result.text).toContain(FINISHED);
  job.expectCompacted(2);
});
