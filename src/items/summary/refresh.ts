// After a compaction a client sends its rules and its environment again, in messages after the summary. Each such text takes
// the place of its older version in the head. So it is there once, and no later fold touches it.

import { asString, type Json } from "../../base/json.ts";
import { eventsOf } from "../../clients/events/index.ts";
import { leadLength } from "../../compaction/decide/outline.ts";
import { blocksOf, TEXT_TYPES, withBlocks } from "../../dialects/content.ts";
import { type Item, parseItem, type Scope, viewOf } from "../item.ts";
import { itemFromJson } from "../read-items.ts";

/** A block of a message that is all the client's text. Two with a key in common are versions of one text. */
interface Context {
  item: Item;
  index: number;
  block: Json;
  /** Its text, and then the name of each piece in it. */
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

/** `items`, with each text of `resent`, which are among them, moved to where their head has a version of that text. */
export function refreshHead(scope: Scope, items: Item[], resent: Item[]): Item[] {
  const later = new Set(resent.flatMap((item) => contextIn(scope, item)));
  if (later.size === 0) return items;
  const head = items.slice(
    leadLength(items),
    items.findIndex(({ facts }) => facts.role === "checkpoint"),
  );
  const resentKeys = new Set([...later].flatMap(({ keys }) => keys));
  // A block may hold several pieces. A later piece that comes again by itself, such as the date, does not replace them all.
  const isResent = ({ keys }: Context): boolean => keys.slice(0, 2).some((key) => resentKeys.has(key));
  const changes = new Map<Item, Map<number, Json[]>>();
  const change = ({ item, index }: Context, blocks: Json[]): unknown =>
    changes.set(item, (changes.get(item) ?? new Map()).set(index, blocks));
  for (const version of head.flatMap((item) => contextIn(scope, item)).filter(isResent)) {
    const newer = [...later].filter(({ keys }) => keys.some((key) => version.keys.includes(key)));
    for (const context of newer) {
      change(context, []);
      later.delete(context);
    }
    // The client moves its cache marker on with each request, and the head must not change when it does.
    const text = newer.map(({ block }) => block.text).join("\n\n");
    change(version, text ? [{ ...version.block, text }] : []);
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
