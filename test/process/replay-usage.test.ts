import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { breakdown } from "../../src/cli/inspect/breakdown.ts";
import { calibrated } from "../../src/cli/inspect/calibrated.ts";
import { readRecording } from "../../src/cli/logs/index.ts";
import { DEFAULT_PRICES } from "../../src/cli/replay/cost.ts";
import { reportOf } from "../../src/cli/replay/report.ts";
import { replayRecording } from "../../src/cli/replay/run.ts";
import { resolvePolicy } from "../../src/policy/schema.ts";
import { filler } from "../support/threads.ts";

const folder = mkdtempSync(join(tmpdir(), "foldgate-usage-"));
afterAll(() => rmSync(folder, { recursive: true }));

interface Step {
  input: number;
  cached: number;
  args: object;
  result: string;
  /** The client compacted just before it. */
  compacted?: boolean;
}

const item = (payload: object) => ({ type: "response_item", payload });
const codex = (countFirst: boolean) => (steps: Step[]) => [
  item({ type: "message", role: "user", content: "Start" }),
  { type: "event_msg", payload: { type: "user_message", message: "Start" } },
  ...steps.flatMap(({ input, cached, args, result, compacted }, n) => {
    const info = { last_token_usage: { input_tokens: input, cached_input_tokens: cached }, total_token_usage: { n } };
    const count = { type: "event_msg", payload: { type: "token_count", info } };
    const call = item({ type: "function_call", call_id: `c${n}`, name: "tool", arguments: JSON.stringify(args) });
    const output = item({ type: "function_call_output", call_id: `c${n}`, output: result });
    const before = compacted ? [{ type: "compacted", payload: { message: "Summary" } }] : [];
    return [...before, ...(countFirst ? [count, call] : [call, count]), output, count];
  }),
];

const WRITERS: Record<string, (steps: Step[]) => object[]> = {
  Codex: codex(false),
  "Codex, with counts before replies": codex(true),
  "Claude Code": (steps) =>
    [
      { type: "user", message: { role: "user", content: "Start" } },
      ...steps.flatMap(({ input, cached, args, result, compacted }, n) => {
        const usage = {
          input_tokens: 1,
          cache_creation_input_tokens: input - cached - 1,
          cache_read_input_tokens: cached,
        };
        const reply = (block: object) => ({ type: "assistant", message: { id: `m${n}`, content: [block], usage } });
        return [
          ...(compacted ? [{ type: "system", subtype: "compact_boundary" }] : []),
          reply({ type: "thinking", thinking: "" }),
          reply({ type: "tool_use", id: `c${n}`, name: "tool", input: args }),
          { type: "user", message: { content: [{ type: "tool_result", tool_use_id: `c${n}`, content: result }] } },
        ];
      }),
    ].map((record, n) => ({ ...record, uuid: `u${n}` })),
  pi: (steps) => [
    { type: "message", message: { role: "user", content: "Start" } },
    ...steps.flatMap(({ input, cached, args, result, compacted }, n) => {
      const content = [{ type: "toolCall", id: `c${n}`, name: "tool", arguments: args }];
      const usage = { input: 1, cacheWrite: input - cached - 1, cacheRead: cached };
      return [
        ...(compacted ? [{ type: "compaction", summary: "Summary" }] : []),
        { type: "message", message: { role: "assistant", content, usage } },
        { type: "message", message: { role: "toolResult", toolCallId: `c${n}`, content: result } },
      ];
    }),
  ],
};

/** Each step is about 1,000 tokens by the estimate, and 2,000 by the provider, on top of 45,000. */
function steps(change: (n: number, step: Step) => Partial<Step> | false = () => false): Step[] {
  return Array.from({ length: 40 }, (_, n) => {
    const step = { input: 45_000 + 2_000 * n, cached: n && 43_000 + 2_000 * n, args: { n }, result: filler(1_000, n) };
    return { ...step, ...change(n, step) };
  });
}

const usd = (all: Step[]) =>
  all.reduce((sum, { input, cached }) => sum + (5 * (input - cached) + 0.4 * cached) / 1e6, 0);

describe.each(Object.entries(WRITERS))("a log of %s", (_, write) => {
  function read(all: Step[]) {
    const path = join(folder, "log.jsonl");
    // It ends with a reply, so that every request has its usage.
    const records = write(all).filter((record) => !JSON.stringify(record).includes(JSON.stringify(all.at(-1)?.result)));
    writeFileSync(path, records.map((record) => JSON.stringify(record)).join("\n"));
    return readRecording(path);
  }

  const replay = (all: Step[], trigger_tokens = 100_000, more = {}) =>
    replayRecording(
      "",
      read(all),
      { policy: resolvePolicy({ trigger_tokens }), prices: DEFAULT_PRICES, ...more },
      () => {},
    );

  it("costs what it recorded while nothing is folded, with its cache misses and dropped reasoning", async () => {
    const all = steps((n, { input, cached }) => {
      if (n === 20) return { cached: 0 };
      return n >= 30 && { input: input - 5_000, cached: cached - (n === 30 ? 9_000 : 5_000) };
    });
    const replayed = await replay(all, 500_000);
    expect(replayed).toMatchObject({ tokens: 118_000, peak_tokens: 118_000, recorded: { peak_tokens: 118_000 } });
    for (const cost of [replayed.cost_usd, replayed.baseline_cost_usd]) expect(cost).toBeCloseTo(usd(all), 4);
    expect(replayed.fixed_tokens).toBeCloseTo(45_000, -2);
  });

  it("takes a larger system prompt where it is told to", async () => {
    const replayed = await replay(steps(), 500_000, { fixedTokens: 55_000 });
    expect(replayed).toMatchObject({ fixed_tokens: 55_000, recorded: { peak_tokens: 123_000 } });
    expect(replayed.peak_tokens).toBeCloseTo(133_000, -2);
  });

  it("is folded where the provider's count reaches the trigger", async () => {
    const { compactions, peak_tokens } = await replay(steps());
    expect(compactions).toBeGreaterThan(0);
    expect(peak_tokens).toBeGreaterThan(90_000);
    expect(peak_tokens).toBeLessThan(103_000);
  });

  const shrunk = (compacted: boolean) =>
    steps(
      (n, { input, cached }) =>
        n >= 30 && { input: input - 50_000, cached: n > 30 ? cached - 50_000 : 0, compacted: compacted && n === 30 },
    );

  it("has as its baseline the compaction that took place", async () => {
    const replayed = await replay(shrunk(true));
    expect(replayed).toMatchObject({ baseline_compactions: 1, baseline: { recorded: true } });
    expect(replayed.tokens).toBeCloseTo(123_000, -3);
    const summaryCall = (0.4 * 103_000 + 5 * 2_000 + 20 * 4_000) / 1e6;
    expect(replayed.baseline_cost_usd).toBeCloseTo(usd(shrunk(true)) + summaryCall, 2);
  });

  it("has an assumed baseline if it was written behind a gateway", async () => {
    const replayed = await replay(shrunk(false));
    expect(replayed).toMatchObject({ baseline: { recorded: false }, notes: [expect.stringContaining("shrink")] });
    expect(replayed.tokens).toBeCloseTo(123_000, -3);
  });

  it("takes no size from usage that adds up rounds, or that never grows", async () => {
    expect(await replay(steps((n, { input }) => n === 9 && { input: 3 * input }))).toMatchObject({ tokens: 123_000 });
    const replayed = await replay(steps(() => ({ input: 100, cached: 0 })));
    expect(replayed).toMatchObject({ recorded: undefined, notes: [expect.stringContaining("not used")] });
  });

  it("charges both sides, once, for reading again what an edit quotes", async () => {
    const line = "the line that is edited much later";
    const file = `${filler(500, 98)}\n${line}\n${filler(500, 99)}`;
    const withEdits = (old_string: string) =>
      steps((n) => (n === 1 ? { result: file } : n >= 37 && { args: { old_string } }));
    const policy = resolvePolicy({ trigger_tokens: 100_000, ledger_tokens: 300 });
    const more = { policy, baselineTrigger: 100_000 };
    const [edited, plain] = [await replay(withEdits(line), 100_000, more), await replay(withEdits(""), 100_000, more)];
    expect([edited, plain]).toMatchObject([
      { rereads: 1, baseline_rereads: 1 },
      { rereads: 0, baseline_rereads: 0 },
    ]);
    const leastCost = (0.4 * 45_000 + 5 * 1_500) / 1e6;
    expect(edited.cost_usd - plain.cost_usd).toBeGreaterThan(leastCost);
    expect(edited.baseline_cost_usd - plain.baseline_cost_usd).toBeGreaterThan(leastCost);
  });

  it("is inspected in the provider's tokens", () => {
    const recording = read(steps());
    const { total, kinds, recorded } = calibrated(recording, breakdown(recording));
    expect(recorded).toMatchObject({ last_request: 123_000, peak: 123_000 });
    expect(total).toBeCloseTo(123_000, -2);
    expect(Object.values(kinds).reduce((sum, { tokens }) => sum + tokens, 0)).toBe(total);
    expect(kinds.unlogged_prompt.tokens).toBeCloseTo(45_000, -2);
    expect(kinds.tool_results.tokens).toBeGreaterThan(75_000);
  });

  it("has a figure for each client", async () => {
    const threads = [
      await replay(steps(), 64_000, { baseline: "claude-code" }),
      await replay(steps(), 64_000, { baseline: "pi" }),
    ];
    const { clients } = reportOf(threads, [], { policy: resolvePolicy({}), prices: DEFAULT_PRICES });
    expect(clients["Claude Code"].cost_ratio).toBe(threads[0].baseline_cost_usd / threads[0].cost_usd);
    expect(Object.keys(clients)).toEqual(["Claude Code", "pi"]);
  });
});

it("says that a folder is not a file", () => {
  expect(() => readRecording(folder)).toThrow(`Cannot read ${folder}: it is a folder.`);
});
