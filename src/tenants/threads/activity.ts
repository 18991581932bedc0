// What the thread list knows of a thread beyond its counts: when it was in use, and how its summarizer last failed.
import { causeOf } from "../../summarizer/failures.ts";
import { isoTime } from "../db/store.ts";
import type { Compaction, SummarizerFailure, ThreadReport } from "../types.ts";

/** Uses that are closer together than this make one period. */
const PAUSE_MS = 3_600_000;
const MAX_PERIODS = 100;

type Period = [first: string, last: string];

export type ShownFailure = { at: string; model: string; code: string; cause: string };

/** Columns of JSON. `periods` is null in a row from before they were kept. */
export type Activity = Record<"periods" | "failure" | "ongoing", string | null>;

export function showFailure({ at, model, code }: SummarizerFailure): ShownFailure {
  return { at: isoTime(at), model, code, cause: causeOf(code) };
}

/** Oldest first. */
export function failuresIn(compactions: Compaction[]): SummarizerFailure[] {
  return compactions.flatMap(({ at, calls }) =>
    calls.flatMap(({ model, failure: code }) => (code ? [{ at, model, code }] : [])),
  );
}

function joined(periods: Period[]): Period[] {
  const all: Period[] = [];
  for (const [first, last] of periods.sort(([a], [b]) => Date.parse(a) - Date.parse(b))) {
    const before = all.at(-1);
    if (!before || Date.parse(first) - Date.parse(before[1]) >= PAUSE_MS) all.push([first, last]);
    else if (last > before[1]) before[1] = last;
  }
  // The oldest become one, which errs on the side of finding the thread.
  const old = all.splice(0, Math.max(all.length - MAX_PERIODS + 1, 0));
  return old[0] ? [[old[0][0], (old.at(-1) as Period)[1]], ...all] : all;
}

/** `known` is the thread's row before this report. A report that comes twice changes nothing. */
export function activityAfter(
  known: (Activity & { created_at: string; used_at: string }) | undefined,
  { turns, usedAt, compactions, ongoing }: ThreadReport,
): Activity {
  const earlier: Period[] = known ? (JSON.parse(known.periods ?? "null") ?? [[known.created_at, known.used_at]]) : [];
  const uses = [...turns.map(({ at }) => at), usedAt].map((at): Period => [isoTime(at), isoTime(at)]);
  const failure = failuresIn(compactions).at(-1);
  return {
    periods: JSON.stringify(joined([...earlier, ...uses])),
    failure: failure ? JSON.stringify(failure) : (known?.failure ?? null),
    ongoing: ongoing ? JSON.stringify(ongoing) : null,
  };
}
