// What an operator sees of a thread. The admin API's schemas are built from these.
import * as z from "zod";
import { DIALECT_NAMES } from "../../dialects/dialect.ts";

const time = z.iso.datetime();
const itemNumber = z.int().describe("An item's number in the thread");

const sizePointSchema = z.object({
  request: z.int(),
  at: time,
  tokens: z.int().describe("The size of the context that went upstream"),
  cached_tokens: z.int(),
  unfolded_tokens: z.int().describe("Estimate of the input had nothing been folded"),
  trigger: z.int(),
  checkpoint: z.string().nullable(),
  swap: z.boolean(),
  waited_ms: z.number(),
});

export const checkpointSchema = z.object({
  id: z.string(),
  created_at: time,
  swapped_at: time.nullable().describe("Null while it is only prepared"),
  ledger_only: z.boolean(),
  model: z.string().nullable().describe("The summarizer that wrote it"),
  cost_usd: z.number().nullable().describe("An estimate. Null when the summarizer has no price"),
  duration_ms: z.number(),
  policy_version: z.int(),
  folded_items: z.int(),
  folded_tokens: z.int().describe("The size of all the items that it stands in for, those of earlier folds included"),
  tokens_before: z.int().nullable().describe("The size of the context before the swap. Null where no request tells"),
  tokens_after: z.int().nullable().describe("The size of the swap. Until there has been one, both are estimates"),
  summary_tokens: z.int(),
  ledger_tokens: z.int(),
});

export const failureSchema = z.object({
  at: time,
  model: z.string(),
  code: z.string().describe("`silent` is a call that is still under way, and has brought no text since `at`"),
  cause: z.string().describe("The same in words"),
});

export const threadFactsSchema = z.object({
  items: z.int().describe("Items in the archive"),
  series: z
    .array(sizePointSchema)
    .describe("Oldest first. A long thread is thinned, but keeps both sides of each swap"),
  breakdown: z
    .array(z.object({ kind: z.string(), tokens: z.int() }))
    .describe("Estimate of where the newest request's tokens go, largest first"),
  checkpoints: z.array(checkpointSchema).describe("Oldest first"),
  failures: z.array(failureSchema).describe("Newest first, with those of a compaction under way"),
  failing: failureSchema.nullable().describe("The newest of them, until a summary is written"),
  compacting: z.boolean().describe("A checkpoint is being made"),
  pins: z.array(z.object({ id: z.string(), created_at: time, tokens: z.int() })),
});

const itemSchema = z.object({ number: itemNumber, role: z.string(), text: z.string() });

export const checkpointTextSchema = z.object({
  summary: z.string(),
  ledger: z.string(),
});

export const revealedSchema = checkpointTextSchema.extend({
  checkpoint: checkpointSchema,
  text: z.string().describe("The whole message, as the model gets it"),
  items: z.array(itemSchema).describe("One page of the folded items, oldest first"),
  incomplete: z.boolean().describe("The oldest items are gone, with the thread that held them"),
  next_cursor: z.string().nullable(),
});

const place = z.enum([
  "system",
  "tools",
  "restored",
  "history",
  "head",
  "summary",
  "ledger",
  "carrier",
  "pin",
  "reminder",
  "request",
  "tail",
]);

const verdictSchema = z.object({
  status: z
    .enum(["seen", "lost", "removed", "unsent", "absent", "unknown"])
    .describe(
      "lost: a fold left it out. removed: the client no longer sends it. unsent: it came after that request. " +
        "absent: it is nowhere in the thread. unknown: there is no such request",
    ),
  parts: z.array(place).describe("Where that request held it"),
  request: z.int().nullable(),
  at: time.nullable(),
  checkpoint: z.string().nullable().describe("The one that the request went with"),
  lost_at: z.string().nullable().describe("The first checkpoint that went upstream without it"),
  pinned: z.boolean().describe("A pin holds it now"),
  prompt_searched: z.boolean().describe("False where that request's system prompt or tools were not kept"),
  next: z
    .object({ checkpoint: z.string(), seen: z.boolean() })
    .nullable()
    .describe("The checkpoint that is prepared, and whether the model will see the phrase after its swap"),
});

export const traceSchema = z.object({
  verdict: verdictSchema.describe("About the thread's last request that went upstream, side requests apart"),
  entered: z
    .array(z.object({ number: itemNumber, role: z.string(), excerpt: z.string() }))
    .describe("The first 20 items that hold the phrase. Case and spacing are ignored"),
  matches: z.int().describe("How many different items hold it"),
  checkpoints: z.array(
    z.object({
      id: z.string(),
      created_at: time,
      swapped_at: time.nullable(),
      status: z.enum(["seen", "lost", "not_yet"]).describe("not_yet: the phrase had not entered the thread"),
      parts: z.array(place),
    }),
  ),
});

export const subjectSchema = z.object({
  title: z.string().nullable().describe("How the first thing that a person typed begins. Null where none is archived"),
  excerpt: z.string().nullable().describe("Where a word was found, unless the title has them all"),
});

export const pinSchema = z.object({ id: z.string(), created_at: time, text: z.string() });

export const openedItemSchema = z.object({
  checkpoint: z.string(),
  dialect: z.enum(DIALECT_NAMES),
  items: z.array(z.unknown()).describe("All that the item stands for, as ordinary items of that dialect"),
  text: z.string().describe("The checkpoint's message alone"),
});

export type SizePoint = z.infer<typeof sizePointSchema>;
export type CheckpointInfo = z.infer<typeof checkpointSchema>;
export type ThreadFacts = z.infer<typeof threadFactsSchema>;
export type ShownItem = z.infer<typeof itemSchema>;
export type CheckpointText = z.infer<typeof checkpointTextSchema>;
export type Revealed = z.infer<typeof revealedSchema>;
export type Place = z.infer<typeof place>;
export type Verdict = z.infer<typeof verdictSchema>;
export type Subject = z.infer<typeof subjectSchema>;
export type Trace = z.infer<typeof traceSchema>;
export type ShownPin = z.infer<typeof pinSchema>;
