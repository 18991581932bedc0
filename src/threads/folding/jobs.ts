import { Fault, isRefusal, type Refusal } from "../../base/errors.ts";
import { fault, log } from "../../base/log.ts";
import { type Compacted, compact } from "../../compaction/checkpoint/compact.ts";
import type { Draft } from "../../compaction/checkpoint/draft.ts";
import type { Job } from "../../compaction/decide/machine.ts";
import type { DialectName } from "../../dialects/dialect.ts";
import { audit } from "../../tenants/access.ts";
import type { AuditEvent } from "../../tenants/types.ts";
import type { Database } from "../db/database.ts";
import { addJobRow, endJob, findJob, type JobRow, loadJob, type StoredJob, saveJob } from "../db/jobs.ts";
import { addCompaction } from "../db/turns.ts";
import type { History } from "../history/history.ts";
import { mintId } from "../ids.ts";
import { OwnerIndex } from "../owner-index.ts";
import { cancellable } from "./cancel.ts";
import { saveMade } from "./copies.ts";
import { keepingSummary, losesSummary, supersededAt } from "./keep-summary.ts";
import { materialFor } from "./material.ts";
import { announce, countsOf, type Settings, SUMMARY_UNAVAILABLE, servicesFor, settingsOf } from "./services.ts";

/** A job that has been interrupted this often may be what brings the object down. */
const MAX_RESTARTS = 3;
const BROKEN: Compacted = { outcome: "failed", calls: [], durationMs: 0 };

/** A job that was refused has changed nothing. */
export type JobResult = Compacted & { refusal?: Refusal };

/** A job, and the archived history that it is for. */
export type PlacedJob = { job: Job; history: History; dialect: DialectName };

/** Makes one thread's checkpoints. A job is stored first, so that it outlives its request and a restart. */
export class Jobs {
  readonly #db: Database;
  /** Sets the alarm, which starts stored jobs and reports what they cost. */
  readonly #wake: () => void;
  /** `late`: a request has already waited for it in vain. */
  readonly #running = new Map<string, { ended: Promise<JobResult>; stop: AbortController; late?: boolean }>();

  constructor(db: Database, wake: () => void) {
    this.#db = db;
    this.#wake = wake;
  }

  add(placed: PlacedJob, entry?: AuditEvent): JobRow {
    this.#wake();
    return this.#db.atomically(() => {
      saveJob(this.#db, { ...this.#stored(placed), audit: entry });
      return addJobRow(this.#db, placed.history, "pending");
    });
  }

  /** Starts the job, or joins it. */
  run(row: JobRow): Promise<JobResult> {
    const stop = new AbortController();
    const running = this.#running.get(row.hash) ?? {
      ended: this.#work(row, stop.signal).finally(() => this.#running.delete(row.hash)),
      stop,
    };
    this.#running.set(row.hash, running);
    return running.ended;
  }

  /** Ends the job without a checkpoint, unless it is already storing one. */
  cancel(row: JobRow): Promise<Compacted> {
    const ended = this.run(row);
    this.#running.get(row.hash)?.stop.abort();
    return ended;
  }

  /** Undefined unless the job ended by `deadline`. One that kept a request waiting in vain keeps only the `patient`. */
  async waitFor(row: JobRow, deadline: number, patient: boolean): Promise<Compacted | undefined> {
    const ended = this.run(row);
    const running = this.#running.get(row.hash);
    const { promise: timeout, resolve } = Promise.withResolvers<undefined>();
    const timer = setTimeout(
      () => resolve(undefined),
      running?.late && !patient ? 0 : Math.max(0, deadline - Date.now()),
    );
    const result = await Promise.race([ended, timeout]).finally(() => clearTimeout(timer));
    if (running && !result) running.late = true;
    return result;
  }

  /** A ledger-only checkpoint, at once. A job that is still under way will give it its summary. */
  fallback(settings: Settings, placed: PlacedJob): Promise<Compacted> {
    const row = findJob(this.#db, placed.history);
    const awaits = row?.state === "pending" ? loadJob(this.#db, row).id : undefined;
    const job = this.#stored(placed);
    const services = servicesFor(settings, this.#db.identity.key, (result) =>
      this.#keep(settings, { ...job, awaits }, result),
    );
    return compact(job, materialFor(this.#db, job, settings.policy), services, true);
  }

  /** A checkpoint that is only looked at: no webhook hears of it, and nothing is stored but its cost. */
  preview(settings: Settings, placed: PlacedJob): Promise<Compacted> {
    const job = this.#stored(placed);
    const account = (result: Compacted): Promise<void> => this.#countOnly(result);
    const services = {
      ...servicesFor(settings, this.#db.identity.key, account),
      before: async () => ({ veto: false }),
    };
    return compact(job, materialFor(this.#db, job, settings.policy), services);
  }

  #stored({ job, history, dialect }: PlacedJob): StoredJob {
    const { root, tip } = history;
    return {
      ...job,
      id: mintId("cmp", this.#db.identity.key),
      dialect,
      root,
      tip,
      cut: history.at(job.span.at),
      starts: 0,
      replaced: history.replaced,
    };
  }

  async #work(row: JobRow, signal: AbortSignal): Promise<JobResult> {
    const db = this.#db;
    try {
      const job = loadJob(db, row);
      if (job.starts > MAX_RESTARTS) throw new Fault("job_interrupted_too_often");
      saveJob(db, { ...job, starts: job.starts + 1 });
      const settings = await settingsOf(db.identity);
      const material = materialFor(db, job, settings.policy);
      const needsSummary = ({ checkpoint }: Draft): boolean =>
        job.rebuild &&
        [supersededAt(db, job), material.base, material.source.returned].some((earlier) =>
          losesSummary(checkpoint, earlier),
        );
      const keep = (result: Compacted): Promise<void> => this.#keep(settings, job, result, row);
      const services = servicesFor(settings, db.identity.key, keep, needsSummary);
      const stoppable = cancellable(services, signal, ({ calls }) => this.#countOnly({ ...BROKEN, calls }));
      return await compact(job, material, stoppable);
    } catch (error) {
      const refusal = isRefusal(error) && error.code === SUMMARY_UNAVAILABLE ? error : undefined;
      const hasFailed = !signal.aborted && !refusal;
      if (db.isOpen && hasFailed) log("fault", { thread: db.identity.key, during: "compaction", fault: fault(error) });
      endJob(db, row, hasFailed ? "failed" : "cancelled");
      return { ...BROKEN, refusal };
    }
  }

  /** Stores a result, and ends its job. One that cannot be stored was paid for all the same. */
  async #keep(
    settings: Settings,
    job: StoredJob & { awaits?: string },
    result: Compacted,
    row?: JobRow,
  ): Promise<void> {
    const db = this.#db;
    const counts = countsOf(result);
    try {
      if (result.checkpoint && job.audit && db.isOpen) await audit(settings.tenant, job.audit);
      db.atomically(() => {
        const made = result.checkpoint && keepingSummary(result.checkpoint, supersededAt(db, job));
        if (made) saveMade(db, made, { ...job, policyVersion: settings.tenant.policyVersion });
        if (counts) addCompaction(db, counts);
        if (row) endJob(db, row, result.outcome, result.retryAfter);
      });
    } catch (error) {
      await this.#countOnly({ ...result, outcome: "failed" });
      throw error;
    }
    this.#wake();
    announce(settings, db.identity.key, counts);
  }

  /** The owner's index counts for a thread that was deleted meanwhile. */
  async #countOnly(result: Compacted): Promise<void> {
    const compaction = countsOf({ ...result, checkpoint: undefined });
    if (!compaction?.calls.length) return;
    if (!this.#db.isOpen)
      return new OwnerIndex({ ...this.#db.identity, dataKeys: this.#db.keys }).count({ compaction });
    addCompaction(this.#db, compaction);
    this.#wake();
  }
}
