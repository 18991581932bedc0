// The summary item as a `compaction` block.
import { asString, type Json } from "../../base/json.ts";
import { isPlaintext } from "../../compaction/checkpoint/plaintext.ts";
import { TOKEN_PREFIX } from "../../sealing/item-token.ts";
import { blocksOf, withBlocks } from "../content.ts";
import type { Packed, SummaryItem, Usage } from "../dialect.ts";
import { NOTICE, noticeFor } from "../notice.ts";

/** Stands beside a plaintext item, so that it is known for ours however it is edited. */
const PLAINTEXT = "foldgate-plaintext";
const ONLY_NOTICE = new RegExp(`^${NOTICE}$`);

/** The two kinds of compaction have different names for the field that travels beside `content`. */
export function compactionBlock(item: SummaryItem, onDemand = false): Json {
  const [content, beside] = item.sealed ? [noticeFor(item), item.content] : [item.content, PLAINTEXT];
  return { type: "compaction", content, [onDemand ? "signature" : "encrypted_content"]: beside };
}

/** Some clients keep only the start event's copy, and others only the delta's. */
export function blockEvents(block: Json): Json[] {
  const delta = { type: "content_block_delta", index: 0, delta: { ...block, type: "compaction_delta" } };
  return [
    { type: "content_block_start", index: 0, content_block: block },
    ...("signature" in block ? [] : [delta]),
    { type: "content_block_stop", index: 0 },
  ];
}

export function writeUsage({ input, cached, cacheWrite, output }: Usage): Json {
  return {
    input_tokens: input - cached - cacheWrite,
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: cacheWrite,
    cache_creation: null,
    output_tokens: output,
  };
}

export function compactionIteration(item: SummaryItem): Json {
  return { type: "compaction", ...writeUsage(item.usage) };
}

function tokenOf(block: Json): string | undefined {
  if (block.type !== "compaction") return undefined;
  const content = asString(block.content);
  const beside = asString(block.encrypted_content) || asString(block.signature);
  if (beside.slice(0, 20).includes(TOKEN_PREFIX)) return beside;
  if (beside === PLAINTEXT || isPlaintext(content)) return content;
  return ONLY_NOTICE.test(`${content}\n`) ? beside : undefined;
}

export function unpackBlock(message: Json): Packed | undefined {
  const blocks = blocksOf(message.content);
  const tokens = blocks.map(tokenOf);
  const token = tokens.findLast((each) => each !== undefined);
  if (token === undefined) return undefined;
  const others = blocks.filter((_, index) => tokens[index] === undefined);
  // A provider's own block can quote a plaintext item that a user made up.
  const { encrypted_content, signature } = blocks[tokens.lastIndexOf(token)] as Json;
  return { token, trusted: (encrypted_content || signature) === PLAINTEXT, rest: withBlocks(message, others) };
}
