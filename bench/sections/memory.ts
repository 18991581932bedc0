// The isolate's heap and buffers, read through the inspector while requests wait for a slow upstream.
import { setTimeout as sleep } from "node:timers/promises";
import { json } from "../../test/support/harness.ts";
import { send } from "../client.ts";
import { NEVER_FOLD, newTenant, startInspected } from "../gateways/foldgate.ts";
import { judge, sizeName, type Table } from "../report.ts";
import type { Rig } from "../rig.ts";
import { sum } from "../stats.ts";

const MB = 2 ** 20;
const UPSTREAM_WAIT_MS = 1_500;
const CASES = [
  { requests: 1, bytes: 4_000_000 },
  { requests: 8, bytes: 4_000_000 },
  { requests: 1, bytes: 32_000_000 },
];

async function measure(rig: Rig, { requests, bytes }: (typeof CASES)[number]) {
  using server = await startInspected("bench/workers/collecting.js");
  const upstreams = { main: `${rig.upstream}/wait/${UPSTREAM_WAIT_MS}`, summarizer: rig.upstream };
  const foldgate = await newTenant(server.url, upstreams, NEVER_FOLD);
  const used = async () => {
    const { usedSize, backingStorageSize } = await server.inspect("Runtime.getHeapUsage");
    return usedSize + backingStorageSize;
  };
  const live = async () => {
    await json(fetch(`${server.url}/collect`));
    return used();
  };
  const threads = Array.from({ length: requests }, () => rig.thread({ dialect: rig.options.dialects[0], bytes }));

  /** The most that `probe` sees during a turn of every thread, and the work after it. */
  async function most(probe: () => Promise<number>) {
    let done = false;
    const turns = Promise.all(threads.map((thread) => send(foldgate, thread.grow())));
    const settled = rig.rested(turns, requests * bytes).finally(() => (done = true));
    settled.catch(() => undefined);
    let peak = 0;
    while (!done) {
      const began = performance.now();
      peak = Math.max(peak, await probe());
      // A collection stops the Worker, which needs most of the time for itself.
      await sleep(10 + Math.min(300, 3 * (performance.now() - began)));
    }
    await settled;
    return peak;
  }

  const idle = await live();
  const firstLive = await most(live);
  const warmLive = await most(live);
  const bodies = sum(threads.map((thread) => thread.bytes));
  return {
    Requests: `${requests} × ${sizeName(bytes)}`,
    Idle: idle / MB,
    "Live, first sight": firstLive / MB,
    "Live, warm": warmLive / MB,
    "With garbage, warm": (await most(used)) / MB,
    "Held ÷ bodies": (Math.max(firstLive, warmLive) - idle) / bodies,
  };
}

export async function memory(rig: Rig): Promise<Table> {
  const rows = [];
  for (const each of CASES) rows.push(await measure(rig, each));
  const targets = [
    judge(
      { target: "Memory that a request holds", atMost: 3, unit: "× its body" },
      rows.map((row) => [row.Requests, row["Held ÷ bodies"]]),
    ),
    judge(
      { target: "Live memory of the isolate", atMost: 128, unit: "MB" },
      rows.map((row) => [row.Requests, Math.max(row["Live, first sight"], row["Live, warm"])]),
    ),
  ];
  const notes = ["Peak MB of heap and buffers, the objects' included. Live is after a forced collection."];
  return { title: "Memory", rows, notes, targets };
}
