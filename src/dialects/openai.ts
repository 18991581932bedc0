// What Responses and Chat Completions have in common.
import * as z from "zod";
import { check, type Refusal } from "../base/errors.ts";
import { asString, type Json } from "../base/json.ts";
import { TOKEN_PREFIX } from "../sealing/item-token.ts";
import type { CompactionParams, Packed, SummaryItem } from "./dialect.ts";

const contextManagement = z.array(z.looseObject({ type: z.string(), compact_threshold: z.int().min(1_000).nullish() }));

export function isCompaction(item: Json): boolean {
  return item.type === "compaction" || item.type === "compaction_summary";
}

export function compactionItem(item: SummaryItem): Json {
  return { type: "compaction", id: item.id, encrypted_content: item.content };
}

export function unpackCompaction(item: Json): Packed | undefined {
  if (!isCompaction(item)) return undefined;
  const token = asString(item.encrypted_content);
  // A provider's own item is one unbroken run of base64. Words are a plaintext item, however it was edited.
  const ours =
    token.slice(0, 20).includes(TOKEN_PREFIX) || /\S\s+\S/.test(token) || /^cmp_[0-9a-f]{40}$/.test(asString(item.id));
  return ours ? { token, trusted: true } : undefined;
}

export function openaiCompactionParams(field: (name: string) => unknown): CompactionParams {
  const value = field("context_management");
  if (value === undefined || value === null) return { changes: {} };
  const entries = check(contextManagement, value, ["context_management"]);
  const compaction = entries.find((entry) => entry.type === "compaction");
  const others = entries.filter((entry) => entry.type !== "compaction");
  return {
    threshold: compaction && { tokens: compaction.compact_threshold ?? undefined },
    changes: { context_management: others.length > 0 ? others : undefined },
  };
}

export function openaiError({ status, message, param, code }: Refusal): Json {
  const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
  return { error: { message, type, param: param ?? null, code } };
}
