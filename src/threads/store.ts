import { Buffer } from "node:buffer";
import { Refusal } from "../base/errors.ts";
import { type DataKeys, seal, unseal } from "../sealing/cipher.ts";

const SCHEMA_VERSION = 1;
/** A row holds 2 MB on Cloudflare. */
const PART_BYTES = 1_500_000;

/** `end` and `hash` name a history: its length and the hash of its items. `root` is the hash of its opening. */
const SCHEMA = `
  CREATE TABLE blobs (name TEXT, part INTEGER, bytes BLOB, UNIQUE (name, part));
  CREATE TABLE segments (end INTEGER, hash TEXT, start INTEGER, parent TEXT, PRIMARY KEY (end, hash)) WITHOUT ROWID;
  CREATE TABLE turns (id INTEGER PRIMARY KEY, end INTEGER, hash TEXT, estimate INTEGER, reported INTEGER, counts TEXT);
  CREATE INDEX turns_by_end ON turns (end);
  CREATE TABLE checkpoints (seq INTEGER PRIMARY KEY, id TEXT UNIQUE, root TEXT, end INTEGER, hash TEXT, prompted INTEGER, info TEXT);
  CREATE INDEX checkpoints_by_end ON checkpoints (root, end);
  CREATE TABLE swaps (id INTEGER PRIMARY KEY, root TEXT, end INTEGER, hash TEXT, checkpoint TEXT, at INTEGER);
  CREATE INDEX swaps_by_end ON swaps (root, end);
  CREATE TABLE jobs (root TEXT, end INTEGER, hash TEXT, state TEXT, attempts INTEGER, until INTEGER, PRIMARY KEY (root, end, hash)) WITHOUT ROWID;
  CREATE TABLE compactions (id INTEGER PRIMARY KEY, counts TEXT);
  CREATE TABLE responses (id TEXT PRIMARY KEY, info TEXT) WITHOUT ROWID;
  CREATE TABLE conversation (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, packed INTEGER);
  CREATE TABLE refs (item TEXT PRIMARY KEY, response TEXT, at INTEGER) WITHOUT ROWID;`;

export interface Identity {
  schema: number;
  tenant: string;
  tenantId: string;
  key: string;
  owner: string;
  name: string | null;
  createdAt: number;
}

export type Row = Record<string, SqlStorageValue>;

export function readIdentity(storage: DurableObjectStorage): Identity | undefined {
  const identity = storage.kv.get<Identity>("identity");
  if (identity && identity.schema > SCHEMA_VERSION) throw new Error("A newer release wrote this thread");
  return identity;
}

export function createThread(storage: DurableObjectStorage, who: Omit<Identity, "schema" | "createdAt">): Identity {
  const identity = { ...who, schema: SCHEMA_VERSION, createdAt: Date.now() };
  storage.transactionSync(() => {
    storage.sql.exec(SCHEMA);
    storage.kv.put("identity", identity);
  });
  return identity;
}

/** One thread's storage, from its creation until it is erased. All text is in blobs, and all blobs are sealed. */
export class Store {
  readonly identity: Identity;
  readonly keys: DataKeys;
  #storage: DurableObjectStorage | undefined;

  constructor(storage: DurableObjectStorage, identity: Identity, keys: DataKeys) {
    this.#storage = storage;
    this.identity = identity;
    this.keys = keys;
  }

  /** Throws once the thread is erased, so that work still under way cannot write to its successor. */
  get storage(): DurableObjectStorage {
    if (!this.#storage) throw new Refusal(409, "thread_deleted", "The thread was deleted meanwhile. Try again.");
    return this.#storage;
  }

  close(): void {
    this.#storage = undefined;
  }

  rows<T extends Row>(query: string, ...values: SqlStorageValue[]): SqlStorageCursor<T> {
    return this.storage.sql.exec<T>(query, ...values);
  }

  first<T extends Row>(query: string, ...values: SqlStorageValue[]): T | undefined {
    return this.rows<T>(query, ...values).toArray()[0];
  }

  atomically<T>(work: () => T): T {
    return this.storage.transactionSync(work);
  }

  has(name: string): boolean {
    return this.first("SELECT 1 FROM blobs WHERE name = ? AND part = 0", name) !== undefined;
  }

  put(name: string, bytes: Uint8Array): void {
    this.remove(name);
    for (let part = 0; part * PART_BYTES < bytes.length; part++) {
      const piece = bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
      const sealed = seal(this.keys.storage, this.#context(name, part), piece);
      this.storage.sql.exec("INSERT INTO blobs VALUES (?, ?, ?)", name, part, sealed);
    }
  }

  /** Throws when it is missing: what refers to a blob must not go on without it. */
  get(name: string): Buffer {
    const rows = this.rows<{ bytes: ArrayBuffer }>("SELECT bytes FROM blobs WHERE name = ? ORDER BY part", name);
    const parts = rows.toArray().map(({ bytes }, part) => unseal(this.keys.storage, this.#context(name, part), bytes));
    if (!parts[0]) throw new Error("A blob is missing");
    return parts.length === 1 ? parts[0] : Buffer.concat(parts);
  }

  putJson(name: string, value: unknown): void {
    this.put(name, Buffer.from(JSON.stringify(value)));
  }

  getJson<T>(name: string): T {
    return JSON.parse(this.get(name).toString()) as T;
  }

  remove(name: string): void {
    this.rows("DELETE FROM blobs WHERE name = ?", name);
  }

  #context(name: string, part: number): string {
    return `${this.identity.key}/${name}/${part}`;
  }
}
