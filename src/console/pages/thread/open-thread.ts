import type { Reply } from "../../api.ts";

export type Facts = Reply<"getThread">;
export type CheckpointInfo = Facts["checkpoints"][number];

/** What every part of a thread's pages works on. */
export interface OpenThread {
  facts: Facts;
  /** Names the thread to the API. */
  params: { tenant: string; thread: string };
  /** The address of the thread's page, or of one of its checkpoints. */
  link(checkpoint?: string): string;
  reload(): void;
  /** The reason that was last given on these pages, which the next form starts from. */
  reason: string;
  setReason(reason: string): void;
}

/** People count checkpoints more easily than they read their ids. */
export function checkpointName({ checkpoints }: Facts, id: string | null): string {
  const index = checkpoints.findIndex((checkpoint) => checkpoint.id === id);
  return index < 0 ? "A checkpoint from elsewhere" : `Checkpoint ${index + 1}`;
}
