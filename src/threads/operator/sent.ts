// The thread's last request, as it went upstream.
import type { View } from "../../compaction/view.ts";
import { isArchived } from "../db/archive.ts";
import { findCheckpoint, type StoredCheckpoint } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { replacementsOf } from "../db/replacements.ts";
import { type Latest, newestTurn } from "../db/turns.ts";
import { Branch } from "../history/branch.ts";
import { openingOf } from "./items.ts";

export interface SentRequest {
  turn: NonNullable<ReturnType<typeof newestTurn>>;
  /** Its history, with the items that the client has replaced as it sent them. */
  branch: Branch;
  /** The checkpoint that was folded in. One that the client sent back is an item of the history instead. */
  applied: StoredCheckpoint | undefined;
}

/** Side requests do not count. Undefined where no request's history is archived. */
export function lastSent(db: Database, latest: Latest): SentRequest | undefined {
  const turn = newestTurn(db, latest.tip);
  if (!turn || !isArchived(db, turn)) return undefined;
  const branch = new Branch(db, { ...latest, tip: turn, replaced: replacementsOf(db).latest });
  const { checkpoint } = turn;
  const isApplied = checkpoint !== null && checkpoint !== openingOf(branch).returned?.id;
  return { turn, branch, applied: isApplied ? findCheckpoint(db, checkpoint) : undefined };
}

/** The items that go upstream beside `applied`, and where they stand. With no checkpoint, that is all of the history. */
export function* keptViews(
  branch: Branch,
  applied: StoredCheckpoint | undefined,
): Generator<{ place: "history" | "head" | "request" | "tail"; view: View }> {
  if (!applied) return yield* branch.views().map((view) => ({ place: "history" as const, view }));
  const { head, controls, requests, at } = applied.span;
  const each = (indexes: number[]): View[] => indexes.flatMap((index) => [...branch.views(index, index + 1)]);
  for (const view of [...branch.views(0, head), ...each(controls)]) yield { place: "head", view };
  for (const view of each(requests))
    yield { place: "request", view: { ...view, parts: view.parts.filter(({ type }) => type !== "result") } };
  for (const view of branch.views(at)) yield { place: "tail", view };
}
