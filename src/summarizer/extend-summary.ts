// A summarizer is asked for notes that cover its earlier ones too. A poor one forgets, or declines in words that no
// list knows. So its reply replaces the earlier notes only where it shows that it has them.
import { estimateTokens } from "../compaction/tokens.ts";
import { wordsIn } from "../compaction/words.ts";

/** Of the words that only the earlier notes had, a strong model keeps over half, and a forgetful one about a quarter. */
const KEPT = 1 / 3;
/** Notes on new steps are longer than this, and have this share of their words from those steps. */
const FEWEST_TOKENS = 100;
const GROUNDED = 0.3;

function shareIn(words: string[], others: Set<string>): number {
  return words.length === 0 ? 1 : words.filter((word) => others.has(word)).length / words.length;
}

/** Whether `notes` still say what `earlier` did. Words that the `source` of the new notes has too are no sign of that. */
function keeps(notes: string, earlier: string, source: Set<string>): boolean {
  const [now, before] = [new Set(wordsIn(notes)), [...new Set(wordsIn(earlier))]];
  const own = before.filter((word) => !source.has(word));
  return shareIn(before, now) >= KEPT && shareIn(own, now) >= KEPT;
}

/** Whether `merged` has what each of two notes alone said. */
export function keepsBoth(merged: string, one: string, other: string): boolean {
  return keeps(merged, one, new Set(wordsIn(other))) && keeps(merged, other, new Set(wordsIn(one)));
}

/** The notes that hold both, or undefined where `reply` is no summary of `transcript` at all. */
export function extendSummary(earlier: string, reply: string, transcript: string): string | undefined {
  if (!earlier) return reply;
  const source = new Set(wordsIn(transcript));
  if (keeps(reply, earlier, source)) return reply;
  const tokens = estimateTokens(reply);
  const saysLittle = tokens < FEWEST_TOKENS || shareIn([...new Set(wordsIn(reply))], source) < GROUNDED;
  return saysLittle && tokens * 2 < estimateTokens(earlier) ? undefined : `${earlier}\n\nLater:\n\n${reply}`;
}
