// An upstream's item ids do not say where their thread is, so the owner's desk keeps an index of them.
import type { Store } from "../store.ts";

export function indexItems(store: Store, items: string[], response: string): void {
  store.rows(
    "INSERT OR REPLACE INTO refs SELECT value, ?, ? FROM json_each(?)",
    response,
    Date.now(),
    JSON.stringify(items),
  );
}

/** The response that holds each item. An item that is referred to is in use, and so stays indexed. */
export function findItems(store: Store, items: string[], staleBefore: number): Map<string, string> {
  const among = "item IN (SELECT value FROM json_each(?))";
  const list = JSON.stringify(items);
  store.rows(`UPDATE refs SET at = ? WHERE at < ? AND ${among}`, Date.now(), staleBefore, list);
  const rows = store.rows<{ item: string; response: string }>(`SELECT item, response FROM refs WHERE ${among}`, list);
  return new Map(rows.toArray().map(({ item, response }) => [item, response]));
}

export function forgetItems(store: Store, before: number): void {
  store.rows("DELETE FROM refs WHERE at < ?", before);
}
