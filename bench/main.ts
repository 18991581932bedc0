// `npm run bench`. docs/performance.md has the method. A missed target is a result; a section that fails sets exit code 1.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { join } from "node:path";
import { PEERS } from "./gateways/peers.ts";
import { readOptions } from "./options.ts";
import { ROOT } from "./processes.ts";
import { markdown, show, summary, type Table } from "./report.ts";
import { type Rig, startRig } from "./rig.ts";
import { evicted } from "./sections/evicted.ts";
import { folds } from "./sections/folds.ts";
import { admin, chain, cli, compact, failover, socket } from "./sections/growth.ts";
import { checkpoint, first, latency } from "./sections/latency.ts";
import { bodies, memory } from "./sections/memory.ts";
import { network } from "./sections/network.ts";
import { run } from "./sections/run.ts";
import { startup } from "./sections/startup.ts";
import { stream } from "./sections/stream.ts";
import { codex, swap } from "./sections/swap.ts";
import { throughput } from "./sections/throughput.ts";
import { work } from "./sections/work.ts";

type Sections = Record<string, (rig: Rig) => Promise<Table | Table[]>>;

/** What a user would ask: how much does it add, what does an agent wait for, and what does it cost? */
const USUAL: Sections = {
  latency,
  checkpoint,
  first,
  network,
  stream,
  throughput,
  swap,
  socket,
  failover,
  compact,
  cli,
  run,
  work,
};
/** For whoever changes that part of the code. */
const ON_REQUEST: Sections = { evicted, codex, memory, bodies, startup, chain, folds, admin };
const SECTIONS = { ...USUAL, ...ON_REQUEST };

const options = readOptions(Object.keys(SECTIONS), Object.keys(USUAL));
if (options.profile) execFileSync(process.execPath, [join(ROOT, "scripts/build.mjs"), "--readable"]);
const load = loadavg()[0];
const tables: Table[] = [];
const failed: string[] = [];

function add(...more: Table[]) {
  for (const table of more) {
    const same = tables.find(({ title }) => title === table.title);
    if (same)
      Object.assign(same, {
        rows: [...same.rows, ...table.rows],
        targets: [same.targets ?? [], table.targets ?? []].flat(),
      });
    else tables.push(table);
  }
}

const rig = await startRig(options).catch((error: Error) => {
  console.error(`The benchmark cannot start: ${error.message}`);
  process.exit(1);
});
for (const name of options.only) {
  const began = performance.now();
  try {
    const measured = [await SECTIONS[name](rig)].flat();
    if (!rig.profiler) add(...measured);
  } catch (error) {
    failed.push(`Section ${name} failed: ${show((error as Error).message)}`);
  }
  console.error(`[${name}: ${show((performance.now() - began) / 1000)} s]`);
}

add(...(rig.profiler?.tables() ?? [summary(tables.flatMap((table) => table.targets ?? []))]));
const peers = options.peers.map((id) => `${PEERS[id].name} ${PEERS[id].version}`).join(", ") || "none";
const notes = [
  `${availableParallelism()} cores of ${cpus()[0].model}, ${process.platform}, Node ${process.versions.node}. ` +
    `Load at the start: ${show(load)}. ${options.rounds} rounds, ${options.pause} ms pauses, ` +
    `${show(performance.now() / 1000)} s in all. Peers asked for: ${peers}.`,
  ...[...rig.skipped].map(([name, why]) => `${name} was skipped: ${why}`),
  ...failed,
];
add({ title: "This run", rows: [], notes });
const output = options.json ? `${JSON.stringify({ options, tables }, null, 2)}\n` : tables.map(markdown).join("\n");
process.stdout.write(output, () => process.exit(failed.length > 0 ? 1 : 0));
