// The state of a session while it is played, and the one place where calls are run and recorded.
import { relative } from "node:path";
import type { Client, Exchange, Todo } from "./clients/client.ts";
import type { Call, Facts, History, Item, Job } from "./history.ts";
import type { Random } from "./random.ts";
import { type Disk, type Process, ROOT, type Workspace } from "./workspace.ts";

export const isInside = (path: string, folder: string) => path === folder || path.startsWith(`${folder}/`);

export function worktreeOf(path: string, worktrees: string[]) {
  return worktrees.filter((tree) => isInside(path, tree)).sort((a, b) => b.length - a.length)[0];
}

export class Session {
  history: History;
  client: Client;
  random: Random;
  workspace: Workspace;
  disk: Disk;
  directory = ROOT;
  /** The folder that the client takes for the project. */
  project = ROOT;
  todos: Todo[] = [];
  running: { job: Job; process: Process }[] = [];
  /** The files that the client's own tools have read or written. */
  opened = new Set<string>();
  /** The client's notices, which follow the results of the step. */
  notices: Item[] = [];
  #step: Call[] = [];
  #recent: string[] = [];

  constructor(history: History, random: Random, workspace: Workspace) {
    this.history = history;
    this.client = history.client;
    this.random = random;
    this.workspace = workspace;
    this.disk = workspace.snapshot();
  }

  get worktree() {
    return worktreeOf(this.directory, this.history.worktrees);
  }

  /** Picks a file. Mostly the file is one that was picked lately, so that reads and changes meet. */
  file() {
    const recent = this.#recent.filter((path) => this.disk.has(path)).slice(-4);
    if (recent.length > 1 && this.random.chance(0.6)) return this.random.pick(recent);
    const tree = this.random.chance(0.85) ? this.worktree : this.random.pick(this.history.worktrees);
    const files = [...this.disk.keys()].filter((path) => !/\/\.[^/]*$/.test(path)).sort();
    const near = files.filter((path) => worktreeOf(path, this.history.worktrees) === tree);
    const file = this.random.pick(near.length ? near : files);
    this.#recent.push(file);
    return file;
  }

  /** A path as the model gives it to a tool. */
  name(path: string, from = this.directory) {
    return this.random.chance(0.25) ? path : relative(from, path) || ".";
  }

  /** A path as the model writes it in a command. */
  word(path: string, from = this.directory) {
    const name = this.name(path, from);
    return /^[\w./-]+$/.test(name) ? name : `'${name}'`;
  }

  async shell(command: string, facts: Facts = {}, workdir?: string) {
    const ran = await this.workspace.start(command, workdir ?? this.directory).ended;
    const exchange = this.client.shell(command, ran, this, workdir);
    return this.record(exchange, { command, output: ran.output, outcomes: ran.code ? ["failed"] : [], ...facts });
  }

  /** Records a call that has just had its effect. */
  record(exchange: Exchange, facts: Facts = {}) {
    const [before, disk] = [this.disk, this.workspace.snapshot()];
    const changed = [...new Set([...before.keys(), ...disk.keys()])].filter((at) => before.get(at) !== disk.get(at));
    const id = `call_${this.history.calls.length}`;
    const call: Call = { ...exchange, ...facts, id, step: 0, at: 0, changed, disk, directory: this.directory };
    this.disk = disk;
    this.client.afterCall?.(call, this);
    this.history.calls.push(call);
    this.#step.push(call);
    if (this.client.writesXml || this.notices.length > 0 || this.random.chance(0.85)) this.endStep();
    return call;
  }

  /** Adds the reply that made the recorded calls, and their results. */
  endStep() {
    const { items, dialect } = this.history;
    const calls = this.#step.splice(0);
    if (calls.length === 0) return;
    const step = items.length;
    const remarks = this.client.writesXml || this.random.chance(0.25);
    const words = remarks ? `The next part is ${this.random.saying()}, because the last one is settled.` : undefined;
    if (dialect === "responses") {
      if (words) items.push({ role: "assistant", words });
      items.push(...calls.map((call): Item => ({ role: "assistant", calls: [call] })));
    } else items.push({ role: "assistant", words, calls });
    for (const group of dialect === "messages" ? [calls] : calls.map((call) => [call])) {
      for (const call of group) Object.assign(call, { step, at: items.length });
      items.push({ role: "tool", calls: group, sightings: group.flatMap((call) => call.sightings ?? []) });
    }
    items.push(...this.notices.splice(0));
  }

  /** The agent ends its turn, and the user or the client starts the next. */
  turn(reply: string, next: Omit<Item, "role">, asks = false) {
    this.endStep();
    const exchange = next.words && this.client.turn?.(reply, next.words);
    if (exchange)
      this.record(exchange, asks ? { answers: [[reply, next.words as string]] } : { words: next.words, reply });
    else this.history.items.push({ role: "assistant", words: reply, asks }, { role: "user", ...next });
  }
}
