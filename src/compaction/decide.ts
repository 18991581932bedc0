import { FRAME_TOKENS } from "./checkpoint.ts";
import { type Cut, chooseCut, type Fold, type Weight, weigh } from "./cut.ts";
import type { Limits } from "./limits.ts";
import { type Outline, SYSTEM, sum, USER } from "./outline.ts";

/** An upstream request of this many bytes is folded whatever its tokens: providers refuse little more. */
const HEAVY_BYTES = 16 * 2 ** 20;
/** A fold breaks the prompt cache, so it has to free this share of the request. */
const MIN_GAIN = 0.25;
/** Until its budgets are full, a checkpoint grows by about this share of what it folds. */
const KEPT_SHARE = 0.3;

/** What is known of a history when a request arrives. */
export interface Standing {
  /** Tokens that would go upstream. */
  size: number;
  /** The fold that earlier requests went upstream with. */
  active?: Fold;
  /** A later one that is prepared. An eager one does not wait for the trigger. */
  ready?: Fold & { eager?: boolean };
  seen: boolean;
  /** The prompt cache has probably expired. */
  cold: boolean;
}

export type Decision = "go" | "prepare" | "swap" | "wait";

export function isHeavy(outline: Outline, fold?: Fold): boolean {
  return weigh(outline, fold).bytes >= HEAVY_BYTES;
}

export function isOverCeiling(outline: Outline, limits: Limits, standing: Standing): boolean {
  return standing.size >= limits.ceiling || isHeavy(outline, standing.active);
}

/** What the request would weigh with a new checkpoint at `cut`, in place of `base`. */
function foresee(outline: Outline, limits: Limits, base: Fold | undefined, cut: Cut): Weight {
  const previous = base?.tokens ?? sum(outline.tokens, outline.head, outline.start);
  const grown = Math.max(previous, FRAME_TOKENS) + KEPT_SHARE * sum(outline.tokens, base?.at ?? outline.start, cut.at);
  const tokens = Math.max(previous, Math.min(grown, FRAME_TOKENS + limits.ledger + limits.summary));
  return weigh(outline, { ...cut, tokens });
}

/** The next cut, if it frees enough to be worth a new checkpoint. */
export function nextCut(outline: Outline, limits: Limits, standing: Standing): Cut | undefined {
  const base = standing.ready ?? standing.active;
  // Where the upstream counts more than the estimate does, the same tail budget holds less.
  const scale = Math.min(1, weigh(outline, standing.active).tokens / standing.size);
  const cut = chooseCut(outline, base?.at ?? outline.start, Math.ceil(limits.tail * scale));
  if (!cut) return undefined;
  const before = weigh(outline, base);
  const after = foresee(outline, limits, base, cut);
  const freed = before.tokens - after.tokens;
  const escapes = before.tokens >= limits.ceiling && after.tokens < limits.ceiling && freed >= 0.1 * limits.trigger;
  const lightens = before.bytes >= HEAVY_BYTES && after.bytes <= (1 - MIN_GAIN) * before.bytes;
  return freed >= MIN_GAIN * before.tokens || escapes || lightens ? cut : undefined;
}

/** The cuts for a fold that is not up for choice: with a short tail, and with none. */
function forcedCuts(outline: Outline, limits: Limits, base: Fold | undefined): Cut[] {
  const from = base?.at ?? outline.start;
  const tail = Math.min(limits.tail, Math.ceil(sum(outline.tokens, from) / 4));
  return [tail, 0].flatMap((tokens) => chooseCut(outline, from, tokens) ?? []);
}

/** The cut for someone who asks for compaction: whatever can be folded is. */
export function forcedCut(outline: Outline, limits: Limits, base?: Fold): Cut | undefined {
  return forcedCuts(outline, limits, base)[0];
}

/**
 * The cut for a request that the upstream found too large. The newest step goes too if it is the cause. Where no cut
 * helps, the cause is not the history, which is left alone.
 */
export function overflowCut(outline: Outline, limits: Limits, { active, ready }: Standing): Cut | undefined {
  const refused = weigh(outline, active);
  const cuts = forcedCuts(outline, limits, ready ?? active);
  const leavesAtMost = (share: number): Cut | undefined =>
    cuts.find((cut) => {
      const { tokens, bytes } = foresee(outline, limits, ready ?? active, cut);
      return tokens <= share * refused.tokens || (bytes <= share * refused.bytes && refused.bytes >= HEAVY_BYTES / 16);
    });
  return leavesAtMost(1 - MIN_GAIN) ?? leavesAtMost(0.95);
}

function startsUserTurn(outline: Outline): boolean {
  const newest = outline.flags.subarray(0, -1).findLast((flags) => !(flags & SYSTEM));
  return ((newest ?? 0) & USER) !== 0;
}

export function decide(outline: Outline, limits: Limits, standing: Standing): Decision {
  const { size, ready } = standing;
  const over = isOverCeiling(outline, limits, standing);
  const due = over || size >= limits.trigger;
  if (ready) {
    const after = weigh(outline, ready);
    const outgrown = after.tokens >= limits.ceiling || after.bytes >= HEAVY_BYTES;
    if (over && outgrown && nextCut(outline, limits, standing)) return "wait";
    const goodMoment = size >= limits.prepare && (standing.cold || startsUserTurn(outline));
    return due || goodMoment || ready.eager ? "swap" : "go";
  }
  if ((!due && size < limits.prepare) || !nextCut(outline, limits, standing)) return "go";
  return over || (due && !standing.seen) ? "wait" : "prepare";
}
