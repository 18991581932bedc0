import { Buffer } from "node:buffer";
import { randomHex } from "../base/digest.ts";
import { asString, type Json, parseExact } from "../base/json.ts";
import { asBuffer } from "../base/json-bytes.ts";
import { unpackCompaction } from "../dialects/openai.ts";
import { asListed } from "../dialects/responses/listed.ts";
import { joinArrays } from "../items/item.ts";
import type { Access } from "../threads/access.ts";
import type { Database } from "../threads/db/database.ts";
import type { Lifecycle } from "../threads/lifecycle.ts";
import { notFound } from "./calls.ts";
import { RpcHandle, type StoredHistory } from "./handle.ts";

export type Page = { after?: string; limit: number; order: "asc" | "desc" };

/** An id that is minted here is kept beside its item, so that it never goes upstream. */
type Entry = { seq: number; id: string };

/** The history that was read last. The next one most likely continues it. */
const recent = new WeakMap<Database, { from: number; to: number; items: Buffer }>();

/** `items` is a JSON array. */
export function addEntries(db: Database, items: Uint8Array): Entry[] {
  return (parseExact(asBuffer(items).toString()) as Json[]).map((item) => {
    const values = [asString(item.id) || `msg_${randomHex(32)}`, Number(!!unpackCompaction(item))];
    const entry = db.first<Entry>(
      "INSERT INTO conversation (id, packed) VALUES (?, ?) RETURNING *",
      ...values,
    ) as Entry;
    db.putJson(`entry/${entry.seq}`, [item]);
    return entry;
  });
}

function listed(db: Database, { seq, id }: Entry): Json {
  return asListed(db.getJson<[Json]>(`entry/${seq}`)[0], id);
}

function entryOf(db: Database, id: string, param?: string): Entry {
  const entry = db.first<Entry>("SELECT * FROM conversation WHERE id = ? ORDER BY seq DESC LIMIT 1", id);
  if (!entry) throw notFound("Item", id, param);
  return entry;
}

/** The conversation that a thread was made for: an object, and a list of items that the client may edit. */
export class Conversation extends RpcHandle {
  readonly #id: string;

  constructor(lifecycle: Lifecycle, access: Access, id: string) {
    super(lifecycle, access);
    this.#id = id;
  }

  create(metadata: Json, items: Uint8Array): Json {
    const { db } = this.lifecycle.use(this.access);
    const conversation = { id: this.#id, object: "conversation", created_at: Math.floor(Date.now() / 1000), metadata };
    db.atomically(() => [db.putJson("conversation", conversation), addEntries(db, items)]);
    return conversation;
  }

  get(): Json {
    return this.#use().getJson<Json>("conversation");
  }

  update(metadata: Json): Json {
    this.#use().putJson("conversation", { ...this.get(), metadata });
    return this.get();
  }

  /** Its thread goes with it. */
  delete(): Promise<void> {
    this.#find();
    return this.lifecycle.delete(this.access);
  }

  add(items: Uint8Array): Json[] {
    const db = this.#use();
    return db.atomically(() => addEntries(db, items)).map((entry) => listed(db, entry));
  }

  item(id: string): Json {
    const db = this.#use();
    return listed(db, entryOf(db, id));
  }

  /** One item more than the page holds, where there is one. */
  list({ after, limit, order }: Page): Json[] {
    const db = this.#use();
    const [range, first] =
      order === "asc" ? ["> ? ORDER BY seq", 0] : ["< ? ORDER BY seq DESC", Number.MAX_SAFE_INTEGER];
    const from = after === undefined ? first : entryOf(db, after, "after").seq;
    const entries = db.rows<Entry>(`SELECT * FROM conversation WHERE seq ${range} LIMIT ?`, from, limit + 1);
    return entries.map((entry) => listed(db, entry));
  }

  /** Later summary items go with it, or they would bring it back. */
  remove(id: string): Json {
    const db = this.#use();
    const query = "DELETE FROM conversation WHERE seq = ?1 OR (seq > ?1 AND packed) RETURNING seq";
    for (const { seq } of db.rows<Entry>(query, entryOf(db, id).seq)) db.remove(`entry/${seq}`);
    recent.delete(db);
    return this.get();
  }

  /** The items that a request continues: the newest summary item stands for all before it. */
  history(): StoredHistory {
    const db = this.#find();
    const from = db.first<Entry>("SELECT seq FROM conversation WHERE packed ORDER BY seq DESC LIMIT 1")?.seq ?? 0;
    const last = recent.get(db);
    const known = last?.from === from ? last : { from, to: from - 1, items: Buffer.from("[]") };
    const added = db.rows<Entry>("SELECT seq FROM conversation WHERE seq > ? ORDER BY seq", known.to);
    const items = joinArrays([known.items, ...added.map(({ seq }) => db.get(`entry/${seq}`))]);
    recent.set(db, { from, to: added.at(-1)?.seq ?? known.to, items });
    return { items, seen: this.lifecycle.readStamp(), isConversations: true };
  }

  #find(): Database {
    const db = this.lifecycle.find(this.access)?.db;
    if (db?.has("conversation") && db.getJson<Json>("conversation").id === this.#id) return db;
    throw notFound("Conversation", this.#id, "conversation");
  }

  #use(): Database {
    this.#find();
    return this.lifecycle.use(this.access).db;
  }
}
