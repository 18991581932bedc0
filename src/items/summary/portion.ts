// A client can have the end of its history summarized, and keep what came before. That portion is folded as a history
// of its own, and comes back as ordinary items, so the history before it keeps its checkpoints and its prompt cache.
import type { Json } from "../../base/json.ts";
import { isEmpty, renderCheckpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { blocksOf } from "../../dialects/content.ts";
import { checkpointIn, type Item, parseItem, type Scope, viewOf } from "../item.ts";
import { itemFromJson } from "../read-items.ts";
import { withoutResults } from "../splice.ts";
import { type Contents, coverOf } from "./assemble.ts";

/** Of the user's folded messages, how much stays as messages. A later ledger takes a user's words only from those. */
const TYPED_TOKENS = 2_000;

/** The history from the first typed message that holds `words`. With none, all of it: too much loses nothing. */
export function portionOf(scope: Scope, history: Item[], words: string): Item[] {
  const squeezed = (text: string): string => text.replace(/\s+/g, "");
  const holds = (item: Item): boolean =>
    viewOf(scope.dialect, parseItem(item)).parts.some(
      (part) => (part.type === "text" || part.type === "injected") && squeezed(part.text).includes(squeezed(words)),
    );
  const start = words ? history.findIndex((item) => item.facts.role === "user" && holds(item)) : 0;
  if (start <= 0) return history;
  return [...withoutResults(scope, history[start] as Item), ...history.slice(start + 1)];
}

/** The newest of the typed messages that `folded` has lost of `history`. */
export function typedIn(scope: Scope, history: Item[], folded: Item[]): Item[] {
  const kept = new Set(folded.map(coverOf));
  const typed = history.filter(({ facts }) => facts.typed).flatMap((item) => withoutResults(scope, item));
  let room = TYPED_TOKENS;
  const fits = ({ facts }: Item): boolean => {
    if (facts.tokens > room) return false;
    room -= facts.tokens;
    return true;
  };
  return typed
    .filter((item) => !kept.has(coverOf(item)))
    .reverse()
    .filter(fits)
    .reverse();
}

/** Some providers refuse two user messages in a row. */
function joinUsers(scope: Scope, items: Item[]): Item[] {
  const joined: Item[] = [];
  for (const item of items) {
    const last = joined.at(-1);
    const content = (): Json[] => [last as Item, item].flatMap((each) => blocksOf(parseItem(each).content));
    if (last?.facts.role !== "user" || item.facts.role !== "user") joined.push(item);
    else joined[joined.length - 1] = itemFromJson(scope, { ...parseItem(last), content: content() });
  }
  return joined;
}

/** The history that was `kept`, the portion, and the `rest` of the message that its summary came in. */
export function withPortion(scope: Scope, kept: Item[], { front, checkpoint, back }: Contents, rest: Item[]): Item[] {
  // Where the portion's first words stand in an earlier message too, it has begun too early.
  const known = new Set(kept.map(coverOf));
  const overlaps = front.some((item) => item.facts.role === "user" && known.has(coverOf(item)));
  const isNew = (item: Item): boolean => !overlaps || !known.has(coverOf(item));
  const folded = checkpointIn(parseItem(checkpoint));
  const record =
    folded && !isEmpty(folded) ? [scope.dialect.userMessage(renderCheckpoint(folded, true).toWellFormed())] : [];
  const portion = [
    // The client sends again the instructions that it gave within the portion.
    ...front.filter((item) => item.facts.role !== "system" && isNew(item)),
    ...record.map((message) => itemFromJson(scope, message)),
    ...back.filter(isNew),
  ];
  return [...kept.slice(0, -1), ...joinUsers(scope, [...kept.slice(-1), ...portion, ...rest])];
}
