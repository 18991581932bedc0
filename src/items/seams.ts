// A fold puts items side by side that never were. Many models' templates refuse two user messages in a row.
import { type Item, parseItem, type Scope } from "./item.ts";
import { isUserMessage, joinMessages } from "./join-messages.ts";
import { itemFromJson } from "./read-items.ts";

function isUser({ facts }: Item): boolean {
  return facts.role === "user";
}

function isSystem({ facts }: Item): boolean {
  return facts.role === "system";
}

/** Whether the client itself opens with two user messages in a row, which shows that its provider takes them. */
export function repeatsUser(head: Item[]): boolean {
  return head.some((item, index) => isUser(item) && index > 0 && isUser(head[index - 1] as Item));
}

/** Joins the control items that may not stand side by side. */
export function joinControls(scope: Scope, items: Item[]): Item[] {
  const joined: Item[] = [];
  for (const item of items) {
    const last = joined.at(-1);
    const mayJoin = last?.facts.role === "control" && item.facts.role === "control";
    const both = mayJoin ? scope.dialect.joinControls?.(parseItem(last), parseItem(item)) : undefined;
    if (both) joined[joined.length - 1] = itemFromJson(scope, both);
    else joined.push(item);
  }
  return joined;
}

/**
 * Joins the user messages from `at` on with each other, and with the one before. A system message between them keeps the
 * neighbour that it had: one of the head still follows a user's message, and one of the tail still precedes one.
 */
function joinAt(scope: Scope, items: Item[], at: number): Item[] {
  const before = items.slice(0, at).findLastIndex((item) => !isSystem(item));
  // A tool's result is part of a user message in some dialects.
  const isJoined = (item: Item): boolean => isUser(item) || (item.facts.role === "tool" && isUserMessage(item));
  const from = before >= 0 && isJoined(items[before] as Item) ? before : at;
  let to = at + 1;
  for (let index = to; index < items.length; index++) {
    const item = items[index] as Item;
    if (isUser(item)) to = index + 1;
    else if (!isSystem(item)) break;
  }
  const messages = items.slice(from, to).filter((item) => !isSystem(item));
  const [earlier, later] = [items.slice(from, at), items.slice(at, to)].map((some) => some.filter(isSystem));
  return [
    ...items.slice(0, from),
    ...(later ?? []),
    ...joinMessages(scope, messages),
    ...(earlier ?? []),
    ...items.slice(to),
  ];
}

/** Joins each run of user messages among the `count` items from `first` on, which a fold has put there, with its neighbours. */
export function joinAround(scope: Scope, items: Item[], first: number, count: number): Item[] {
  const own = items
    .slice(first)
    .flatMap((item, at) => (isSystem(item) || item.facts.role === "control" ? [] : { item, index: first + at }))
    .slice(0, count);
  const starts = own.filter(({ item }, at) => isUser(item) && (at === 0 || !isUser(own[at - 1]?.item as Item)));
  return starts.reduceRight((joined, { index }) => joinAt(scope, joined, index), items);
}

/** Joins the first message after a summary item with the last one in it, where both are user messages on the wire. */
export function joinAfterSummary(scope: Scope, items: Item[]): Item[] {
  const at = items.findIndex((item) => item.followsSummary);
  const pair = items.slice(Math.max(at - 1, 0), at + 1);
  const mayJoin = pair.length === 2 && isUser(pair[1] as Item) && pair[0]?.facts.role !== "model";
  return mayJoin ? items.toSpliced(at - 1, 2, ...joinMessages(scope, pair)) : items;
}
