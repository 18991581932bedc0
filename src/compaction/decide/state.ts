// What the state machine decides on. None of it is a thread's text.
import { type Fold, weigh } from "./cut.ts";
import type { Limits } from "./limits.ts";
import type { Outline } from "./outline.ts";

/** An upstream request of this many bytes is folded whatever its tokens: providers refuse little more. */
export const HEAVY_BYTES = 16 * 2 ** 20;

export interface RequestFacts {
  outline: Outline;
  limits: Limits;
  /** Who holds the checkpoints. Where no text may be stored, only the client can. */
  holder: "gateway" | "client";
  /** The client compacts when it is prompted: `instead` of a swap, or `also` when its body is too large. */
  prompt?: "instead" | "also";
  /** The client asked to compact by threshold, and takes a summary item. */
  takesItem?: boolean;
  /** On first sight, its thinking was made for another history. */
  staleThinking?: boolean;
  /** The client's own summary prompt. */
  instructions?: string;
}

export interface CheckpointFacts extends Fold {
  id: string;
  /** The length of the history when it was made. */
  end: number;
  /** It is swapped in at the next request, without waiting for the trigger. */
  eager: boolean;
  ledgerOnly: boolean;
  /** The client has been prompted to compact from it. */
  prompted: boolean;
}

/**
 * The newest job of a history, which is `end` items long. `handed`: the client got an item, or was prompted. `refused`:
 * the upstream refused the history folded too.
 */
export interface JobStatus {
  state: "pending" | "failed" | "vetoed" | "handed" | "refused";
  end: number;
  backedOff: boolean;
}

export interface State<Checkpoint extends CheckpointFacts = CheckpointFacts> extends RequestFacts {
  /** Tokens that would go upstream. */
  size: number;
  /** The checkpoint that earlier requests went upstream with, and a later one that is ready. */
  active?: Checkpoint;
  prepared?: Checkpoint;
  job?: JobStatus;
  /** An earlier request of this history went upstream. */
  sent: boolean;
  /** That, or it goes on from a summary item in a thread that exists. */
  seen: boolean;
  /** The prompt cache has probably expired. */
  cold: boolean;
}

/** The state of a history of which nothing is on record. */
export function firstSight(request: RequestFacts): State<never> {
  return { ...request, size: weigh(request.outline).tokens, sent: false, seen: false, cold: false };
}

export function isHeavy(outline: Outline, fold?: Fold): boolean {
  return weigh(outline, fold).bytes >= HEAVY_BYTES;
}

export function isOverCeiling({ outline, limits, size, active }: State): boolean {
  return size >= limits.ceiling || isHeavy(outline, active);
}
