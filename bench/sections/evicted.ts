// A turn on a thread whose object has left memory, interleaved with turns on a thread that is kept warm.
import { setTimeout as sleep } from "node:timers/promises";
import { send } from "../client.ts";
import { Race } from "../race.ts";
import { judge, sizeName, type Table } from "../report.ts";
import type { Rig } from "../rig.ts";

/** A thread reports 3 s after a turn, and workerd evicts an object after 10 s without a call. */
export const EVICTION_MS = 14_500;

export async function evicted(rig: Rig): Promise<Table> {
  const foldgate = await rig.tenant();
  const field = [rig.direct, foldgate, { ...foldgate, name: "Warm" }];
  const races: Race[] = [];
  for (const dialect of rig.options.dialects) {
    const groups = rig.options.sizes.map((bytes) => {
      const make = () => rig.thread({ dialect, bytes, stepBytes: bytes / 40 > 3_000 ? undefined : 500 });
      return { bytes, warm: make(), idle: Array.from({ length: Math.ceil(rig.options.rounds / 6) }, make) };
    });
    for (const { bytes, warm, idle } of groups) {
      for (const thread of [warm, ...idle]) {
        await rig.rested(send(foldgate, thread), bytes);
        await rig.rested(send(foldgate, thread.grow()), 0);
      }
    }
    for (const until = Date.now() + EVICTION_MS; Date.now() < until; await sleep(1_000)) {
      for (const { warm } of groups) await send(foldgate, warm.grow(300));
    }
    for (const { bytes, warm, idle } of groups) {
      const race = new Race(`${dialect} ${sizeName(bytes)}`, field);
      for (const thread of idle) {
        await race.each((gateway) => {
          const grown = (gateway === foldgate ? thread : warm).grow();
          return rig.timed(gateway, `evicted, ${race.name}`, () => send(gateway, grown));
        });
      }
      races.push(race);
    }
  }
  const rows = races.map((race) => {
    const { Foldgate, ...rest } = race.row();
    return { ...rest, Evicted: Foldgate, "Evicted ÷ warm": race.ratioTo("Warm") };
  });
  const verdict = judge(
    { target: "After eviction", atMost: 2, unit: "× warm" },
    races.map((race) => [race.name, race.ratioTo("Warm")]),
  );
  const notes = ["Milliseconds that Foldgate adds to a direct call: median / p99."];
  return { title: "After the thread's object was evicted", rows, notes, targets: [verdict] };
}
