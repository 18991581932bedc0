import { fault, log } from "../base/log.ts";
import type { History, Position } from "./history.ts";
import { carryOut, type Order } from "./orders.ts";
import type { Store } from "./store.ts";

const FIRST_BACK_OFF_MS = 30_000;
const MAX_BACK_OFF_MS = 15 * 60_000;
/** A job that has been interrupted this often may be what brings the object down. */
const MAX_RESTARTS = 3;

/**
 * A job hangs on the history that it was ordered for, and holds for all that continue it. `failed` and `vetoed` back off
 * until `until`. `handed` marks a compaction that was left to the client, where no text may be stored.
 */
export type Job = Position & {
  root: string;
  state: "pending" | "failed" | "vetoed" | "handed";
  attempts: number;
  until: number;
};

export function isBackedOff(job: Job | undefined): boolean {
  return !!job && job.until > Date.now();
}

/** The stored orders of one thread, and those of them that are running. */
export class Jobs {
  readonly #store: Store;
  readonly #running = new Map<string, Promise<void>>();
  /** Jobs that a request has already waited for in vain. */
  readonly #late = new Set<string>();

  constructor(store: Store) {
    this.#store = store;
  }

  find(history: History): Job | undefined {
    const query = "SELECT * FROM jobs WHERE root = ? AND end <= ? ORDER BY end DESC";
    return history.first(this.#store.rows<Job>(query, history.root, history.length));
  }

  pending(): Job[] {
    return this.#store.rows<Job>("SELECT * FROM jobs WHERE state = 'pending'").toArray();
  }

  /** `after` is the job that this history had before, whose failures count on. */
  add(order: Order, after?: Job): Job {
    const job: Job = {
      ...order.site.tip,
      root: order.site.root,
      state: "pending",
      attempts: after?.attempts ?? 0,
      until: 0,
    };
    this.#store.atomically(() => {
      this.#store.putJson(`order/${job.hash}`, { order, starts: 0 });
      this.#write(job);
    });
    return job;
  }

  hand(history: History): void {
    this.#write({ ...history.tip, root: history.root, state: "handed", attempts: 0, until: 0 });
  }

  /** Starts the job, or joins it. */
  run(job: Job): Promise<void> {
    const running = this.#running.get(job.hash) ?? this.#work(job).finally(() => this.#forget(job));
    this.#running.set(job.hash, running);
    return running;
  }

  /** Whether the job ended by `deadline`. One that kept a request waiting in vain keeps no other. */
  async waitFor(job: Job, deadline: number, again = false): Promise<boolean> {
    const ended = this.run(job).then(() => true);
    const wait = this.#late.has(job.hash) && !again ? 0 : Math.max(0, deadline - Date.now());
    const { promise: timeout, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(() => resolve(false), wait);
    const inTime = await Promise.race([ended, timeout]).finally(() => clearTimeout(timer));
    if (!inTime) this.#late.add(job.hash);
    return inTime;
  }

  #forget({ hash }: Job): void {
    this.#running.delete(hash);
    this.#late.delete(hash);
  }

  async #attempt(job: Job): ReturnType<typeof carryOut> {
    const { order, starts } = this.#store.getJson<{ order: Order; starts: number }>(`order/${job.hash}`);
    if (starts > MAX_RESTARTS) throw new Error("The job was interrupted too often");
    this.#store.putJson(`order/${job.hash}`, { order, starts: starts + 1 });
    return carryOut(this.#store, order);
  }

  async #work(job: Job): Promise<void> {
    const result = await this.#attempt(job).catch((error: unknown) => {
      log("fault", { thread: this.#store.identity.key, during: "compaction", fault: fault(error) });
      return { outcome: "failed", retryAfter: 0 };
    });
    this.#store.remove(`order/${job.hash}`);
    if (result !== "vetoed" && result.outcome !== "failed") {
      const query = "DELETE FROM jobs WHERE root = ? AND end <= ? AND (hash = ? OR state <> 'pending')";
      this.#store.rows(query, job.root, job.end, job.hash);
      return;
    }
    const asked = result === "vetoed" ? 0 : (result.retryAfter ?? 0) * 1000;
    const until = Date.now() + Math.max(asked, Math.min(FIRST_BACK_OFF_MS * 2 ** job.attempts, MAX_BACK_OFF_MS));
    this.#write({ ...job, state: result === "vetoed" ? "vetoed" : "failed", attempts: job.attempts + 1, until });
  }

  #write({ root, end, hash, state, attempts, until }: Job): void {
    this.#store.rows("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?)", root, end, hash, state, attempts, until);
  }
}
