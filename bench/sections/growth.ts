// Everything else, at a usual size and at ten times that.

import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { readerFor } from "../../src/clients/events/index.ts";
import { emptyLedger, extendLedger, renderLedger } from "../../src/compaction/ledger/index.ts";
import { DIALECTS } from "../../src/dialects/index.ts";
import { json, until } from "../../test/support/harness.ts";
import { PATHS } from "../../test/support/threads.ts";
import { post, send } from "../client.ts";
import { CLI, NEVER_FOLD } from "../gateways/foldgate.ts";
import { logOf } from "../logs.ts";
import { newFolder } from "../processes.ts";
import { judge, sizeName, type Table } from "../report.ts";
import type { Rig } from "../rig.ts";
import { SocketThread } from "../socket.ts";
import { median } from "../stats.ts";

/** Ten times the work may take ten times as long, and half as much again for noise. */
const MOST_GROWTH = 15;
const SIZES = [400_000, 4_000_000];
const LIST_SIZES = [100, 1_000];
const LOG_COUNTS = [10, 100];
const CHAIN_BUDGET_MS = 100_000;
const CHAIN_SAMPLES = 15;

/** For each job, its size and milliseconds: the usual, then the tenfold. */
type Times = Record<string, [string, number][]>;

const asBody = (value: object) => [Buffer.from(JSON.stringify(value))];

async function medianOf(rounds: number, work: () => unknown) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  return median(times);
}

/** The sections' tables have one title, and so are printed as one. */
function section(
  target: string,
  measure: (rig: Rig, note: (job: string, size: string, ms: number) => void) => unknown,
) {
  return async (rig: Rig): Promise<Table> => {
    const times: Times = {};
    await measure(rig, (job, size, ms) => {
      times[job] = [...(times[job] ?? []), [size, ms]];
    });
    const rows = Object.entries(times).map(([Job, [usual, tenfold]]) => ({
      Job,
      Sizes: `${usual[0]}, ${tenfold[0]}`,
      "Usual, ms": usual[1],
      "Tenfold, ms": tenfold[1],
      Growth: tenfold[1] / usual[1],
    }));
    const verdict = judge(
      { target: `${target}, at ten times the size`, atMost: MOST_GROWTH, unit: "×" },
      rows.map((row) => [row.Job, row.Growth]),
    );
    return { title: "Other jobs, at ten times the size", rows, targets: [verdict] };
  };
}

/** Under the default policy, so the chain is folded as it grows. A chain that is too slow ends early, and says where. */
export const chain = section("Stored responses", async (rig, note) => {
  const foldgate = await rig.tenant({});
  const times: number[] = [];
  const deadline = Date.now() + CHAIN_BUDGET_MS;
  let previous_response_id: string | undefined;
  while (times.length < rig.options.chain && Date.now() < deadline) {
    const body = asBody({ model: "bench-responses", input: `Next: ${rig.text(200)}`, previous_response_id });
    const turn = () => post(foldgate, "responses", PATHS.responses, body);
    const isLast = times.length >= rig.options.chain - CHAIN_SAMPLES;
    const { ms, text } = await (isLast && rig.profiler ? rig.timed(foldgate, "the end of a chain", turn) : turn());
    previous_response_id = JSON.parse(text).id;
    times.push(ms);
  }
  for (const end of [Math.ceil(times.length / 10), times.length]) {
    note("A turn by `previous_response_id`", `turn ${end}`, median(times.slice(0, end).slice(-CHAIN_SAMPLES)));
  }
});

export const compact = section("Compaction and recall", async (rig, note) => {
  const foldgate = await rig.tenant({});
  const call = (path: string, name: string, body: Buffer[]) =>
    rig.timed(foldgate, `${path}, ${name}`, () => post(foldgate, "responses", path, body));
  for (const bytes of SIZES) {
    const name = sizeName(bytes);
    const times: Record<string, number[]> = { compact: [], recall: [] };
    for (let round = 0; round < 3; round++) {
      const made = await call("/v1/responses/compact", name, rig.thread({ dialect: "responses", bytes }).body());
      times.compact.push(made.ms);
      for (const query of ["export function", "Неверный ввод", "无效输入"]) {
        const body = asBody({ checkpoint: made.headers["x-foldgate-checkpoint"], query });
        times.recall.push((await call("/v1/recall", name, body)).ms);
      }
    }
    note("`/responses/compact` at first sight, instant summarizer", name, median(times.compact));
    note("Recall", name, median(times.recall));
    const { messages } = rig.thread({ dialect: "chat", bytes }).json();
    const entries = messages.map((item: any, number: number) => ({ number, view: DIALECTS.chat.view(item) }));
    const budget = { ledger: 12_000, standing: 4_000 };
    const build = () =>
      renderLedger(extendLedger(emptyLedger(), entries, readerFor(undefined), budget, ""), budget.ledger);
    note("Building a ledger, in Node", name, await medianOf(3, build));
  }
});

export const socket = section("WebSocket", async (rig, note) => {
  const foldgate = await rig.tenant();
  for (const bytes of SIZES) {
    using thread = new SocketThread(foldgate, rig.thread({ dialect: "responses", bytes }));
    const turn = () => thread.turn(rig.direct);
    for (const _ of [1, 2]) await rig.rested(turn(), bytes);
    const turns: Awaited<ReturnType<typeof turn>>[] = [];
    while (turns.length < rig.options.rounds / 3)
      turns.push(await rig.timed(foldgate, `socket, ${sizeName(bytes)}`, turn));
    const added = (figure: "ms" | "firstByteMs") =>
      median(turns.map((each) => each.foldgate[figure] - each.direct[figure]));
    note("A WebSocket turn: added to the first event", sizeName(bytes), added("firstByteMs"));
    note("A WebSocket turn: added to the last of 2,000", sizeName(bytes), added("ms"));
  }
});

/** An upstream that has failed rests, so each round has a new tenant. */
export const failover = section("Failover", async (rig, note) => {
  const policy = { ...NEVER_FOLD, models: [{ match: "bench-*", fallbacks: [{ upstream: "backup" }] }] };
  const { dialects, rounds } = rig.options;
  const steps = [
    { job: "A turn whose model has a fallback", upstream: "main" },
    { job: "The turn that meets a 503 and fails over", upstream: "backup", fails: true },
    { job: "The next turn, at the fallback", upstream: "backup" },
  ];
  for (const bytes of SIZES) {
    const times = steps.map(() => [] as number[]);
    for (let round = 0; round < rounds / 5; round++) {
      const foldgate = await rig.tenant(policy, { main: `${rig.upstream}/flaky`, backup: rig.upstream });
      const thread = rig.thread({ dialect: dialects[round % dialects.length], bytes });
      for (const _ of [1, 2]) await rig.rested(send(foldgate, thread.grow()), bytes);
      for (const [at, { job, upstream, fails }] of steps.entries()) {
        if (fails) await json(fetch(`${rig.upstream}/fail`));
        const { ms, headers } = await rig.timed(foldgate, `${job}, ${sizeName(bytes)}`, () =>
          send(foldgate, thread.grow()),
        );
        if (headers["x-foldgate-upstream"] !== upstream) throw new Error(`${job}: ${upstream} did not answer`);
        times[at].push(ms);
      }
    }
    for (const [at, { job }] of steps.entries()) note(job, sizeName(bytes), median(times[at]));
  }
});

export const admin = section("Admin lists, by threads and keys", async (rig, note) => {
  const foldgate = await rig.tenant();
  let made = 0;
  for (const count of LIST_SIZES) {
    for (let key = made; key < count; key++) await foldgate.admin("POST", "/keys", { name: `key ${key}` });
    for (; made < count; made++) await send(foldgate, rig.thread({ dialect: "chat", bytes: 3_000 }).grow());
    await until(async () => (await foldgate.admin("GET", "/threads?limit=1000")).data.length === count);
    for (const path of ["/threads", "/threads?search=zzz", "/keys", "/audit", "/audit/verify", "/usage", "/overview"]) {
      const list = () => medianOf(7, () => foldgate.admin("GET", path));
      note(`Admin list \`${path}\``, String(count), await rig.timed(foldgate, `${path}, ${count}`, list));
    }
  }
});

export const cli = section("Commands", async (rig, note) => {
  const home = newFolder();
  const foldgate = (...args: string[]) =>
    promisify(execFile)(CLI[0], [CLI[1], ...args], { env: { HOME: home }, timeout: 240_000, maxBuffer: 2 ** 26 });
  const { dialects } = rig.options;
  for (const bytes of SIZES) {
    const file = join(home, "thread.json");
    writeFileSync(file, Buffer.concat(rig.thread({ dialect: "chat", bytes }).body()));
    for (const command of ["inspect", "replay"]) {
      note(`\`foldgate ${command}\``, sizeName(bytes), await medianOf(1, () => foldgate(command, file)));
    }
  }
  const folder = newFolder();
  let made = 0;
  for (const count of LOG_COUNTS) {
    for (; made < count; made++) {
      const thread = rig.thread({ dialect: dialects[made % dialects.length], bytes: SIZES[0] });
      writeFileSync(join(folder, `${made}.jsonl`), logOf(thread));
    }
    const replayAll = async () => {
      const { threads } = JSON.parse((await foldgate("replay", "--json", folder)).stdout);
      if (threads.length !== count) throw new Error(`${threads.length} of ${count} logs were replayed`);
    };
    note(`\`foldgate replay\` on a folder, ${sizeName(SIZES[0])} a log`, `${count} logs`, await medianOf(1, replayAll));
  }
});
