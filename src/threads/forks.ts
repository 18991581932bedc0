// A fork or a sub-agent starts from its parent's checkpoint, where the two histories match.
import type { Checkpoint } from "../compaction/checkpoint.ts";
import { findCheckpoint, loadCheckpoint, type StoredCheckpoint, saveCheckpoint } from "./checkpoints.ts";
import type { History } from "./history.ts";
import { addSwap, type Swap, standingOf } from "./standing.ts";
import type { Store } from "./store.ts";

export interface Loan {
  checkpoints: { stored: StoredCheckpoint; checkpoint: Checkpoint }[];
  swap: Swap | undefined;
}

export function lend(store: Store, history: History): Loan {
  const { applied, prepared, swap } = standingOf(store, history);
  const held = [applied, prepared].filter((stored) => stored !== undefined);
  return { checkpoints: held.map((stored) => ({ stored, checkpoint: loadCheckpoint(store, stored.id) })), swap };
}

/** The checkpoints keep their ids, and so their text: the fork shares its parent's prompt cache. */
export function adopt(store: Store, history: History, { checkpoints, swap }: Loan): void {
  store.atomically(() => {
    for (const { stored, checkpoint } of checkpoints) {
      const { seq: _, prompted: __, ...site } = stored;
      if (!findCheckpoint(store, stored.id)) saveCheckpoint(store, site, checkpoint, stored.policyVersion);
    }
    if (swap) addSwap(store, history, swap);
  });
}
