// Which client's wording a request's items are read in.
import { LRUCache } from "lru-cache";
import type { Client } from "../clients/client.ts";
import { clientDeclaring, clientWith, type KnownTool, toolsCalledIn } from "../clients/identify.ts";
import type { Dialect } from "../dialects/dialect.ts";
import type { Body } from "./body.ts";
import { type Item, type ItemFacts, parseItem } from "./item.ts";

/** Only the replies among a history's first items are looked at, so the answer settles and costs little. */
const FIRST_ITEMS = 120;
const EMPTY_LIST_BYTES = 8;

const declaring = new LRUCache<string, { client: Client | undefined }>({ max: 1_000 });
const called = new WeakMap<ItemFacts, KnownTool[]>();

/** The client whose tools a history calls. */
export function clientCalling(dialect: Dialect, items: Item[]): Client | undefined {
  const tools = items.slice(0, FIRST_ITEMS).flatMap((item) => {
    if (item.facts.role !== "model") return [];
    const known = called.get(item.facts) ?? toolsCalledIn(dialect.view(parseItem(item)));
    called.set(item.facts, known);
    return known;
  });
  return clientWith(tools);
}

/** The client whose tools a request declares or, where it declares none, calls. */
export function clientByTools(dialect: Dialect, body: Body): Client | undefined {
  const field = body.promptFields.find(({ isTools }) => isTools);
  if (!field || field.bytes.length <= EMPTY_LIST_BYTES) return clientCalling(dialect, body.items);
  const known = declaring.get(field.key) ?? { client: clientDeclaring(body.get("tools")) };
  declaring.set(field.key, known);
  return known.client;
}
