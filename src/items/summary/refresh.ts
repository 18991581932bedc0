// After a compaction a client sends its rules and its environment again, in messages after the summary. Each such text takes
// the place of its older version in the head. So it is there once, and no later fold touches it.
import { asString, type Json } from "../../base/json.ts";
import { eventsOf } from "../../clients/events/index.ts";
import { blocksOf, TEXT_TYPES, withBlocks } from "../../dialects/content.ts";
import { type Item, parseItem, type Scope, viewOf } from "../item.ts";
import { itemFromJson } from "../read-items.ts";

/** A block of a message that is all the client's text. Two with a key in common are versions of one text. */
interface Context {
  item: Item;
  index: number;
  block: Json;
  keys: string[];
}

function contextIn(scope: Scope, item: Item): Context[] {
  if (!["user", "system", "control"].includes(item.facts.role)) return [];
  const { role, content } = parseItem(item);
  return (role && content ? blocksOf(content) : []).flatMap((block, index) => {
    const view = TEXT_TYPES.has(block.type) ? viewOf(scope, { role, content: [block] }) : undefined;
    if (!view || (view.role !== "system" && view.parts.some(({ type }) => type !== "injected"))) return [];
    const events = [...eventsOf(scope.client, [{ number: 0, view }])];
    const names = events.flatMap((event) => (event.type === "loaded" ? event.name : []));
    return { item, index, block, keys: [asString(block.text).trim(), ...names].map((key) => `${role} ${key}`) };
  });
}

/** `items`, with each text of `resent` moved to where `head` has a version of it. Both are among `items`. */
export function refreshHead(scope: Scope, items: Item[], head: Item[], resent: Item[]): Item[] {
  const later = resent.flatMap((item) => contextIn(scope, item));
  const older = new Set(later.length > 0 ? head.flatMap((item) => contextIn(scope, item)) : []);
  const changes = new Map<Item, Map<number, Json[]>>();
  const change = ({ item, index }: Context, blocks: Json[]): unknown =>
    changes.set(item, (changes.get(item) ?? new Map()).set(index, blocks));
  for (const context of later) {
    const versions = [...older].filter(({ keys }) => keys.some((key) => context.keys.includes(key)));
    if (versions.length === 0) continue;
    change(context, []);
    for (const [at, version] of versions.entries()) {
      // The client moves its cache marker on with each request, and the head must not change when it does.
      change(version, at === 0 ? [{ ...version.block, text: context.block.text }] : []);
      older.delete(version);
    }
  }
  return items.flatMap((item) => {
    const own = changes.get(item);
    if (!own) return [item];
    const value = parseItem(item);
    const blocks = blocksOf(value.content).flatMap((block, index): Json[] => own.get(index) ?? [block]);
    const message = item.facts.role === "control" ? { ...value, content: blocks } : withBlocks(value, blocks);
    return message ? [{ ...item, ...itemFromJson(scope, message) }] : [];
  });
}
