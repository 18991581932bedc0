// A client can have the end of its history summarized, and keep what came before. That portion is folded as a history
// of its own, and comes back as ordinary items, so the history before it keeps its checkpoints and its prompt cache.
import { type Item, parseItem, type Scope, viewOf } from "../item.ts";
import { joinMessages } from "../join-messages.ts";
import { itemFromJson } from "../read-items.ts";
import { markKept, withoutResults } from "../splice.ts";
import { unfold } from "../wire.ts";
import { type Contents, coverOf } from "./assemble.ts";

/** The history from the first typed message that holds `words`. With none, all of it: too much loses nothing. */
export function portionOf(scope: Scope, history: Item[], words: string): Item[] {
  const squeezed = (text: string): string => text.replace(/\s+/g, "");
  const holds = (item: Item): boolean =>
    viewOf(scope, parseItem(item)).parts.some(
      (part) => (part.type === "text" || part.type === "injected") && squeezed(part.text).includes(squeezed(words)),
    );
  const start = words ? history.findIndex((item) => item.facts.role === "user" && holds(item)) : 0;
  if (start <= 0) return history;
  return [...withoutResults(scope, history[start] as Item), ...history.slice(start + 1)];
}

/** Some providers refuse two user messages in a row. A joined message is read again, since it is part of a history. */
function joinUsers(scope: Scope, items: Item[]): Item[] {
  const runs: Item[][] = [];
  for (const item of items) {
    if (item.facts.role === "user" && runs.at(-1)?.[0]?.facts.role === "user") runs.at(-1)?.push(item);
    else runs.push([item]);
  }
  return runs.flatMap((run) =>
    run.length > 1 ? joinMessages(scope, run).map((item) => itemFromJson(scope, parseItem(item))) : run,
  );
}

/** The history that was `kept`, the portion, and the `rest` of the message that its summary came in. */
export function withPortion(scope: Scope, kept: Item[], { front, checkpoint, back }: Contents, rest: Item[]): Item[] {
  // Where the portion's first words stand in an earlier message too, it has begun too early.
  const known = new Set(kept.map(coverOf));
  const overlaps = front.some((item) => item.facts.role === "user" && known.has(coverOf(item)));
  const isNew = (item: Item): boolean => !overlaps || !known.has(coverOf(item));
  const options = { mayRecall: true, setsSystemApart: false };
  const { items, tail } = unfold(scope, checkpoint, markKept([checkpoint, ...back]).slice(1), options);
  const portion = [
    // The client sends again the instructions that it gave within the portion.
    ...front.filter((item) => item.facts.role !== "system" && isNew(item)),
    ...[...items, ...tail].filter(isNew).map(({ kept: _, ...item }) => item),
  ];
  return [...kept.slice(0, -1), ...joinUsers(scope, [...kept.slice(-1), ...portion, ...rest])];
}
