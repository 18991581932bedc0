import { Fault } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import { clientNamed } from "../../clients/identify.ts";
import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { type Facts, type Outline, outlineOf } from "../../compaction/decide/outline.ts";
import type { View } from "../../compaction/view.ts";
import type { DialectName } from "../../dialects/dialect.ts";
import { DIALECTS } from "../../dialects/index.ts";
import { checkpointIn, type Reading, viewOf } from "../../items/item.ts";
import { readItems } from "../../items/read-items.ts";
import { isArchived, itemsOf, type Segment, segmentsTo } from "../db/archive.ts";
import type { Database } from "../db/database.ts";
import { replacingItem } from "../db/replacements.ts";
import type { Position, Replaced } from "./history.ts";

/** How a thread's archive is read. */
export function readingOf(db: Database, dialect: DialectName): Reading {
  return { dialect: DIALECTS[dialect], client: clientNamed(db.identity.client) };
}

/** A placeholder keeps the text that it has replaced beside it, which tells how the call ended. */
function withOriginals(view: View, original: View): View {
  const parts = view.parts.map((part) => {
    const before = original.parts.find(
      (each) => each.type === "result" && part.type === "result" && each.id === part.id,
    );
    return part.type === "result" && before?.type === "result" && before.text !== part.text
      ? { ...before, text: part.text, original: before.text }
      : part;
  });
  return { ...view, parts };
}

/** One archived history. It opens a segment at a time. */
export class Branch {
  readonly #db: Database;
  readonly reading: Reading;
  readonly #segments: Segment[];
  readonly #replaced: Replaced[];

  constructor(
    db: Database,
    { dialect, tip, replaced = [] }: { dialect: DialectName; tip: Position; replaced?: Replaced[] },
  ) {
    if (!isArchived(db, tip)) throw new Fault("history_not_archived");
    this.#db = db;
    this.reading = readingOf(db, dialect);
    this.#segments = segmentsTo(db, tip);
    this.#replaced = replaced;
  }

  /** Each item as it was archived, and what the client has replaced it with, if anything. */
  *#forms(from: number, to: number): Generator<[archived: Json, replacing: Json | undefined]> {
    for (const segment of this.#segments) {
      if (segment.end <= from || segment.start >= to) continue;
      const items = JSON.parse(itemsOf(this.#db, segment).toString()) as Json[];
      const replaced = this.#replaced.filter(({ index }) => index >= segment.start && index < segment.end);
      for (let index = Math.max(from, segment.start); index < Math.min(to, segment.end); index++) {
        const replacement = replaced.find((each) => each.index === index);
        yield [items[index - segment.start] as Json, replacement && replacingItem(this.#db, replacement)];
      }
    }
  }

  /** The items as the client sent them. */
  *values(from = 0, to = Infinity): Generator<Json> {
    for (const [archived, replacing] of this.#forms(from, to)) yield replacing ?? archived;
  }

  *views(from = 0, to = Infinity): Generator<View> {
    for (const [archived, replacing] of this.#forms(from, to)) {
      const view = viewOf(this.reading, archived);
      yield replacing ? withOriginals(viewOf(this.reading, replacing), view) : view;
    }
  }

  /** The checkpoint that the client sent back, which stands just after the head. */
  returned(head: number): Checkpoint | undefined {
    const [value] = this.values(head, head + 1);
    return value && checkpointIn(value);
  }

  outline(fixed: number): Outline {
    const scope = { ...this.reading, salt: this.#db.keys.salt };
    const facts = (segment: Segment): Facts[] =>
      readItems(scope, itemsOf(this.#db, segment)).items.map((item) => item.facts);
    return outlineOf(this.#segments.flatMap(facts), fixed);
  }
}
