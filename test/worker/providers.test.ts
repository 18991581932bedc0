import { expect, test } from "vitest";
import { resolvePolicy } from "../../src/policy/schema.ts";
import { learnTraits, traitsOf } from "../../src/providers/index.ts";
import { learnWindow, priceOf, windowOf } from "../../src/providers/models.ts";
import { serve } from "../support/worker.ts";

const url = `${serve(() => Response.json({ data: [] }))}/v1`;
const policy = resolvePolicy();
const upstreamOf = (tenant: string) => ({ tenant, name: "own", url });

test("a trait that is learned holds for one model of one tenant's upstream", () => {
  const [mine, theirs] = [upstreamOf("mine"), upstreamOf("theirs")];
  learnTraits(mine, "prod", { reasons: false });
  learnTraits(mine, "prod", { bindsThinking: true });
  expect(traitsOf(mine, "prod")).toMatchObject({ reasons: false, bindsThinking: true });
  expect([traitsOf(mine, "staging").reasons, traitsOf(theirs, "prod").reasons]).toEqual([true, true]);
});

test("a window that is learned lowers the stated one, and yields to the policy's", async () => {
  const [mine, theirs] = [upstreamOf("mine"), upstreamOf("theirs")];
  for (const model of ["gpt-4o", "gpt-4", "home-made"]) learnWindow(mine, model, 16_000);
  const windows = ["gpt-4o", "gpt-4", "home-made"].map((model) => windowOf(policy, mine, model));
  expect(await Promise.all(windows)).toEqual([16_000, 8_192, 16_000]);
  expect(await windowOf(policy, theirs, "gpt-4o")).toBe(128_000);
  expect(await windowOf(resolvePolicy({ models: [{ match: "*", window_tokens: 50_000 }] }), mine, "gpt-4o")).toBe(
    50_000,
  );
});

test.each([
  ["gpt-4.1", false],
  ["gpt-35-turbo", false],
  ["azure/gpt-4o", false],
  ["ft:gpt-4o-mini-2024-07-18:acme::a1", false],
  ["gpt-5-chat-latest", false],
  ["ft:o4-mini-2025-04-16:acme::a1", true],
  ["gpt-6-luna", true],
  ["prod-eu", true],
])("%s may be asked for encrypted reasoning: %s", (model, reasons) => {
  expect(traitsOf(upstreamOf("any"), model).reasons).toBe(reasons);
});

test("a model that is newer than the catalogue has its family's window, and no price but a published one", async () => {
  const models = ["claude-opus-5-6", "us.anthropic.claude-fable-5-2", "gpt-6.3-luna", "ft:gpt-4o:acme::a1", "claude-x"];
  expect(await Promise.all(models.map((model) => windowOf(policy, undefined, model)))).toEqual([
    1_000_000,
    1_000_000,
    1_050_000,
    128_000,
    undefined,
  ]);
  expect(await priceOf(policy, undefined, "gpt-6.3-luna")).toBeUndefined();
  const price = await priceOf(policy, undefined, "gpt-6.2-sol");
  const cost = (input: number) => price?.({ input, cached: 0, cacheWrite: 0, output: 100_000 });
  expect([cost(100_000), cost(500_000)]).toEqual([1.2, 3.5]);
});

test.each(["claude-opus-5-6", "anthropic/claude-opus-5.6"])("%s, Claude Code's default, has a price", async (model) => {
  const price = await priceOf(policy, undefined, model);
  expect(price?.({ input: 3_000_000, cached: 1_000_000, cacheWrite: 1_000_000, output: 1_000_000 })).toBe(29.2);
});

test.each([
  ["claude-opus-5-6", true],
  ["claude-fable-5-1", true],
  ["anthropic/claude-haiku-5.5", true],
  ["us.anthropic.claude-sonnet-6-v1:0", true],
  ["~anthropic/claude-opus-latest", true],
  ["claude-opus-5", false],
  ["claude-fable-5-20260609", false],
  ["claude-sonnet-4-5-20250929", false],
  ["claude-3-7-sonnet-latest", false],
  ["kimi-for-coding", false],
  ["house-model", false],
])("%s binds its thinking to the history: %s", (model, binds) => {
  expect(traitsOf(upstreamOf("any"), model).bindsThinking).toBe(binds);
});
