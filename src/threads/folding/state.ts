// Reads what the state machine decides on.
import { weigh } from "../../compaction/decide/cut.ts";
import { firstSight, type JobStatus, type RequestFacts, type State } from "../../compaction/decide/state.ts";
import { isArchived } from "../db/archive.ts";
import { findPrepared, findSwap, type StoredCheckpoint, type Swap } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { findJob, isBackedOff } from "../db/jobs.ts";
import { replacementsOf } from "../db/replacements.ts";
import { type Latest, latestOf, previousTurn } from "../db/turns.ts";
import { Branch } from "../history/branch.ts";
import { History, type Replaced, withDigests } from "../history/history.ts";

/** The shortest time for which providers keep a prompt cache. */
export const CACHE_LIFE_MS = 5 * 60_000;

export type ThreadState = State<StoredCheckpoint> & { swap?: Swap; returned?: string };

/** `db` is undefined for a thread that holds nothing yet. */
export function readState(db: Database | undefined, history: History, request: RequestFacts): ThreadState {
  if (!db) return firstSight(request);
  const { outline, holder } = request;
  const { swap, active } = holder === "gateway" ? findSwap(db, history) : {};
  const previous = previousTurn(db, history);
  const estimate = weigh(outline, active).tokens;
  const comparable = previous?.reported && (!active || previous.checkpoint === active.id);
  return {
    ...request,
    size: Math.max(1, comparable ? previous.input + estimate - previous.estimate : estimate),
    swap,
    active,
    prepared: holder === "gateway" ? findPrepared(db, history, active, !!request.limits.roomy) : undefined,
    sent: !!previous || !!swap,
    seen: !!previous || !!swap || outline.start > outline.head,
    cold: !!previous && Date.now() - previous.at > CACHE_LIFE_MS,
    // Most decisions do not ask.
    get job(): JobStatus | undefined {
      const row = findJob(db, history);
      return row && { state: row.state, end: row.end, backedOff: isBackedOff(row) };
    },
  };
}

/** The history that the thread was last used with, where it is archived. */
export function archivedLatest(db: Database): (Latest & { replaced: Replaced[] }) | undefined {
  const latest = latestOf(db);
  return latest?.tip.end && isArchived(db, latest.tip) ? { ...latest, replaced: replacementsOf(db).latest } : undefined;
}

/** For what no request stands behind: an operator's command, and a thread that has gone quiet. */
export function latestState(db: Database, latest: Latest): { history: History; state: ThreadState } {
  const outline = new Branch(db, latest).outline(latest.fixed);
  const current = replacementsOf(db).latest.map(({ index, current }): [number, string] => [index, current]);
  const history = new History({ ...outline, sent: withDigests(outline.digests, current) });
  return { history, state: readState(db, history, { outline, limits: latest.limits, holder: "gateway" }) };
}
