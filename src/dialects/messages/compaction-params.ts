import * as z from "zod";
import { check, invalid } from "../../base/errors.ts";
import type { CompactionParams } from "../dialect.ts";

const THRESHOLD_EDIT = "compact_20260112";

const instructions = z.string().max(16_384).nullish();
const onDemand = z.looseObject({ type: z.literal("summarize"), instructions }).nullish();
const contextManagement = z.looseObject({ edits: z.array(z.looseObject({ type: z.string() })).nullish() }).nullish();
const thresholdEdit = z.looseObject({
  trigger: z.looseObject({ type: z.literal("input_tokens"), value: z.int().min(1_000) }).nullish(),
  pause_after_compaction: z.boolean().nullish(),
  instructions,
});

export function messagesCompactionParams(field: (name: string) => unknown): CompactionParams {
  const now = check(onDemand, field("compaction"), ["compaction"]);
  const management = check(contextManagement, field("context_management"), ["context_management"]);
  if (now && management) throw invalid("compaction cannot be combined with context_management", "compaction");
  if (now) return { now: true, instructions: now.instructions || undefined, changes: { compaction: undefined } };
  const edits = management?.edits ?? [];
  const index = edits.findIndex((edit) => edit.type === THRESHOLD_EDIT);
  if (index < 0) return { changes: {} };
  const edit = check(thresholdEdit, edits[index], ["context_management", "edits", index]);
  const others = edits.filter((each) => each.type !== THRESHOLD_EDIT);
  return {
    threshold: { tokens: edit.trigger?.value, pause: edit.pause_after_compaction ?? false },
    instructions: edit.instructions || undefined,
    changes: { context_management: others.length > 0 ? { ...management, edits: others } : undefined },
  };
}
