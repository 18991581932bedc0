import { backOffMs, type Job, MAX_BACK_OFF_MS } from "../../compaction/decide/machine.ts";
import type { JobStatus } from "../../compaction/decide/state.ts";
import type { AuditEvent } from "../../tenants/types.ts";
import type { History, Position, Replaced } from "../history/history.ts";
import type { Placement } from "./checkpoints.ts";
import type { Database } from "./database.ts";
import { SCHEMA_VERSION } from "./schema.ts";

/** A job's status hangs on the history that it was made for, and holds for all that continue it. */
export type JobRow = Position & { root: string; state: JobStatus["state"]; attempts: number; until: number };

/** A job that is under way. It is sealed, since a client's instructions are text. */
export interface StoredJob extends Job, Placement {
  /** Its checkpoint gets this id. */
  id: string;
  starts: number;
  /** Items that it reads in another form than the archive's. */
  replaced?: Replaced[];
  /** The entry to write before an operator's checkpoint is stored. */
  audit?: AuditEvent;
}

export function findJob(db: Database, history: History): JobRow | undefined {
  const query = "SELECT * FROM jobs WHERE root = +? AND end <= ? ORDER BY end DESC";
  return db.scan<JobRow>(query, history.root, history.length).find(history.continues);
}

/** An end that is too far off was stored by a release that set no bound, or before the clock was set back. */
export function isBackedOff({ until }: JobRow): boolean {
  const left = until - Date.now();
  return left > 0 && left <= MAX_BACK_OFF_MS;
}

export function pendingJobs(db: Database): JobRow[] {
  return db.rows<JobRow>("SELECT * FROM jobs WHERE state = 'pending'");
}

/** Starts a row for this history. The failures of its earlier job count on. */
export function addJobRow(db: Database, history: History, state: "pending" | "handed"): JobRow {
  const attempts = state === "pending" ? (findJob(db, history)?.attempts ?? 0) : 0;
  const row = { ...history.tip, root: history.root, state, attempts, until: 0 };
  db.insert("jobs", row, "REPLACE");
  return row;
}

export function saveJob(db: Database, job: StoredJob): void {
  db.putJson(`job/${job.tip.hash}`, { ...job, version: SCHEMA_VERSION });
}

export function loadJob(db: Database, { hash }: JobRow): StoredJob {
  return db.getJson<StoredJob>(`job/${hash}`);
}

/** Whether a job under way will serve this history. That job's own may have ended in a note that the client has moved on. */
export function isBeingFolded(db: Database, history: History): boolean {
  return pendingJobs(db).some((row) => row.root === history.root && history.continues(loadJob(db, row).cut));
}

/** A job that made no checkpoint leaves its history to back off. */
export function endJob(db: Database, row: JobRow, outcome: string, retryAfter?: number): void {
  db.remove(`job/${row.hash}`);
  if (outcome === "failed" || outcome === "vetoed" || outcome === "refused") {
    const until = Date.now() + backOffMs(row.attempts, retryAfter);
    db.insert("jobs", { ...row, state: outcome, attempts: row.attempts + 1, until }, "REPLACE");
  } else {
    const query =
      "DELETE FROM jobs WHERE root = ? AND end <= ? AND (hash = ? OR state IN ('failed', 'vetoed', 'refused'))";
    db.rows(query, row.root, row.end, row.hash);
  }
}

/** Has a history back off after the upstream refused it folded too, unless a job is under way. */
export function backOffRefused(db: Database, history: History): void {
  const earlier = findJob(db, history);
  if (earlier?.state === "pending") return;
  const row: JobRow = {
    ...history.tip,
    root: history.root,
    state: "refused",
    attempts: earlier?.attempts ?? 0,
    until: 0,
  };
  endJob(db, row, "refused");
}
