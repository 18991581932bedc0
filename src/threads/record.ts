import { fault, log } from "../base/log.ts";
import { decide } from "../compaction/decide/machine.ts";
import { isHeavy } from "../compaction/decide/state.ts";
import type { Access } from "./access.ts";
import { append, isArchived, type NewSegment, pruneBranch } from "./db/archive.ts";
import type { Database } from "./db/database.ts";
import { isBeingFolded } from "./db/jobs.ts";
import { isMainPrompt, type SentPrompt, savePrompt } from "./db/prompt.ts";
import { setLatestReplaced } from "./db/replacements.ts";
import { addTurn, type Latest, latestOf, type NewTurn, setLatest } from "./db/turns.ts";
import { settleInherited } from "./folding/forks.ts";
import type { PlanRequest } from "./folding/plan.ts";
import { readState } from "./folding/state.ts";
import { History, type Position } from "./history/history.ts";
import { gainedSince, tailOf } from "./history/rewrites.ts";
import { type Lifecycle, REPORT_DELAY_MS } from "./lifecycle.ts";

/** What a request leaves behind. */
export type TurnRecord = { request: PlanRequest; segments: NewSegment[]; turn?: NewTurn; prompt?: SentPrompt };

/** The client went on from `latest` after it had rewritten that, other than by compacting. */
function replaces(history: History, latest: Latest): boolean {
  const compacted = history.outline.start > history.outline.head && history.root !== latest.root;
  return !history.continues(latest.tip) && !compacted && gainedSince(history, latest.tail) > 0;
}

/** Archives and counts a turn, in one transaction with `alongside`. Then prepares a checkpoint if its size calls for one. */
export function recordTurn(
  lifecycle: Lifecycle,
  access: Access,
  record: TurnRecord,
  alongside?: (db: Database, tip: Position) => void,
): void {
  const { request, segments, turn } = record;
  const { dialect, outline, limits, holder } = request;
  const { db, jobs } = lifecycle.open(access);
  const history = new History(outline);
  const { root, tip } = history;
  db.atomically(() => {
    append(db, segments);
    alongside?.(db, tip);
    if (request.parent && turn?.checkpoint) settleInherited(db, history, turn.checkpoint);
    const origin = { history, models: request.models, hasMainPrompt: isMainPrompt(db, record.prompt) };
    const side = turn && addTurn(db, turn, origin);
    if (turn && !side) savePrompt(db, holder === "gateway" && isArchived(db, tip) ? record.prompt : undefined);
    // A side request that shares the thread's id, such as one for a title, does not become its latest history.
    const latest = latestOf(db);
    const isAside = side || (outline.head === history.length && (!turn || (latest?.tip.end ?? 0) > history.length));
    const kept = isAside && latest?.root !== root ? latest : undefined;
    setLatest(db, { dialect, root, tip, tail: tailOf(history), fixed: outline.fixed, limits, ...kept, at: Date.now() });
    if (!kept) setLatestReplaced(db, history.replaced);
    if (latest && !kept && replaces(history, latest) && isArchived(db, tip)) pruneBranch(db, latest.tip);
  });
  lifecycle.wakeIn(REPORT_DELAY_MS);
  if (!turn || holder === "client" || request.rewritten || (turn.size < limits.prepare && !isHeavy(outline))) return;
  try {
    // An alarm can be late, and an earlier turn's job must not wait for the ceiling.
    lifecycle.startJobs({ db, jobs });
    const decision = decide(readState(db, history, request), { type: "reply" });
    if (decision.type === "prepare" && isArchived(db, tip) && !isBeingFolded(db, history))
      jobs.add({ job: decision.job, history, dialect });
  } catch (error) {
    // The turn is on record, and the next one prepares again.
    log("fault", { thread: access.key, during: "compaction", fault: fault(error) });
  }
}
