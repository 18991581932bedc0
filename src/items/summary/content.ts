// What a summary item holds. Clients keep these for years: see "Stored formats" in docs/architecture.md.
import * as z from "zod";
import { asObject } from "../../base/json.ts";
import { checkpointSchema } from "../../compaction/checkpoint/checkpoint.ts";
import type { Plaintext } from "../../compaction/checkpoint/plaintext.ts";
import { DIALECT_NAMES } from "../../dialects/dialect.ts";

export const ITEM_FORMAT = 2;
/** Characters of a digest that name a covered item. */
export const COVER_LENGTH = 8;

export const contentSchema = z.object({
  format: z.literal([1, ITEM_FORMAT]),
  /** Undefined when a plaintext item has lost all but its text, which any dialect can take. */
  dialect: z.enum(DIALECT_NAMES).optional(),
  /** The JSON text of the items before the checkpoint: system prompt, head, control items. */
  front: z.array(z.string()),
  checkpoint: checkpointSchema,
  /** And of those after it: the folded items that it keeps, and the tail. */
  back: z.array(z.string()),
  /** The items that it stands for, as the starts of their digests, end to end. */
  covers: z.string(),
  /** It stands for the end of a history only, and what comes before it stays. */
  portion: z.boolean().optional(),
});

export type ItemContent = z.infer<typeof contentSchema>;

/** Undefined when the closing comment is gone, or was edited into something else. */
export function contentOf({ summary, facts, rest }: Plaintext): ItemContent | undefined {
  return contentSchema.safeParse({ ...rest, checkpoint: { ...asObject(rest.checkpoint), summary, facts } }).data;
}
