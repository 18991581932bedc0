// The archive has a sealed row for every request, and opening thousands of them is too slow for recall. So the text
// that each checkpoint adds to those before it is sealed once more, in a few large packs.
import { type Passage, passagesOf } from "../../compaction/passages.ts";
import { segmentsTo } from "../db/archive.ts";
import { allCheckpoints, type StoredCheckpoint } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { rangeOf, walkThread } from "../history/ancestors.ts";

const PACK_CHARACTERS = 400_000;

type Pack = (Passage & { item: number })[];

interface Index {
  packs: number;
  /** The checkpoint that folded what came before these packs. */
  previous: string | undefined;
}

/** The newest checkpoint with an index that was made earlier in the same history. */
function predecessor(db: Database, { tip, span }: StoredCheckpoint): StoredCheckpoint | undefined {
  const path = new Set(segmentsTo(db, tip).map(({ hash }) => hash));
  return allCheckpoints(db).findLast(
    (other) =>
      path.has(other.tip.hash) &&
      other.span.start === span.start &&
      other.span.at <= span.at &&
      db.has(`index/${other.id}`),
  );
}

function writeIndex(db: Database, checkpoint: StoredCheckpoint): void {
  const { id, span } = checkpoint;
  const range = rangeOf(db, id);
  if (!range) return;
  const before = predecessor(db, checkpoint);
  const index: Index = { packs: 0, previous: before?.id ?? range.previous };
  let pack: Pack = [];
  let characters = 0;
  const flush = (): void => {
    db.putJson(`index/${id}/${index.packs++}`, pack);
    [pack, characters] = [[], 0];
  };
  for (const { number, view } of range.entries(before && range.next - (span.at - before.span.at))) {
    for (const passage of passagesOf(view)) {
      pack.push({ item: number, ...passage });
      characters += passage.text.length;
    }
    if (characters >= PACK_CHARACTERS) flush();
  }
  if (pack.length > 0) flush();
  db.putJson(`index/${id}`, index);
}

/** Indexes the checkpoints that are new. It is cheap when there are none. */
export function indexCheckpoints(db: Database): void {
  for (const checkpoint of allCheckpoints(db, db.storage.kv.get<number>("indexed"))) {
    writeIndex(db, checkpoint);
    db.storage.kv.put("indexed", checkpoint.seq);
  }
}

/** Visits all that a checkpoint and its ancestors folded. Returns the first of them that this thread does not hold. */
export function scanFolded(db: Database, id: string, visit: (passage: Pack[number]) => void): string | undefined {
  indexCheckpoints(db);
  return walkThread(db, id, (next) => {
    const index = db.has(`index/${next}`) ? db.getJson<Index>(`index/${next}`) : undefined;
    for (let pack = 0; pack < (index?.packs ?? 0); pack++) db.getJson<Pack>(`index/${next}/${pack}`).forEach(visit);
    return index;
  }).missing;
}
