import { DAY_MS } from "../tenants/usage/usage.ts";
import { RpcHandle } from "./handle.ts";

const AMONG = "item IN (SELECT value FROM json_each(?))";

/** An upstream's item ids do not say where their thread is, so each owner has an index of them. */
export class ItemIndex extends RpcHandle {
  /** Once a day it also forgets the items whose threads have expired. */
  add(items: string[], response: string, retentionDays: number): void {
    const { db } = this.lifecycle.use(this.access);
    const now = Date.now();
    const insert = "REPLACE INTO refs (item, response, at) SELECT value, ?, ? FROM json_each(?)";
    db.rows(insert, response, now, JSON.stringify(items));
    if (now - (db.storage.kv.get<number>("pruned") ?? 0) < DAY_MS) return;
    db.storage.kv.put("pruned", now);
    db.rows("DELETE FROM refs WHERE at < ?", now - (retentionDays + 1) * DAY_MS);
  }

  /** The responses that hold these items. An item that is referred to is in use, and so stays indexed. */
  find(items: string[]): string[] {
    const db = this.lifecycle.find(this.access)?.db;
    const list = JSON.stringify(items);
    db?.rows(`UPDATE refs SET at = ? WHERE at < ? AND ${AMONG}`, Date.now(), Date.now() - DAY_MS, list);
    const rows = db?.rows<{ response: string }>(`SELECT DISTINCT response FROM refs WHERE ${AMONG}`, list);
    return rows?.map(({ response }) => response) ?? [];
  }
}
