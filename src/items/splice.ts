// Puts a checkpoint in the place of what it folds, with the items that it keeps after it.
import { LRUCache } from "lru-cache";
import type { Json } from "../base/json.ts";
import { Numbering } from "../compaction/checkpoint/numbering.ts";
import type { Cut } from "../compaction/decide/cut.ts";
import type { Outline } from "../compaction/decide/outline.ts";
import { withoutBlocks, withoutBoundThinking } from "../dialects/content.ts";
import { withOutputs } from "../dialects/results.ts";
import { checkpointIn, type Item, parseItem, type Scope } from "./item.ts";
import { itemFromJson } from "./read-items.ts";

/** A carrier's results, which may be large in the history, as the checkpoint has frozen them. */
const frozen = new LRUCache<string, Item[]>({ max: 500 });

/** An edited item, or none when the edit leaves nothing. */
export function edited(scope: Scope, item: Item, edit: (value: Json) => Json | undefined): Item[] {
  const value = edit(parseItem(item));
  return value ? [itemFromJson(scope, value)] : [];
}

/** The item without its thinking, which was bound to a history that a swap has changed. */
export function unbound(scope: Scope, item: Item): Item[] {
  return item.facts.thinking ? edited(scope, item, withoutBoundThinking) : [item];
}

/** A request without the tool results that share its message. */
export function withoutResults(scope: Scope, item: Item): Item[] {
  if (item.facts.results.length === 0) return [item];
  return edited(scope, item, (value) => withoutBlocks(value, (block) => block.type === "tool_result"));
}

/** The indexes of the carrier's items that lie before the cut. */
export function carrierIndexes(history: Item[], { head, start }: Outline, cut: Cut, checkpoint: Item): number[] {
  const numbering = new Numbering(start, start > head ? history[head]?.facts.checkpoint : undefined);
  const indexes = checkpoint.facts.checkpoint?.carrier.map((number) => numbering.indexOf(number)) ?? [];
  return indexes.filter((index) => index >= start && index < cut.at);
}

function freeze(scope: Scope, checkpoint: Item, results: Item[]): Item[] {
  const key = `${checkpoint.facts.digest} ${scope.client?.name}`;
  const known = frozen.get(key);
  if (known) return known;
  const outputs = checkpointIn(parseItem(checkpoint))?.carrier?.outputs ?? [];
  const items = results.map((item) =>
    itemFromJson(scope, withOutputs(parseItem(item), outputs.splice(0, item.facts.results.length))),
  );
  frozen.set(key, items);
  return items;
}

/** Head, control items, the checkpoint, the requests and the carrier in their order, tail. */
export function splice(scope: Scope, history: Item[], outline: Outline, cut: Cut, checkpoint: Item): Item[] {
  const at = (index: number): Item => history[index] as Item;
  const carrier = carrierIndexes(history, outline, cut, checkpoint);
  const answering = carrier.filter((index) => at(index).facts.role !== "model");
  const results = answering.length > 0 ? freeze(scope, checkpoint, answering.map(at)) : [];
  const kept = [...cut.requests, ...carrier]
    .sort((a, b) => a - b)
    .flatMap(
      (index) =>
        results[answering.indexOf(index)] ?? (carrier.includes(index) ? at(index) : withoutResults(scope, at(index))),
    );
  return [...history.slice(0, outline.head), ...cut.controls.map(at), checkpoint, ...kept, ...history.slice(cut.at)];
}

/** Applies `edit` to each item. What comes of an item that the checkpoint keeps is marked with its position among those. */
export function markKept(items: Item[], edit: (item: Item, index: number) => Item[] = (item) => [item]): Item[] {
  const first = items.findIndex(({ facts }) => facts.checkpoint) + 1;
  const count = items[first - 1]?.facts.checkpoint?.kept.length ?? 0;
  return items.flatMap((item, index) => {
    const kept = index - first;
    return kept >= 0 && kept < count ? edit(item, index).map((each) => ({ ...each, kept })) : edit(item, index);
  });
}
