// CPU profiles of the Worker and its objects, taken around single requests and added up by scenario.
import type { Inspect } from "./inspector.ts";
import type { Table } from "./report.ts";
import { sum } from "./stats.ts";

const INTERVAL_US = 100;
const SHOWN = 22;

export class Profiler {
  readonly #inspect: Inspect;
  /** The source file of each line of the bundle, from the comments that esbuild leaves. */
  readonly #files: string[];
  readonly #scenarios = new Map<string, { requests: number; samples: Map<string, number> }>();

  constructor(inspect: Inspect, bundle: string) {
    this.#inspect = inspect;
    let file = "";
    this.#files = bundle.split("\n").map((line) => {
      file = /^\/\/ (?:.*node_modules\/)?(\S+\.[cm]?[jt]s)$/.exec(line)?.[1] ?? file;
      return file;
    });
  }

  async around<T>(scenario: string, work: () => Promise<T>) {
    await this.#inspect("Profiler.enable");
    await this.#inspect("Profiler.setSamplingInterval", { interval: INTERVAL_US });
    await this.#inspect("Profiler.start");
    const result = await work();
    const { profile } = await this.#inspect("Profiler.stop");
    const totals = this.#scenarios.get(scenario) ?? { requests: 0, samples: new Map<string, number>() };
    this.#scenarios.set(scenario, totals);
    totals.requests++;
    const parents = new Map<number, any>();
    for (const node of profile.nodes) {
      for (const child of node.children ?? []) parents.set(child, node);
      const name = this.#nameOf(node, parents);
      totals.samples.set(name, (totals.samples.get(name) ?? 0) + node.hitCount);
    }
    return result;
  }

  /** A function of the runtime's is named with the nearest caller in the bundle. */
  #nameOf(node: any, parents: Map<number, any>): string {
    const isOurs = (each: any) => each.callFrame.url.endsWith("worker.js");
    const name = node.callFrame.functionName || "(anonymous)";
    if (isOurs(node)) return `${name} (${this.#files[node.callFrame.lineNumber]})`;
    let caller = parents.get(node.id);
    while (caller && !isOurs(caller)) caller = parents.get(caller.id);
    return caller ? `${name}, under ${this.#nameOf(caller, parents)}` : name;
  }

  tables(): Table[] {
    return [...this.#scenarios].map(([scenario, { requests, samples }]) => {
      const all = sum([...samples.values()]);
      const top = [...samples].sort((a, b) => b[1] - a[1]).slice(0, SHOWN);
      return {
        title: `Profile: ${scenario}`,
        rows: top.map(([name, hits]) => ({ Function: name, "Self time, %": (100 * hits) / all })),
        notes: [`${all} samples over ${requests} requests, with the work after each reply.`],
      };
    });
  }
}
