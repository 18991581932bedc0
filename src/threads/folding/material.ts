// A stored thread's side of a compaction: what a checkpoint is made from.

import { readerFor } from "../../clients/events/index.ts";
import { type Checkpoint, emptyCheckpoint, isLedgerOnly } from "../../compaction/checkpoint/checkpoint.ts";
import type { Material } from "../../compaction/checkpoint/compact.ts";
import type { Source } from "../../compaction/checkpoint/draft.ts";
import type { Entry } from "../../compaction/view.ts";
import type { Policy } from "../../policy/schema.ts";
import { findCheckpoint, loadCheckpoint, pinnedText } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import type { StoredJob } from "../db/jobs.ts";
import { type Ancestry, type FoldedRange, foldedRanges } from "../history/ancestors.ts";
import { Branch } from "../history/branch.ts";

/** A checkpoint that a client took before its summary was written gets that now, unless its own was edited. */
function withLateSummary(db: Database, returned: Checkpoint): Checkpoint {
  const copy = isLedgerOnly(returned) && findCheckpoint(db, returned.id, "replaces");
  if (!copy || loadCheckpoint(db, returned.id).summary !== returned.summary) return returned;
  const { summary, summarized } = loadCheckpoint(db, copy.id);
  return { ...returned, summary, summarized };
}

function sourceFor(db: Database, job: StoredJob): Source {
  const branch = new Branch(db, job);
  const sentBack = branch.returned(job.span.head);
  const returned = sentBack && withLateSummary(db, sentBack);
  let ancestry: Ancestry<FoldedRange> | undefined;
  // The ancestors are opened only for a rebuild, or for a summary that is still missing.
  const earlier = (): ReturnType<NonNullable<Source["earlier"]>> => {
    ancestry ??= foldedRanges(db, returned?.id ?? "");
    const { found, missing } = ancestry;
    const entries = (from: number): Iterable<Entry> => found.values().flatMap((range) => range.entries(from));
    return { first: missing ? (found[0]?.first ?? returned?.next ?? 0) : 0, entries };
  };
  const reader = readerFor(branch.reading.client);
  return { read: (from, to) => branch.views(from, to), reader, returned, earlier: returned && earlier };
}

/** Its ledger may quote results that the client has taken out since. That is then collected again, and its summary stays. */
function baseFor(db: Database, job: StoredJob, { returned }: Source): Checkpoint | undefined {
  const earlier = job.base ? findCheckpoint(db, job.base) : undefined;
  if (!earlier) return undefined;
  const checkpoint = loadCheckpoint(db, earlier.id);
  const isStale = job.replaced?.some(({ index }) => index >= job.span.start && index < earlier.at);
  const { id, summary, summarized, roomier } = checkpoint;
  return isStale ? { ...(returned ?? emptyCheckpoint(id)), summary, summarized, roomier } : checkpoint;
}

export function materialFor(db: Database, job: StoredJob, policy: Policy): Material {
  const source = sourceFor(db, job);
  return { id: job.id, source, base: baseFor(db, job, source), policy, pins: pinnedText(db) };
}
