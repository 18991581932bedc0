// What is going wrong with the summaries under way. A compaction's calls are only stored once it has ended.
import type { ModelCall } from "../../compaction/checkpoint/compact.ts";
import type { SummarizerFailure } from "../../tenants/types.ts";
import type { Database } from "../db/database.ts";
import { pendingJobs } from "../db/jobs.ts";

/** A model that has written nothing for this long is worth a word, though it may yet answer. */
const SILENCE_MS = 10_000;

/** A summarizer at work. */
export interface SummaryProgress {
  /** The calls that have ended, and when the last of them did. */
  readonly calls: ModelCall[];
  readonly endedAt: number;
  /** The call under way, and when it began or last brought text. */
  readonly waiting: { model: string; since: number } | undefined;
}

/** For each summary under way in this isolate, its thread's key. */
const watched = new Map<SummaryProgress, string>();

export function watch<T>(thread: string, progress: SummaryProgress, work: Promise<T>): Promise<T> {
  watched.set(progress, thread);
  return work.finally(() => watched.delete(progress));
}

function failuresOf({ calls, endedAt: at, waiting }: SummaryProgress): SummarizerFailure[] {
  const failures = calls.flatMap(({ model, failure: code }) => (code ? [{ at, model, code }] : []));
  if (!waiting || Date.now() - waiting.since < SILENCE_MS) return failures;
  return [...failures, { at: waiting.since, model: waiting.model, code: "silent" }];
}

/** Oldest first. */
export function ongoingFailures(db: Database): SummarizerFailure[] {
  const own = [...watched].filter(([, thread]) => thread === db.identity.key);
  // The summary of a job that was cancelled runs on.
  return own.length > 0 && pendingJobs(db).length > 0 ? own.flatMap(([progress]) => failuresOf(progress)) : [];
}
