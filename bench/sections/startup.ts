// A Worker cannot time its own start, so this times workerd's, with Foldgate and with the floor Worker.
import { startBare } from "../gateways/foldgate.ts";
import { startFloor } from "../gateways/workerd.ts";
import { judge, type Table } from "../report.ts";
import type { Rig } from "../rig.ts";
import { median, percentile, shuffled } from "../stats.ts";

export async function startup(rig: Rig): Promise<Table> {
  const floor = { name: "Floor", start: () => startFloor(rig.upstream), times: [] as number[] };
  const foldgate = { name: "Foldgate", start: () => startBare(), times: [] as number[] };
  for (let round = 0; round < rig.options.rounds / 3; round++) {
    for (const { name, start, times } of shuffled([floor, foldgate])) {
      using server = await start();
      if (!(await fetch(`${server.url}/healthz`)).ok) throw new Error(`${name} is not healthy`);
      times.push(performance.now() - server.began);
    }
  }
  const added = median(foldgate.times) - median(floor.times);
  return {
    title: "Start-up",
    rows: [floor, foldgate].map(({ name, times }) => ({
      Worker: name,
      "Median, ms": median(times),
      "p99, ms": percentile(times, 0.99),
    })),
    notes: ["From the launch of workerd to its first reply."],
    targets: [judge({ target: "Worker start-up", atMost: 100, unit: "ms over the floor" }, [["median", added]])],
  };
}
