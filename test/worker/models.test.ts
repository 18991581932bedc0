import { expect, test } from "vitest";
import { resolvePolicy } from "../../src/policy/schema.ts";
import { priceOf, windowOf } from "../../src/providers/models.ts";
import { serve, until } from "../support/worker.ts";

const policy = resolvePolicy();
const own = { name: "own", url: "https://own.example.com/v1" };
const million = { input: 1_000_000, cached: 0, cacheWrite: 0, output: 0 };

test("a window comes from the policy, else from the catalogue", async () => {
  expect(await windowOf(policy, own, "gpt-4")).toBe(8_192);
  expect(await windowOf(policy, undefined, "openai/gpt-4")).toBe(8_192);
  expect(await windowOf(policy, own, "home-made")).toBeUndefined();
  const models = [
    { match: "*", trigger: 5_000 },
    { match: "gpt-*", window_tokens: 50_000 },
  ];
  expect(await windowOf(resolvePolicy({ models }), own, "gpt-4")).toBe(50_000);
});

test("the provider's list is fetched once, and no request waits for it", async () => {
  let calls = 0;
  let released = false;
  const data = [
    { id: "lab/new", context_length: 77_000, pricing: { prompt: "0.000002", completion: "0.00001" } },
    { id: "lab/auto", context_length: null, pricing: { prompt: "-1", completion: "-1" } },
  ];
  const origin = serve(async () => {
    calls++;
    await until(() => released);
    return Response.json({ data });
  }, "openrouter.ai");
  const upstream = { name: "router", url: `${origin}/api/v1` };
  expect(await windowOf(policy, upstream, "lab/new")).toBeUndefined();
  released = true;
  expect(await until(() => windowOf(policy, upstream, "lab/new"))).toBe(77_000);
  expect((await priceOf(policy, upstream, "lab/new"))?.(million)).toBeCloseTo(2);
  expect(await priceOf(policy, upstream, "lab/auto")).toBeUndefined();
  expect(calls).toBe(1);
});

test.each([50_000, 500_000])("prices agree with the catalogue's own sums at %i tokens", async (input) => {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const usage = { input_tokens: input, cache_read_tokens: 30_000, cache_write_tokens: 5_000, output_tokens: 900 };
  for (const model of ["claude-sonnet-4-5", "gpt-5.6-sol", "gpt-4"]) {
    const price = await priceOf(policy, own, model);
    expect(price?.({ input, cached: 30_000, cacheWrite: 5_000, output: 900 })).toBeCloseTo(
      calcPrice(usage, model)?.total_price ?? 0,
      9,
    );
  }
});
