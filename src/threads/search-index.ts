// The archive has a sealed row for every request, and opening thousands of them is too slow for recall. So the text
// that each checkpoint adds to those before it is sealed once more, in a few large packs.
import { type Passage, passagesOf } from "../compaction/item-text.ts";
import { segmentsTo } from "./archive.ts";
import { allCheckpoints, type StoredCheckpoint, stretchOf } from "./checkpoints.ts";
import type { Store } from "./store.ts";

const PACK_CHARACTERS = 400_000;

type Pack = (Passage & { item: number })[];

interface Index {
  packs: number;
  /** The checkpoint that folded what came before these packs. */
  previous?: string;
}

/** The newest checkpoint with an index that was made earlier in the same history. */
function predecessor(
  store: Store,
  { tip, span }: StoredCheckpoint,
  earlier: StoredCheckpoint[],
): StoredCheckpoint | undefined {
  const path = new Set(segmentsTo(store, tip).map(({ hash }) => hash));
  return earlier.findLast(
    (other) =>
      path.has(other.tip.hash) &&
      other.span.start === span.start &&
      other.span.at <= span.at &&
      store.has(`index/${other.id}`),
  );
}

function writeIndex(store: Store, checkpoint: StoredCheckpoint, earlier: StoredCheckpoint[]): void {
  const { id, span } = checkpoint;
  const stretch = stretchOf(store, id);
  if (!stretch) return;
  const before = predecessor(store, checkpoint, earlier);
  const index: Index = { packs: 0, previous: before?.id ?? (stretch.returned?.next ? stretch.returned.id : undefined) };
  let pack: Pack = [];
  let characters = 0;
  const flush = (): void => {
    store.putJson(`index/${id}/${index.packs++}`, pack);
    [pack, characters] = [[], 0];
  };
  for (const { number, view } of stretch.entries(before && stretch.next - (span.at - before.span.at))) {
    for (const passage of passagesOf(view)) {
      pack.push({ item: number, ...passage });
      characters += passage.text.length;
    }
    if (characters >= PACK_CHARACTERS) flush();
  }
  if (pack.length > 0) flush();
  store.putJson(`index/${id}`, index);
}

/** Indexes the checkpoints that are new. It is cheap when there are none. */
export function indexCheckpoints(store: Store): void {
  const done = store.storage.kv.get<number>("indexed") ?? 0;
  if (!store.first("SELECT 1 FROM checkpoints WHERE seq > ? LIMIT 1", done)) return;
  const checkpoints = allCheckpoints(store);
  for (const [at, checkpoint] of checkpoints.entries()) {
    if (checkpoint.seq <= done) continue;
    writeIndex(store, checkpoint, checkpoints.slice(0, at));
    store.storage.kv.put("indexed", checkpoint.seq);
  }
}

/** Visits all that a checkpoint and its ancestors folded. Returns the first of them that this thread does not hold. */
export function scanFolded(store: Store, id: string, visit: (passage: Pack[number]) => void): string | undefined {
  indexCheckpoints(store);
  const seen = new Set<string>();
  for (let next: string | undefined = id; next && !seen.has(next); ) {
    seen.add(next);
    if (!store.has(`index/${next}`)) return next;
    const { packs, previous }: Index = store.getJson<Index>(`index/${next}`);
    for (let pack = 0; pack < packs; pack++) store.getJson<Pack>(`index/${next}/${pack}`).forEach(visit);
    next = previous;
  }
  return undefined;
}
