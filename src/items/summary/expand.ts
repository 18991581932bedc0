// Turns a history that holds a summary item back into ordinary items around a checkpoint.
import { Buffer } from "node:buffer";
import { LRUCache } from "lru-cache";
import { invalid, isRefusal, Refusal } from "../../base/errors.ts";
import { asObjects, type Json } from "../../base/json.ts";
import { inertSummary, keptBy } from "../../compaction/checkpoint/checkpoint.ts";
import { withoutBlocks } from "../../dialects/content.ts";
import type { Packed } from "../../dialects/dialect.ts";
import type { DataKeys } from "../../sealing/cipher.ts";
import { checkpointJson, type Item, parseItem, type Scope } from "../item.ts";
import { itemFromBytes, itemFromJson } from "../read-items.ts";
import { assemble, beforeNextReply, type Contents, repeated, withoutInstructions } from "./assemble.ts";
import type { ItemContent } from "./content.ts";
import { type Placed, unpack } from "./in-text.ts";
import { openItem } from "./open.ts";
import { withPortion } from "./portion.ts";
import { refreshHead } from "./refresh.ts";

/** How many damaged items, and summaries of a portion, are passed over in one request. */
const MAX_UNREADABLE = 100;

export interface Expanded {
  items: Item[];
  /** The items that came out of the summary item. */
  restored: Item[];
  asText: boolean;
}

type Damaged = { fault: string; covers: number };

const opened = new LRUCache<string, Contents>({
  maxSize: 8 * 2 ** 20,
  sizeCalculation: ({ front, checkpoint, back, covers }) =>
    [...front, checkpoint, ...back].reduce((all, item) => all + item.facts.bytes, covers.length),
});

function unreadable(scope: Scope, index: number, fault: string): Refusal {
  const message =
    `The summary item at ${scope.dialect.field}[${index}] does not open: ${fault}. Send it unchanged with a key of the ` +
    "tenant that it was made for, send the history that it stood for, or remove it and go on without that history.";
  return new Refusal(400, "invalid_encrypted_content", message, { param: `${scope.dialect.field}[${index}]` });
}

/** An item that a summary item kept. Editing can have made anything of it, and what is no item is left out. */
function readKept(scope: Scope, text: string): Item[] {
  try {
    const item = text.startsWith("{") ? itemFromBytes(scope, Buffer.from(text)) : undefined;
    return item && !item.facts.special && item.facts.role !== "checkpoint" ? [item] : [];
  } catch (error) {
    if (isRefusal(error)) return [];
    throw error;
  }
}

export function readContents(scope: Scope, { front, checkpoint, back, covers, portion }: ItemContent): Contents {
  const read = (texts: string[]): Item[] => texts.flatMap((text) => readKept(scope, text));
  const after = read(back);
  // An edit may have taken out an item that the checkpoint keeps.
  const isWhole = after.length === back.length && keptBy(checkpoint).length <= after.length;
  return {
    front: read(front),
    checkpoint: itemFromJson(
      scope,
      checkpointJson(isWhole ? checkpoint : { ...checkpoint, kept: [], carrier: undefined }),
    ),
    back: after,
    covers,
    portion,
  };
}

/** An item's contents, or else the message that it is when it brings nothing back, or else why it does not open. */
async function open(scope: Scope, keys: DataKeys, item: Item, packed: Packed): Promise<Contents | Item | Damaged> {
  const key = `${item.facts.digest} ${scope.client?.name}`;
  const known = opened.get(key);
  if (known) return known;
  const result = await openItem(keys, packed);
  if (result.type === "damaged") return result;
  const { dialect = scope.dialect.name, checkpoint } = result.content;
  if (result.type === "words" && packed.replaced)
    return itemFromJson(scope, packed.replaced(inertSummary(checkpoint), result.media));
  if (dialect !== scope.dialect.name) return { fault: `it holds a history of the ${dialect} API`, covers: Infinity };
  const contents = readContents(scope, result.content);
  opened.set(key, contents);
  return contents;
}

/** What else the summary item's message holds, less any block that the restored head has too. */
function remainder(scope: Scope, { rest, replaced }: Packed, front: Item[]): Item[] {
  const blocks = replaced
    ? front.filter(({ facts }) => facts.role === "user").flatMap((item) => asObjects(parseItem(item).content))
    : [];
  const known = new Set(blocks.map((block) => block.text).filter(Boolean));
  const message = rest && withoutBlocks(rest, (block) => known.has(block.text) && String(block.text).startsWith("<"));
  return message ? [itemFromJson(scope, message)] : [];
}

/** Expands the newest summary item that opens. One that does not is left out if the history that it stood for is there. */
export async function expand(
  scope: Scope,
  keys: DataKeys,
  sent: Item[],
  { from = 0, isBorrowed = false } = {},
): Promise<Expanded> {
  let items = sent;
  const rewritten: Item[] = [];
  for (let passed = from; passed <= MAX_UNREADABLE; passed++) {
    const index = items.findLastIndex(({ facts }) => facts.special === "packed");
    const item = items[index];
    if (!item) return { items, restored: rewritten, asText: false };
    const value = parseItem(item);
    const packed = unpack(scope.dialect, value) as Placed;
    const contents = await open(scope, keys, item, packed);
    const before = items.slice(0, index);
    const after = items.slice(index + 1);
    if ("checkpoint" in contents && contents.portion) {
      const read = (message?: Json): Item[] => (message ? [itemFromJson(scope, message)] : []);
      const kept = await expand(scope, keys, [...before, ...read(packed.ahead)], { from: passed + 1 });
      // With no reply before it, the portion was all of the history.
      if (kept.items.some(({ facts }) => facts.role === "model" || facts.role === "checkpoint")) {
        const joined = withPortion(scope, kept.items, contents, read(packed.behind));
        return { ...kept, items: [...joined, ...after], restored: [...kept.restored, ...rewritten] };
      }
    }
    if ("checkpoint" in contents) {
      const own = isBorrowed ? withoutInstructions(contents) : contents;
      const copies = packed.replaced ? repeated(own.back, after) : new Set();
      const rest = [...remainder(scope, packed, own.front), ...after.filter((each) => !copies.has(each))];
      if (value.role && rest[0]) rest[0] = { ...rest[0], followsSummary: true };
      const restored = [...own.front, ...own.back, ...rewritten];
      const all = refreshHead(scope, [...assemble(scope, before, own), ...rest], beforeNextReply(rest, own));
      return { items: all, restored, asText: !!packed.replaced };
    }
    if ("fault" in contents) {
      const hasHistory = before.some(({ facts }) => facts.role === "model");
      const hasEarlier = before.some(({ facts }) => facts.special === "packed");
      if (!hasHistory || (before.length < contents.covers && !hasEarlier))
        throw unreadable(scope, index, contents.fault);
    }
    const words = "fault" in contents ? (packed.replaced?.("", []) ?? packed.rest) : undefined;
    const left = "facts" in contents ? [contents] : words ? [itemFromJson(scope, words)] : [];
    rewritten.push(...left);
    items = [...before, ...left, ...after];
  }
  throw invalid(
    `More than ${MAX_UNREADABLE} summary items in this request do not open, or stand for a portion only.`,
    scope.dialect.field,
  );
}
