// What clients have put in place of archived items. The archive keeps the first form, and its hashes stay.
import type { Json } from "../../base/json.ts";
import type { Replaced } from "../history/history.ts";
import type { Database } from "./database.ts";

/** A clock makes another form of the head on every turn. Enough are kept for the requests and jobs under way. */
const MAX_FORMS = 32;

/** `original` is the digest of the item that it may stand for. */
export type Replacement = Replaced & { original: string };

export interface Replacements {
  /** Oldest first. */
  items: Replacement[];
  /** For the digest of an item that follows a head which has changed, the digests of that head as it is archived. */
  heads: Record<string, string>;
  /** Those of the history that the thread was last used with. */
  latest: Replaced[];
}

/** Every request asks for them. */
const cache = new WeakMap<Database, Replacements>();

export function replacementsOf(db: Database): Replacements {
  const stored = cache.get(db) ??
    db.storage.kv.get<Replacements>("replacements") ?? { items: [], heads: {}, latest: [] };
  cache.set(db, stored);
  return stored;
}

const known = new WeakMap<Replacements, Set<string>>();

function keyOf({ index, original, current }: Replacement): string {
  return `${index}/${original}/${current}`;
}

export function isKnown(stored: Replacements, replacement: Replacement): boolean {
  const keys = known.get(stored) ?? new Set(stored.items.map(keyOf));
  known.set(stored, keys);
  return keys.has(keyOf(replacement));
}

function update(db: Database, change: Partial<Replacements>): void {
  db.storage.kv.put("replacements", { ...replacementsOf(db), ...change });
  cache.delete(db);
}

export function addReplacements(
  db: Database,
  added: (Replacement & { item: Uint8Array })[],
  heads: Replacements["heads"],
): void {
  const stored = replacementsOf(db);
  const all = [...stored.items, ...added.map(({ item: _, ...replacement }) => replacement)];
  const forms = Map.groupBy(all, ({ index, original }) => `${index}/${original}`);
  const dropped = new Set(forms.values().flatMap((each) => each.slice(0, -MAX_FORMS)));
  db.atomically(() => {
    for (const { current } of dropped) db.remove(`replacement/${current}`);
    for (const { current, item } of added) db.put(`replacement/${current}`, item);
    update(db, { items: all.filter((each) => !dropped.has(each)), heads: { ...stored.heads, ...heads } });
  });
}

export function setLatestReplaced(db: Database, latest: Replaced[]): void {
  if (JSON.stringify(latest) !== JSON.stringify(replacementsOf(db).latest)) update(db, { latest });
}

/** Undefined once it has been dropped. */
export function replacingItem(db: Database, { current }: Replaced): Json | undefined {
  return db.has(`replacement/${current}`) ? db.getJson<Json>(`replacement/${current}`) : undefined;
}
