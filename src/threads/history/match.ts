// Matches a history to the archive, allowing for two edits: placeholders for tool results and, in a thread that the
// client named, another head. Such an item is known by the digest that it was archived with, so every hash still holds.
import { Buffer } from "node:buffer";
import { DIGEST_LENGTH } from "../../base/digest.ts";
import type { Json } from "../../base/json.ts";
import { CUT, SYSTEM, USER } from "../../compaction/decide/outline.ts";
import { hasOnlyPlaceholders } from "../../compaction/placeholder.ts";
import { type Item, parseItem, viewOf } from "../../items/item.ts";
import { readItems } from "../../items/read-items.ts";
import { archivedLength, findInArchive, itemsOf, type Segment, segmentsTo } from "../db/archive.ts";
import type { Database } from "../db/database.ts";
import { addReplacements, isKnown, type Replacement, type Replacements, replacementsOf } from "../db/replacements.ts";
import type { PlanRequest } from "../folding/plan.ts";
import { readingOf } from "./branch.ts";
import { digestAt, History, type Position, withDigests } from "./history.ts";

/** How many archived histories a history is compared with, where it has left the archive. */
const MAX_CANDIDATES = 24;

/** Items of a request, by their index. */
export type SentItems = Map<number, Uint8Array>;

/** The items that the thread has to see before it can tell. */
export type Compare = { type: "compare"; indexes: number[] };

/** The history as the thread knows it, how much of it is archived, and whether the archive goes on in another way. */
type Match = { type: "matched"; history: History; archived: number; forks: boolean } | Compare;

/** The items between `from` and `end` are archived, with those of `found` replaced that lie among them. */
type Path = { from: number; end: number; found: Replacement[] };

function withOriginals(sent: History, replacements: Replacement[]): History {
  if (replacements.length === 0) return sent;
  const { digests } = sent.outline;
  const originals = replacements.map(({ index, original }): [number, string] => [index, original]);
  return new History({ ...sent.outline, digests: withDigests(digests, originals), sent: digests });
}

class Matcher {
  readonly #db: Database;
  readonly #request: PlanRequest;
  readonly #sent: History;
  readonly #items: SentItems | undefined;
  readonly #stored: Replacements;
  /** The items before this index may be anything. */
  readonly #head: number;

  constructor(db: Database, request: PlanRequest, named: boolean, items?: SentItems) {
    this.#db = db;
    this.#request = request;
    this.#sent = new History(request.outline);
    this.#items = items;
    this.#stored = replacementsOf(db);
    this.#head = named ? request.outline.head : 0;
  }

  match(save: boolean): Match {
    const sent = this.#sent;
    const stored = this.#stored;
    const results = stored.items.filter(
      ({ index, current }) => index >= this.#head && sent.digestAt(index) === current,
    );
    let found = [...this.#changedHead(stored.heads[sent.digestAt(this.#head)]), ...results];
    let history = withOriginals(sent, found);
    let { archived, others } = findInArchive(this.#db, history);
    const further = this.#follow(history, archived, others.slice(0, MAX_CANDIDATES));
    if (further) {
      const from = further.from;
      found = [...found.filter(({ index }) => index < from), ...further.found];
      archived = further.end;
    }
    // What is archived from here on is stored as it was sent, and so under its own digests.
    const used = found.filter(({ index }) => index < archived && archived > this.#head);
    if (further || used.length < found.length) history = withOriginals(sent, used);
    if (!further && used.length < found.length) archived = archivedLength(this.#db, history);

    const added = used.filter((replacement) => !isKnown(this.#stored, replacement));
    if (added.length > 0 && !this.#items) return { type: "compare", indexes: added.map(({ index }) => index) };
    if (save && added.length > 0) this.#save(history, added);
    return { type: "matched", history, archived, forks: others.length > 0 };
  }

  #changedHead(archived = ""): Replacement[] {
    if (archived.length !== this.#head * DIGEST_LENGTH) return [];
    return Array.from({ length: this.#head }, (_, index) => ({
      index,
      original: digestAt(archived, index),
      current: this.#sent.digestAt(index),
    })).filter(({ original, current }) => original !== current);
  }

  /** Follows the archive's other branches from where the history leaves the archive, and takes the path that goes furthest. */
  #follow(history: History, archived: number, tips: Position[]): Path | undefined {
    const from = archived > this.#head ? archived : 0;
    const least = Math.max(archived, this.#head);
    const compared = new Map<string, Replacement[] | undefined>();
    let best: Path | undefined;
    for (const tip of tips) {
      if (tip.end <= (best?.end ?? least)) break;
      const segments = segmentsTo(this.#db, tip).filter(({ end }) => end > from);
      if (segments[0]?.parent !== history.at(from).hash) continue;
      const found: Replacement[] = [];
      for (const segment of segments) {
        if (!compared.has(segment.hash)) compared.set(segment.hash, this.#replacedIn(segment));
        const more = compared.get(segment.hash);
        if (!more) break;
        found.push(...more);
        if (segment.end > (best?.end ?? least) && this.#goesOn(found.at(-1), segment.end))
          best = { from, end: segment.end, found };
      }
    }
    return best;
  }

  /** A short result with no old reply after it may as well be what a call gave when it was run again. */
  #goesOn(last: Replacement | undefined, end: number): boolean {
    const startsReply = (flags: number): boolean => (flags & (CUT | USER | SYSTEM)) === CUT;
    return !last || this.#sent.outline.flags.subarray(last.index + 1, end).some(startsReply);
  }

  /** Undefined where the segment differs in another way. */
  #replacedIn(segment: Segment): Replacement[] | undefined {
    const scope = { ...readingOf(this.#db, this.#request.dialect), salt: this.#db.keys.salt };
    const found: Replacement[] = [];
    for (const [offset, item] of readItems(scope, itemsOf(this.#db, segment)).items.entries()) {
      const index = segment.start + offset;
      const replacement = { index, original: item.facts.digest, current: this.#sent.digestAt(index) };
      if (replacement.original === replacement.current) continue;
      if (!isKnown(this.#stored, replacement) && !this.#mayReplace(index, item)) return undefined;
      found.push(replacement);
    }
    return found;
  }

  /** Until the thread has been shown the items, any result may be a placeholder. */
  #mayReplace(index: number, item: Item): boolean {
    if (index < this.#head) return item.facts.role !== "model" && item.facts.role !== "checkpoint";
    if (item.facts.results.length === 0 && item.facts.role !== "tool") return false;
    const sent = this.#items?.get(index);
    if (!sent) return !this.#items;
    const reading = readingOf(this.#db, this.#request.dialect);
    const after = JSON.parse(Buffer.from(sent).toString()) as Json;
    return hasOnlyPlaceholders(viewOf(reading, parseItem(item)), viewOf(reading, after));
  }

  #save(history: History, added: Replacement[]): void {
    const head = history.outline.digests.slice(0, this.#head * DIGEST_LENGTH);
    const heads = added.some(({ index }) => index < this.#head) ? { [history.digestAt(this.#head)]: head } : {};
    const withItems = added.flatMap((replacement) => {
      const item = this.#items?.get(replacement.index);
      return item ? [{ ...replacement, item }] : [];
    });
    addReplacements(this.#db, withItems, heads);
  }
}

export function match(
  db: Database | undefined,
  request: PlanRequest,
  options: { named: boolean; save: boolean; items?: SentItems },
): Match {
  const { outline, exact } = request;
  if (db && !exact && outline.head < outline.tokens.length)
    return new Matcher(db, request, options.named, options.items).match(options.save);
  const history = new History(outline);
  return { type: "matched", history, archived: db ? archivedLength(db, history) : 0, forks: false };
}
