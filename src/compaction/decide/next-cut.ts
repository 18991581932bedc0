// Where to cut, for each of the reasons to.
import { FRAME_TOKENS } from "../checkpoint/checkpoint.ts";
import { type Cut, chooseCut, type Fold, type Weight, weigh } from "./cut.ts";
import type { Limits } from "./limits.ts";
import { type Outline, sum } from "./outline.ts";
import { limitsIn, overflowLimits, type Sized } from "./room.ts";
import { HEAVY_BYTES, type State } from "./state.ts";

/** A fold breaks the prompt cache, so it has to free this share of the request. */
const MIN_GAIN = 0.25;
/** Until its budgets are full, a checkpoint grows by about this share of what it folds. */
const KEPT_SHARE = 0.4;

/** What the request would weigh with a new checkpoint at `cut`, in place of `base`. */
function foresee(outline: Outline, limits: Limits, base: Fold | undefined, cut: Cut): Weight {
  const previous = base?.tokens ?? sum(outline.tokens, outline.head, outline.start);
  const grown = Math.max(previous, FRAME_TOKENS) + KEPT_SHARE * sum(outline.tokens, base?.at ?? outline.start, cut.at);
  const tokens = Math.max(previous, Math.min(grown, FRAME_TOKENS + limits.ledger + limits.summary));
  return weigh(outline, { ...cut, tokens });
}

/** The next cut, if it frees enough to be worth a new checkpoint. */
export function nextCut(state: State): Cut | undefined {
  const { outline, size, active, prepared } = state;
  const limits = limitsIn(state);
  const base = prepared ?? active;
  // Where the upstream counts far more than the estimate does, the tail is still no more than a part of the history.
  const most = Math.ceil(state.limits.tail * Math.min(1, weigh(outline, active).tokens / size));
  const cut = chooseCut(outline, base?.at ?? outline.start, Math.min(limits.tail, most));
  if (!cut) return undefined;
  const before = weigh(outline, base);
  const after = foresee(outline, limits, base, cut);
  const freed = before.tokens - after.tokens;
  const escapes = before.tokens >= limits.ceiling && after.tokens < limits.ceiling && freed >= 0.1 * limits.trigger;
  const lightens = before.bytes >= HEAVY_BYTES && after.bytes <= (1 - MIN_GAIN) * before.bytes;
  return freed >= MIN_GAIN * before.tokens || escapes || lightens ? cut : undefined;
}

/** The cuts for a fold that is not up for choice: with a short tail, and with none. */
function forcedCuts(outline: Outline, budget: number, base: Fold | undefined): Cut[] {
  const from = base?.at ?? outline.start;
  const tail = Math.min(budget, Math.ceil(sum(outline.tokens, from) / 4));
  return [tail, 0].flatMap((tokens) => chooseCut(outline, from, tokens) ?? []);
}

/** The cut for someone who asks for compaction: whatever can be folded is. */
export function forcedCut(state: Sized, base?: Fold, tail = limitsIn(state).tail): Cut | undefined {
  return forcedCuts(state.outline, tail, base)[0];
}

/**
 * The cut for a request that the upstream found too large. The newest step goes too if it is the cause. Where no cut
 * helps, the cause is not the history, which is left alone.
 */
export function overflowCut(state: State, refused: Fold | undefined): Cut | undefined {
  return cutLeaving(state, refused, 1 - MIN_GAIN) ?? cutLeaving(state, refused, 0.95);
}

/** The first forced cut that leaves at most this share of the request that was refused with `fold`. */
export function cutLeaving(state: State, fold: Fold | undefined, share: number): Cut | undefined {
  const { outline, active, prepared, job } = state;
  const limits = overflowLimits(state);
  const newest = prepared ?? active;
  const base = newest && job?.state === "refused" ? { ...newest, tokens: 0 } : newest;
  const refused = weigh(outline, fold);
  return forcedCuts(outline, limits.tail, base).find((cut) => {
    const { tokens, bytes } = foresee(outline, limits, base, cut);
    return tokens <= share * refused.tokens || (bytes <= share * refused.bytes && refused.bytes >= HEAVY_BYTES / 16);
  });
}
