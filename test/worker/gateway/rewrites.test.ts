import { describe, expect, it } from "vitest";
import { DIALECTS, type Entry, filler, reply, requestBody, system, user } from "../../support/threads.ts";
import type { Dialect } from "../../support/upstream/index.ts";
import { json, setUp, type TestTenant, until } from "../../support/worker.ts";
import { CHECKPOINT, last, rows, TRIGGER } from "./helpers.ts";

const CLEARED = "[Old tool result content cleared]";
const NAMED = { "x-foldgate-thread": "work", "user-agent": "pi/1" };
const POLICY = { ...TRIGGER, ledger_tokens: 800 };
const TURNS = 48;

type Rewrite = {
  first?(turn: number): string;
  result?(step: number, turn: number): string | undefined;
  from?(turn: number): number;
};

/** The first four steps fail, so the ledger quotes their errors. */
const output = (step: number) =>
  step < 4
    ? `${filler(400, `step ${step}`)}\nError: marker_${step}_x failed\n\nCommand exited with code 1`
    : `Fine.\n${filler(400, `step ${step}`)}`;

function bash(step: number, text: string): Entry[] {
  const call = { id: `call_${step}`, name: "bash", args: { command: `make part${step}` } };
  return [
    { role: "assistant", calls: [call] },
    { role: "tool", results: [{ id: call.id, text }] },
  ];
}

function bodyAt(
  dialect: Dialect,
  turn: number,
  { first, result, from }: Rewrite = {},
  fields: object = { store: false },
) {
  const steps = Array.from({ length: turn }, (_, step) => bash(step, result?.(step, turn) ?? output(step)));
  const entries = [
    system("You are a coding agent."),
    user(first?.(turn) ?? "Fix the build."),
    ...steps.slice(from?.(turn)).flat(),
  ];
  return requestBody(dialect, entries, dialect === "responses" ? fields : {});
}

const recorded = (t: TestTenant, turns: number) =>
  until(async () => (await rows(t, "turns")) === turns && (await rows(t, "jobs WHERE state = 'pending'")) === 0);

/** Each turn is on record, and its checkpoint made, before the next is sent. */
async function play(dialect: Dialect, rewrite: Rewrite, fields?: object) {
  const t = await setUp(POLICY);
  const checkpoints = [];
  for (let turn = 1; turn <= TURNS; turn++) {
    const response = await t.post(dialect, bodyAt(dialect, turn, rewrite, fields), NAMED);
    checkpoints.push(response.headers.get("x-foldgate-checkpoint"));
    await json(response);
    await recorded(t, turn);
  }
  const read = t.upstream.summaryRequests.reduce((all, seen) => all + seen.tokens, 0);
  return { t, read, checkpoints, waited: await rows(t, "turns WHERE waitedMs > 0") };
}

const prunes: Rewrite = { result: (step, turn) => (step < turn - (turn % 6) - 14 ? CLEARED : undefined) };
const clock: Rewrite = { first: (turn) => `It is 10:${turn}. Fix the build.` };

describe.each(DIALECTS)("a %s client", (dialect) => {
  it("keeps its checkpoints when it prunes results, has a clock in its head, or both", async () => {
    const plain = await play(dialect, {});
    expect(plain.t.upstream.summaryRequests.length).toBeGreaterThan(3);
    for (const rewrite of [prunes, clock, { ...prunes, ...clock }]) {
      const { t, read, waited, checkpoints } = await play(dialect, rewrite);
      expect([waited, checkpoints.slice(12).includes(null)]).toEqual([0, false]);
      expect(read).toBeLessThanOrEqual(1.1 * plain.read);
      expect(last(t).raw).toContain(rewrite.first?.(TURNS) ?? "Fix the build.");
    }
  }, 120_000);
});

it("the next checkpoint quotes nothing that the client took out", async () => {
  const taken: Rewrite = {
    first: (turn) => (turn < 20 ? "Fix the build for Zebulon." : "Fix the build."),
    result: (step, turn) => (turn >= 20 && step === 2 ? CLEARED : undefined),
  };
  expect(last((await play("chat", {})).t).raw).toContain("marker_2_x");
  const { t } = await play("chat", taken);
  expect(last(t).raw).toContain("marker_3_x");
  expect(last(t).raw + t.upstream.summaryRequests.at(-1)?.raw).not.toMatch(/marker_2_x|Zebulon/);
}, 60_000);

it("a stored response keeps its checkpoint too, and has its input as it was sent", async () => {
  const both = { ...prunes, ...clock };
  const { t, waited } = await play("responses", both, { store: true });
  expect(waited).toBe(0);
  const ids = [];
  for (const turn of [TURNS + 1, TURNS + 2])
    ids.push((await json(t.post("responses", bodyAt("responses", turn, both, { store: true }), NAMED))).id);
  const summaries = t.upstream.summaryRequests.length;
  const input = JSON.stringify(
    (await json(t.request("GET", `/v1/responses/${ids[0]}/input_items?order=asc&limit=10`))).data,
  );
  expect([
    input.includes(clock.first?.(TURNS + 1) as string),
    input.includes(CLEARED),
    input.includes("marker_"),
  ]).toEqual([true, true, false]);
  await json(t.post("responses", { model: "main", previous_response_id: ids[0], input: "Go on." }));
  expect(last(t).raw).toContain(clock.first?.(TURNS + 1));
  expect(last(t).raw).toContain(CHECKPOINT);
  expect(t.upstream.summaryRequests.length).toBeLessThanOrEqual(summaries + 1);
}, 60_000);

describe("after a fold", () => {
  async function edited(rewrite: Rewrite, headers: Record<string, string> = NAMED) {
    const t = await setUp(POLICY);
    const send = async (turn: number, how?: Rewrite) => {
      const response = await t.post("chat", bodyAt("chat", turn, how), headers);
      await json(response);
      return response.headers.get("x-foldgate-checkpoint");
    };
    const before = await send(12);
    await recorded(t, 1);
    return { t, send, before, after: await send(13, rewrite) };
  }
  const second = (text: string): Rewrite => ({ result: (step) => (step === 1 ? text : undefined) });

  it.each([CLEARED, "", "[terminal] ran `make` -> exit 2, 47 lines", "Output omitted to save room.", "（出力は省略）"])(
    "the placeholder %j keeps the checkpoint, with no thread id too",
    async (text) => {
      const { before, after } = await edited(second(text), {});
      expect([before, after]).toEqual([expect.stringMatching(/^cmp_/), before]);
    },
  );

  it.each([
    ["a redacted result", second("[REDACTED]")],
    ["a redaction within a result", second(output(1).replace("marker_1_x", "x"))],
    ["a placeholder beside another edit", { result: (step: number) => [CLEARED, `${output(1)}!`][step] }],
    ["a head that changed with what follows it", { ...clock, from: () => 1 }],
  ])("%s voids it", async (_, rewrite) => {
    const { before, after } = await edited(rewrite);
    expect(after).toMatch(/^cmp_/);
    expect(after).not.toBe(before);
  });

  it("another head voids it with no thread id", async () => {
    const { before, after } = await edited(clock, {});
    expect(after).not.toBe(before);
  });

  it("the history goes on from its checkpoint when the client takes an edit back", async () => {
    const { t, send, before } = await edited({ ...clock, ...second(CLEARED) });
    expect(await send(14)).toBe(before);
    await send(40);
    expect(last(t).raw).toContain("marker_1_x");
  });
});

describe.each([
  ["a sliding window", NAMED, { from: (turn: number) => turn - 30 }],
  ["a sliding window with no thread id", {}, { from: (turn: number) => turn - 30 }],
  ["a clock with no thread id", {}, clock],
  [
    "old results that are cut short",
    NAMED,
    { result: (step: number, turn: number) => (step < turn - 12 ? output(step).slice(0, 900) : undefined) },
  ],
] as const)("%s", (_, headers, rewrite) => {
  it("costs nothing more once it is noticed, stays under the ceiling, and the operator is told", async () => {
    const t = await setUp(POLICY);
    const spent = async () => [t.upstream.summaryRequests.length, await rows(t, "blobs")];
    const send = async (from: number, to: number, how: (turn: number) => number = (turn) => turn) => {
      for (let turn = from; turn < to; turn++) {
        const frozen: Rewrite = Object.fromEntries(
          Object.entries(rewrite).map(([name, rule]: any) => [
            name,
            (...args: number[]) => rule(...args.with(-1, how(turn))),
          ]),
        );
        await json(await t.post("chat", bodyAt("chat", turn, frozen), headers));
        expect(last(t).tokens).toBeLessThan(2 * TRIGGER.trigger_tokens);
        expect(last(t).raw).toContain(CHECKPOINT);
      }
    };
    await send(30, 35);
    const noticed = await spent();
    await send(35, 50);
    expect(await spent()).toEqual(noticed);
    const entries = (await json(await t.admin("GET", "/audit"))).data;
    expect(entries.filter((entry: any) => entry.action === "thread.rewritten")).toHaveLength(1);

    // It stops rewriting, and is summarized again.
    await send(50, 73, () => 49);
    expect((await spent())[0]).toBeGreaterThan(noticed[0] as number);
  }, 60_000);
});

it("histories that only end alike are no rewrites", async () => {
  const t = await setUp(POLICY);
  for (let task = 1; task <= 6; task++) {
    await json(await t.post("chat", bodyAt("chat", 12, { first: () => `Task ${task}` })));
    expect(t.upstream.summaryRequests).toHaveLength(task);
  }
});

it("a branch that the client has rewritten leaves the archive", async () => {
  const t = await setUp();
  const said = Array.from({ length: 8 }, (_, turn) => [user(`Question ${turn}`), reply(`Answer ${turn}`)]).flat();
  const send = async (entries: typeof said, turns: number) => {
    await json(await t.post("chat", requestBody("chat", entries), NAMED));
    await recorded(t, turns);
    return rows(t, "segments");
  };
  for (const turns of [1, 2, 3, 4]) await send(said.slice(0, 4 * turns - 1), turns);
  const rewritten = [...said.with(4, user("Question two, again")), user("Go on")];
  expect(await send(rewritten, 5)).toBe(3);
  // A rewind is no rewrite.
  expect(await send([...rewritten.slice(0, 10), user("Something else")], 6)).toBe(4);
});
