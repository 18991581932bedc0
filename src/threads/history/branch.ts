import { Fault } from "../../base/errors.ts";
import type { Json } from "../../base/json.ts";
import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { type Facts, type Outline, outlineOf } from "../../compaction/decide/outline.ts";
import type { View } from "../../compaction/view.ts";
import type { Dialect, DialectName } from "../../dialects/dialect.ts";
import { DIALECTS } from "../../dialects/index.ts";
import { checkpointIn, viewOf } from "../../items/item.ts";
import { readItems } from "../../items/read-items.ts";
import { isArchived, itemsOf, type Segment, segmentsTo } from "../db/archive.ts";
import type { Database } from "../db/database.ts";
import { replacingItem } from "../db/replacements.ts";
import type { Position, Replaced } from "./history.ts";

/** One archived history. It opens a segment at a time. */
export class Branch {
  readonly #db: Database;
  readonly #dialect: Dialect;
  readonly #segments: Segment[];
  readonly #replaced: Replaced[];

  constructor(
    db: Database,
    { dialect, tip, replaced = [] }: { dialect: DialectName; tip: Position; replaced?: Replaced[] },
  ) {
    if (!isArchived(db, tip)) throw new Fault("history_not_archived");
    this.#db = db;
    this.#dialect = DIALECTS[dialect];
    this.#segments = segmentsTo(db, tip);
    this.#replaced = replaced;
  }

  /** The items as the client sent them. */
  *values(from = 0, to = Infinity): Generator<Json> {
    for (const segment of this.#segments) {
      if (segment.end <= from || segment.start >= to) continue;
      const items = JSON.parse(itemsOf(this.#db, segment).toString()) as Json[];
      for (const replacement of this.#replaced) {
        const offset = replacement.index - segment.start;
        if (items[offset]) items[offset] = replacingItem(this.#db, replacement) ?? items[offset];
      }
      yield* items.slice(Math.max(from - segment.start, 0), to - segment.start);
    }
  }

  *views(from = 0, to = Infinity): Generator<View> {
    for (const value of this.values(from, to)) yield viewOf(this.#dialect, value);
  }

  /** The checkpoint that the client sent back, which stands just after the head. */
  returned(head: number): Checkpoint | undefined {
    const [value] = this.values(head, head + 1);
    return value && checkpointIn(value);
  }

  outline(fixed: number): Outline {
    const scope = { dialect: this.#dialect, salt: this.#db.keys.salt };
    const facts = (segment: Segment): Facts[] =>
      readItems(scope, itemsOf(this.#db, segment)).items.map((item) => item.facts);
    return outlineOf(this.#segments.flatMap(facts), fixed);
  }
}
