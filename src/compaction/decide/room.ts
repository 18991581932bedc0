// The room is the trigger less what every request holds: system prompt, tools and head. Budgets follow it.
import { type Cut, weigh } from "./cut.ts";
import { budgetsFor, type Limits } from "./limits.ts";
import { sum } from "./outline.ts";
import type { State } from "./state.ts";

/** No provider's tokens are less than half the size of the estimate's. */
const MOST_PER_TOKEN = 2;
/** Where the head nearly fills the trigger, the history runs on past it anyway. */
const LEAST_ROOM = 0.25;

export type Sized = Pick<State, "outline" | "limits" | "size" | "active">;

/** The room in the estimate's tokens, and as a share of the trigger, which like the size is in the provider's. */
function roomIn({ outline, limits, size, active }: Sized): { tokens: number; share: number } {
  const perToken = Math.min(Math.max(1, size / weigh(outline, active).tokens), MOST_PER_TOKEN);
  const trigger = limits.trigger / perToken;
  const share = Math.max(1 - (outline.fixed + sum(outline.tokens, 0, outline.head)) / trigger, LEAST_ROOM);
  return { tokens: trigger * share, share };
}

/** Whether so much of the room is used that a checkpoint is to be prepared. */
export function isNearlyFull(state: Sized): boolean {
  const { limits, size } = state;
  return size >= limits.prepare && size >= limits.trigger - (limits.trigger - limits.prepare) * roomIn(state).share;
}

/** The limits, with the budgets that this history's room allows. */
export function limitsIn(state: Sized): Limits {
  const { limits } = state;
  return { ...limits, ...budgetsFor(limits.set ?? limits, limits.trigger, roomIn(state).tokens) };
}

/** Where a folded request was found too large as well, the next checkpoint has to be smaller than that one's. */
export function overflowLimits(state: State): Limits {
  const { outline, limits, size, active, prepared, job } = state;
  if (job?.state !== "refused") return limitsIn(state);
  const trigger = Math.min(limits.trigger, weigh(outline, prepared ?? active).tokens / 2);
  return { ...limitsIn({ outline, size, active, limits: { ...limits, trigger } }), trigger: limits.trigger };
}

/** The most that a checkpoint at `cut` may weigh if its swap is to free half of the room. */
export function mostFor(state: Sized, cut: Cut): number {
  const { outline, active } = state;
  const folded = weigh(outline, active).tokens - weigh(outline, { ...cut, tokens: 0 }).tokens;
  return Math.floor(folded - roomIn(state).tokens / 2);
}
