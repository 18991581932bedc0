import * as z from "zod";
import { escapeTags } from "../escape.ts";
import { firstLedgerSchema, migrateLedger } from "../ledger/format-1.ts";
import { emptyLedger, type Ledger, ledgerSchema } from "../ledger/schema.ts";
import { elementsIn } from "./elements.ts";

/** About what the frame around a checkpoint's summary and ledger takes. */
export const FRAME_TOKENS = 150;

const count = z.int().min(0);

/** An old step that stays, so that its result can carry the tools' output which the checkpoint quotes. */
const carrierSchema = z.object({
  /** The numbers of its items, and of the reply that ended its turn. */
  items: z.array(count),
  /** The number of the first item after its turn. */
  until: count,
  /** The names of the tools that it calls, and the text that each of its results keeps, whatever the client sends later. */
  tools: z.array(z.string()),
  outputs: z.array(z.string()),
  tokens: count,
});

export const checkpointSchema = z.object({
  id: z.string().regex(/^cmp_[0-9a-f]{32}$/),
  summary: z.string(),
  /** The ledger as the model reads it, with pins and the reminder. */
  facts: z.string(),
  /** The ledger as the next checkpoint continues it. */
  ledger: z.union([ledgerSchema, firstLedgerSchema]),
  /** The number of the first item that it does not fold. */
  next: count,
  /** The number of the first item that the summary does not cover. Below `next` in a ledger-only checkpoint. */
  summarized: count,
  /** Tokens of all that it and its ancestors folded. */
  folded: count,
  /** The numbers of the folded items that stay, in order. In a history they follow the checkpoint. */
  kept: z.array(count).optional(),
  /** Format 1 has only the count of those items. */
  carried: count.max(10).optional(),
  carrier: carrierSchema.optional(),
  /** Where the summary was written for less room than the policy gives: the last one that was not. */
  roomier: z.object({ summary: z.string(), summarized: count }).optional(),
});

export type Checkpoint = z.infer<typeof checkpointSchema>;
export type Carrier = z.infer<typeof carrierSchema>;

/** The checkpoint of a history that has nothing to fold. It does not go upstream. */
export function emptyCheckpoint(id: string): Checkpoint {
  return { id, summary: "", facts: "", ledger: emptyLedger(), next: 0, summarized: 0, folded: 0 };
}

export function isEmpty(checkpoint: Checkpoint): boolean {
  return checkpoint.next === 0 && checkpoint.summary === "";
}

export function isLedgerOnly(checkpoint: Checkpoint): boolean {
  return checkpoint.summarized < checkpoint.next;
}

export function ledgerOf({ ledger }: Checkpoint): Ledger {
  return "conversation" in ledger ? ledger : migrateLedger(ledger);
}

/** Format 1 gives the numbers only in its text, and none for a message that holds no words of the user's. */
export function keptBy({ kept, carried = 0, facts, next }: Checkpoint): number[] {
  if (kept || carried === 0) return kept ?? [];
  const marked = elementsIn(facts).filter(({ tag }) => tag === "foldgate_request");
  return Array.from({ length: carried }, (_, at) => marked[at]?.item ?? next - 1);
}

/** What a ledger-only checkpoint says of itself. */
export function ledgerOnlyNotice(checkpoint?: Checkpoint): string {
  const gap = checkpoint?.summary ? `items ${checkpoint.summarized} to ${checkpoint.next - 1}` : "the folded items";
  return `This is a ledger-only checkpoint: it has excerpts of ${gap}, and no summary of them.`;
}

/** The summary is a model's reading of untrusted text, so it must not be able to close its own section. */
export function inertSummary({ summary }: Checkpoint): string {
  return escapeTags(summary);
}
