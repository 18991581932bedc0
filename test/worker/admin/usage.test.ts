import { expect, test } from "vitest";
import type { Turn } from "../../../src/tenants/types.ts";
import { json, setUp, type TestTenant } from "../../support/worker.ts";
import { refusal, reportThread, threadKey, turn } from "./support.ts";

const models = [
  { match: "big", price: { input: 10, output: 50, cache_read: 1, cache_write: 12.5 } },
  { match: "cheap", price: { input: 1, output: 2 } },
];
const totals = async (t: TestTenant) => (await json(t.admin("GET", "/usage"))).totals;

/** A thread that grows by 10,000 tokens a turn with a perfect cache, and is folded to 30,000 at `foldAt`. */
function grow(length: number, foldAt: number, fields: Partial<Turn> = {}) {
  let size = 0;
  let checkpoint: string | null = null;
  return Array.from({ length }, (_, index) => {
    const swap = size + 10_000 >= foldAt;
    const cached = swap ? 10_000 : size;
    size = swap ? 30_000 : size + 10_000;
    if (swap) checkpoint = `cp${index}`;
    const sizes = { input: size, cached, cacheWrite: size - cached, added: 10_000, unfolded: (index + 1) * 10_000 };
    return turn(index + 1, { ...sizes, swap, checkpoint, ...fields });
  });
}

test("a thread that was never folded saves nothing", async () => {
  const t = await setUp({ models });
  await reportThread(t, { turns: grow(40, Infinity) });
  expect(await totals(t)).toMatchObject({
    requests: 40,
    input_tokens: 8_200_000,
    baseline_input_tokens: 8_200_000,
    net_saving_usd: 0,
  });
});

test("a thread that ends just after its swap has a negative saving", async () => {
  const t = await setUp({ models });
  const calls = [{ upstream: "main", model: "cheap", input: 80_000, cached: 0, output: 2_000 }];
  const compaction = { id: 1, at: Date.now(), outcome: "summarized", checkpoint: "cp9", durationMs: 1, calls } as const;
  await reportThread(t, { turns: grow(10, 100_000), compactions: [compaction] });
  // The swap reads 10k and writes 20k ($0.26), where the client would have read 90k and written 10k ($0.215).
  const counts = await totals(t);
  expect(counts.net_saving_usd).toBeCloseTo(0.215 - 0.26 - 0.084, 9);
  expect(counts.net_saving_usd).toBeCloseTo(counts.baseline_cost_usd - counts.cost_usd - counts.summarizer_cost_usd, 9);
  expect(counts).toMatchObject({ compactions: 1, swaps: 1, summarizer_input_tokens: 80_000 });
});

test.each([
  ["big", 0, 244_800],
  ["big", 200_000, 180_000],
  ["gpt-5.6-sol", 1_050_000, 244_800],
])("the baseline for %s with a window of %i compacts by itself at %i", async (model, window, limit) => {
  const t = await setUp({ models });
  await reportThread(t, { turns: grow(1_000, 100_000, { model, window }) });
  const counts = await totals(t);
  expect(counts.baseline_input_tokens / 1_000 / limit).toBeCloseTo(0.5, 1);
  expect(counts.net_saving_usd).toBeGreaterThan(0);
});

test("shadow mode foretells about what a real run saves, and claims none of it", async () => {
  const [shadow, real] = await Promise.all([setUp({ models }), setUp({ models })]);
  await reportThread(shadow, { turns: grow(24, Infinity, { mode: "shadow" }) });
  await reportThread(real, { turns: grow(24, 100_000) });
  const [foretold, saved] = [await totals(shadow), await totals(real)];
  expect(foretold).toMatchObject({ net_saving_usd: 0, shadow_requests: 24, shadow_compactions: saved.swaps });
  expect(foretold.shadow_saved_tokens / (saved.baseline_input_tokens - saved.input_tokens)).toBeCloseTo(0.95, 1);
  expect(foretold.shadow_saving_usd).toBeGreaterThan(saved.net_saving_usd / 2);
  expect(foretold.shadow_saving_usd).toBeLessThan(saved.net_saving_usd);
});

test("reports count once however they are split and repeated, and again after the thread came back", async () => {
  const [whole, split] = await Promise.all([setUp({ models }), setUp({ models })]);
  const turns = grow(60, 100_000);
  await reportThread(whole, { turns });
  for (const [from, to] of [
    [0, 9],
    [0, 10],
    [5, 41],
    [0, 3],
    [41, 60],
  ])
    await reportThread(split, { turns: turns.slice(from, to) });
  const once = await totals(whole);
  for (const [field, value] of Object.entries(await totals(split))) expect(value, field).toBeCloseTo(once[field], 6);
  await reportThread(split, { createdAt: 2_000, turns: turns.slice(0, 2) });
  await reportThread(split, { turns });
  expect((await totals(split)).requests).toBe(62);
});

test("usage is grouped, filtered and paged, and names the models without a price", async () => {
  const t = await setUp();
  const at = Date.parse("2026-03-02T12:00:00Z");
  await reportThread(t, {
    turns: [turn(1, { at, model: "gpt-4", input: 1_000_000 }), turn(2, { at: at + 86_400_000, model: "home-made" })],
  });
  await reportThread(t, { key: threadKey(2), owner: "zoë", listed: false, turns: [turn(1, { at, model: "gpt-4" })] });
  const usage = (query: string) => json(t.admin("GET", `/usage?from=2026-03-01&to=2026-03-03&${query}`));
  expect(await usage("limit=1")).toMatchObject({
    estimate: true,
    unpriced_models: ["home-made"],
    totals: { requests: 3, unpriced_calls: 1 },
    data: [{ day: "2026-03-02", owner: "dev", model: "gpt-4", cost_usd: 30 }],
    next_cursor: "1",
  });
  expect((await usage("by=owner&cursor=1")).data).toMatchObject([{ day: null, owner: "zoë", requests: 1 }]);
  expect((await usage("model=gpt-4&owner=dev")).totals.requests).toBe(1);
  const overview = await json(t.admin("GET", "/overview?from=2026-03-01&to=2026-03-03"));
  expect(overview).toMatchObject({
    threads: 1,
    api_keys: 1,
    days: [{ requests: 0 }, { requests: 2 }, { requests: 1 }],
  });
  await refusal(t.admin("GET", "/usage?from=2026-03-02&to=2026-03-01"), 400);
});

test.each(["on", "shadow"] as const)(
  "in mode %s, side requests and a biased estimate change no saving",
  async (mode) => {
    const [plain, noisy] = await Promise.all([setUp({ models }), setUp({ models })]);
    const turns = grow(24, mode === "on" ? 100_000 : Infinity, { mode });
    await reportThread(plain, { turns });
    const mixed = turns.flatMap((one) => [
      turn(one.id * 2, { mode, input: 300 }),
      { ...one, id: one.id * 2 + 1, unfolded: one.unfolded * 0.75, added: one.added * 0.75 },
    ]);
    await reportThread(noisy, { turns: mixed });
    const [expected, counts] = [await totals(plain), await totals(noisy)];
    expect(expected.net_saving_usd + expected.shadow_saving_usd).toBeGreaterThan(0);
    for (const field of ["net_saving_usd", "shadow_saving_usd"]) expect(counts[field]).toBeCloseTo(expected[field], 6);
  },
);
