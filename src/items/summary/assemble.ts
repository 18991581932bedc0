// Joins an opened summary item with what the request has beside it, so that nothing is lost and nothing appears twice.
import { leadLength } from "../../compaction/decide/outline.ts";
import { type Item, parseItem } from "../item.ts";
import { COVER_LENGTH } from "./content.ts";

export interface Contents {
  front: Item[];
  checkpoint: Item;
  back: Item[];
  covers: string;
  portion?: boolean;
}

/** A typed message is known by its words, since a client that retains it may rebuild it. */
export function coverOf({ facts }: Item): string {
  return ((facts.typed && facts.likeness) || facts.digest).slice(0, COVER_LENGTH);
}

/** Which of the items the summary item covers. Each of its entries covers one item, so a repeated message stays new. */
function coveredIn(items: Item[], covers: string): Set<Item> {
  const left = new Map<string, number>();
  for (let at = 0; at < covers.length; at += COVER_LENGTH) {
    const cover = covers.slice(at, at + COVER_LENGTH);
    left.set(cover, (left.get(cover) ?? 0) + 1);
  }
  const covered = new Set<Item>();
  // An older summary item stood for all before it, and this one stands for that.
  const older = items.findLastIndex(({ facts }) => facts.special);
  for (const [index, item] of items.entries()) {
    const cover = coverOf(item);
    const count = left.get(cover) ?? 0;
    if (index > older) left.set(cover, count - 1);
    if (count > 0 || index <= older || item.facts.shortened || item.facts.role === "checkpoint") covered.add(item);
  }
  return covered;
}

function isContext({ facts }: Item): boolean {
  return (
    facts.role === "system" ||
    facts.role === "control" ||
    (facts.role === "user" && !facts.typed && !facts.results.length)
  );
}

/** The item's own head, with each piece that the request has a current version of replaced by that version. */
function mergeHead(head: Item[], spare: Set<Item>): Item[] {
  const take = (matches: (item: Item) => boolean): Item | undefined => {
    const found = [...spare].findLast(matches);
    if (found) spare.delete(found);
    return found;
  };
  const same = head.map(({ facts }) => take((item) => item.facts.digest === facts.digest));
  return head.map((item, index) => {
    const { likeness, typed } = item.facts;
    return same[index] ?? (likeness && !typed ? take(({ facts }) => facts.likeness === likeness) : undefined) ?? item;
  });
}

/** The item's own front, less the system prompt and the tools where the request brings its own. */
function withoutLead(front: Item[], lead: Item[]): Item[] {
  const ownLead = leadLength(front);
  const isReplacedBy = (own: Item, item: Item): boolean =>
    own.facts.role === item.facts.role &&
    (own.facts.role === "system" ||
      own.facts.digest === item.facts.digest ||
      parseItem(own).type === parseItem(item).type);
  return front.filter((own, index) => index >= ownLead || !lead.some((item) => isReplacedBy(own, item)));
}

function answersCall({ facts }: Item): boolean {
  return facts.role === "tool" || facts.results.length > 0;
}

/** The history up to the summary item: the item's contents, and what is new in the items `before` it. */
export function assemble(before: Item[], { front, checkpoint, back, covers }: Contents): Item[] {
  const lead = before.slice(0, leadLength(before));
  const rest = before.slice(lead.length);
  const firstReply = rest.findIndex(
    ({ facts }) => facts.role === "model" || facts.role === "checkpoint" || facts.special,
  );
  const opening = rest.slice(0, firstReply < 0 ? undefined : firstReply);
  // A plaintext item that has lost its record of the history stands for all before it but the head.
  if (!covers && front.length === 0) return [...lead, ...opening, checkpoint];

  const covered = coveredIn(rest, covers);
  const context = new Set(opening.filter(isContext));
  const spare = new Set(context);
  const head = mergeHead(withoutLead(front, lead), spare);
  // Regenerated instructions can equal some that were given mid-thread, and are needed all the same.
  const fresh = [...spare].filter((item) => !covered.has(item) || (item.facts.role === "system" && firstReply < 0));

  const isNew = (item: Item): boolean => !covered.has(item) && !context.has(item);
  const boundary = rest.findLastIndex((item) => covered.has(item)) + 1;
  // Amid what is covered, a reply or a result that differs has only been pruned or respelt, and would stand unpaired.
  const amid = rest
    .slice(0, boundary)
    .filter((item) => isNew(item) && item.facts.role !== "model" && !answersCall(item));
  const newer = rest.slice(boundary).filter(isNew);
  const start = newer.findIndex((item) => !answersCall(item));
  return [...lead, ...head, ...fresh, checkpoint, ...amid, ...back, ...(start < 0 ? [] : newer.slice(start))];
}

/** A result is known by its calls, since the item's own may have had a folded result added to it. */
function isCopy({ facts }: Item, other: Item | undefined): boolean {
  const answersSame =
    facts.role === "tool" && facts.results.length > 0 && `${facts.results}` === `${other?.facts.results}`;
  return answersSame || facts.digest === other?.facts.digest;
}

/** The items after a summary that repeat the end of its tail: a client may keep its newest steps itself. */
export function repeated(back: Item[], after: Item[]): Set<Item> {
  const start = after.findIndex(({ facts }) => facts.role === "model");
  const from = start < 0 ? -1 : back.findLastIndex(({ facts }) => facts.digest === after[start]?.facts.digest);
  const copies = after.slice(start, start + back.length - from);
  const same = from >= 0 && back.slice(from).every((item, index) => isCopy(item, copies[index]));
  return new Set(same && copies.some(({ facts }) => facts.calls.length > 0) ? copies : []);
}
