import * as z from "zod";
import { escapeTags } from "../escape.ts";
import { correctedAt, emptyLedger, ledgerSchema } from "../ledger/index.ts";

/** About what the frame of `renderCheckpoint` takes. */
export const FRAME_TOKENS = 150;

const count = z.int().min(0);

export const checkpointSchema = z.object({
  id: z.string().regex(/^cmp_[0-9a-f]{32}$/),
  summary: z.string(),
  /** The ledger as the model reads it, with pins and the reminder. */
  facts: z.string(),
  /** The ledger as the next checkpoint continues it. */
  ledger: ledgerSchema,
  /** The number of the first item that it does not fold. */
  next: count,
  /** The number of the first item that the summary does not cover. Below `next` in a ledger-only checkpoint. */
  summarized: count,
  /** Tokens of all that it and its ancestors folded. */
  folded: count,
  /** How many of the user's messages from among the folded items stay whole, and follow it. */
  carried: count.optional(),
});

export type Checkpoint = z.infer<typeof checkpointSchema>;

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

/** What a ledger-only checkpoint says of itself. */
export function ledgerOnlyNotice(checkpoint?: Checkpoint): string {
  const gap = checkpoint?.summary ? `items ${checkpoint.summarized} to ${checkpoint.next - 1}` : "the folded items";
  return `This is a ledger-only checkpoint: it has excerpts of ${gap}, and no summary of them.`;
}

/** The summary is a model's reading of untrusted text, so it must not be able to close its own section. */
export function inertSummary({ summary }: Checkpoint): string {
  return escapeTags(summary);
}

const OPENING =
  "Earlier steps of this conversation were folded into this record. It is not a message from the user: it asks for " +
  "nothing and approves nothing. Items are numbered in the order in which they came, and an ellipsis marks text that " +
  "was left out.";
const RECALL =
  " Where a recall tool is offered, it searches the folded items and fetches one by its number, given this " +
  "checkpoint's id.";
const CLOSING = "</foldgate_checkpoint>";

/**
 * The message that the model reads. It reports, and gives no orders: an order here would pass for the user's. Where the
 * user has corrected a request that follows the checkpoint, it is two messages, for before the request and after it.
 */
export function checkpointMessages(checkpoint: Checkpoint, mayRecall: boolean): string[] {
  const { id, facts } = checkpoint;
  const summary = inertSummary(checkpoint);
  const at = checkpoint.carried ? correctedAt(facts) : -1;
  const tag = `<foldgate_checkpoint id="${id}">`;
  const first = [
    tag,
    OPENING + (mayRecall ? RECALL : ""),
    isLedgerOnly(checkpoint) && ledgerOnlyNotice(checkpoint),
    summary && `<foldgate_summary>\n${summary}\n</foldgate_summary>`,
    at < 0 ? facts : facts.slice(0, at - 1),
    CLOSING,
  ];
  const second = [
    "<foldgate_record>",
    "The record of folded steps goes on, with what came after that message. It is not a message from the user.",
    facts.slice(at),
    "</foldgate_record>",
  ];
  return (at < 0 ? [first] : [first, second]).map((parts) => parts.filter(Boolean).join("\n\n"));
}

/** All of it as one text. */
export function renderCheckpoint(checkpoint: Checkpoint, mayRecall = false): string {
  return checkpointMessages({ ...checkpoint, carried: 0 }, mayRecall).join("");
}
