// Joins an opened summary item with what the request has beside it, so that nothing is lost and nothing appears twice.

import { CLIENTS } from "../../clients/index.ts";
import { leadLength } from "../../compaction/decide/outline.ts";
import { type Item, inWording, parseItem, type Scope } from "../item.ts";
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

function coversIn(covers: string): string[] {
  return Array.from({ length: Math.ceil(covers.length / COVER_LENGTH) }, (_, at) =>
    covers.slice(at * COVER_LENGTH, (at + 1) * COVER_LENGTH),
  );
}

/** Which of the items the summary item covers. Each of its entries covers one item, so a repeated message stays new. */
function coveredIn(scope: Scope, items: Item[], covers: string): Set<Item> {
  const left = new Map<string, number>();
  for (const cover of coversIn(covers)) left.set(cover, (left.get(cover) ?? 0) + 1);
  // The item may have been made while its messages were read in another client's wording, or in all clients' at once.
  const knownCover = (item: Item): string => {
    if (item.facts.role !== "user" || left.has(coverOf(item))) return coverOf(item);
    const readings = [undefined, ...CLIENTS]
      .values()
      .map((client) => coverOf(inWording({ ...scope, client }, { ...item, facts: { ...item.facts } })));
    return readings.find((cover) => left.has(cover)) ?? item.facts.digest.slice(0, COVER_LENGTH);
  };
  const covered = new Set<Item>();
  // An older summary item stood for all before it, and this one stands for that.
  const older = items.findLastIndex(({ facts }) => facts.special);
  for (const [index, item] of items.entries()) {
    const cover = knownCover(item);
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
  const isInLead = (own: Item): boolean =>
    own.facts.role === "system" && lead.some(({ facts }) => facts.digest === own.facts.digest);
  return front.filter((own, index) =>
    index >= ownLead ? !isInLead(own) : !lead.some((item) => isReplacedBy(own, item)),
  );
}

function answersCall({ facts }: Item): boolean {
  return (facts.role === "tool" && !facts.unasked) || facts.results.length > 0;
}

/** The history up to the summary item: the item's contents, and what is new in the items `before` it. */
export function assemble(scope: Scope, before: Item[], { front, checkpoint, back, covers }: Contents): Item[] {
  const lead = before.slice(0, leadLength(before));
  const rest = before.slice(lead.length);
  const firstReply = rest.findIndex(
    ({ facts }) => facts.role === "model" || facts.role === "checkpoint" || facts.special,
  );
  const opening = rest.slice(0, firstReply < 0 ? undefined : firstReply);
  // A plaintext item that has lost its record of the history stands for all before it but the head.
  if (!covers && front.length === 0) return [...lead, ...opening, checkpoint];

  const covered = coveredIn(scope, rest, covers);
  const context = new Set(opening.filter(isContext));
  const spare = new Set(context);
  const head = mergeHead(withoutLead(front, lead), spare);
  // Regenerated instructions can equal some that were given mid-thread, and are needed all the same.
  const fresh = [...spare].filter((item) => !covered.has(item) || (item.facts.role === "system" && firstReply < 0));

  // A client that has dropped its history sends an unasked result again only where the model still needs it.
  const held = new Set([...front, ...back].map(({ facts }) => facts.digest));
  const isResent = ({ facts }: Item): boolean => !!facts.unasked && firstReply < 0 && !held.has(facts.digest);
  const isNew = (item: Item): boolean => (!covered.has(item) || isResent(item)) && !context.has(item);
  const boundary = rest.findLastIndex((item) => covered.has(item)) + 1;
  // Amid what is covered, a reply or a result that differs has only been pruned or respelt, and would stand unpaired.
  const amid = rest
    .slice(0, boundary)
    .filter((item) => isNew(item) && item.facts.role !== "model" && !answersCall(item));
  const newer = rest.slice(boundary).filter(isNew);
  const start = newer.findIndex((item) => !answersCall(item));
  const kept = checkpoint.facts.checkpoint?.kept.length ?? 0;
  return [
    ...lead,
    ...head,
    ...fresh,
    checkpoint,
    ...back.toSpliced(kept, 0, ...amid),
    ...(start < 0 ? [] : newer.slice(start)),
  ];
}

/** The items after a summary item that came before the model's next reply. A reply that the item covers is an old one. */
export function beforeNextReply(items: Item[], { covers }: Contents): Item[] {
  const known = new Set(coversIn(covers));
  const end = items.findIndex((item) => item.facts.role === "model" && !known.has(coverOf(item)));
  return end < 0 ? items : items.slice(0, end);
}

/** The contents without the prompt and the tools of the agent whose history they are. */
export function withoutInstructions(contents: Contents): Contents {
  const controls = [...contents.front, ...contents.back].filter(({ facts }) => facts.role === "control");
  const calls = new Set(controls.flatMap(({ facts }) => facts.results));
  const stays = ({ facts }: Item): boolean =>
    facts.role !== "system" && facts.role !== "control" && !facts.calls.some((id) => calls.has(id));
  return { ...contents, front: contents.front.filter(stays), back: contents.back.filter(stays) };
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
