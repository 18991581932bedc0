import { Buffer } from "node:buffer";
import { Fault, Refusal } from "../../base/errors.ts";
import { type DataKeys, seal, unseal } from "../../sealing/cipher.ts";
import { SCHEMA, SCHEMA_VERSION } from "./schema.ts";

/** A row holds 2 MB on Cloudflare. */
const PART_BYTES = 1_500_000;

export interface Identity {
  schema: number;
  tenant: string;
  tenantId: string;
  key: string;
  owner: string;
  name: string | null;
  /** The name of the client in whose wording the archive is read. */
  client?: string;
  /** False for an owner's index, which is no thread of theirs. */
  listed: boolean;
  createdAt: number;
}

export type Row = Record<string, SqlStorageValue>;

export function threadDeleted(): Refusal {
  return new Refusal(409, "thread_deleted", "The thread was deleted meanwhile. Try again.");
}

export function readIdentity(storage: DurableObjectStorage): Identity | undefined {
  const identity = storage.kv.get<Identity>("identity");
  if (identity && identity.schema > SCHEMA_VERSION) throw new Fault("thread_of_newer_release");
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
export class Database {
  identity: Identity;
  readonly keys: DataKeys;
  #storage: DurableObjectStorage | undefined;

  constructor(storage: DurableObjectStorage, identity: Identity, keys: DataKeys) {
    this.#storage = storage;
    this.identity = identity;
    this.keys = keys;
  }

  /** Throws once the thread is erased, so that work still under way cannot write to its successor. */
  get storage(): DurableObjectStorage {
    if (!this.#storage) throw threadDeleted();
    return this.#storage;
  }

  get isOpen(): boolean {
    return !!this.#storage;
  }

  setIdentity(change: Partial<Identity>): void {
    this.storage.kv.put("identity", { ...this.identity, ...change });
    this.identity = { ...this.identity, ...change };
  }

  close(): void {
    this.#storage = undefined;
  }

  /** Every query is read to its end: while a cursor is left open, the write-ahead log cannot be emptied. */
  rows<T extends Row>(query: string, ...values: SqlStorageValue[]): T[] {
    return this.storage.sql.exec<T>(query, ...values).toArray();
  }

  first<T extends Row>(query: string, ...values: SqlStorageValue[]): T | undefined {
    return this.rows<T>(query, ...values)[0];
  }

  /** For a search that mostly ends at its first row. The query is run in pages, as far as it is read. */
  *scan<T extends Row>(query: string, ...values: SqlStorageValue[]): Generator<T> {
    for (let offset = 0, limit = 1; ; offset += limit, limit *= 8) {
      // SQLite plans a query anew whenever its limit is a parameter.
      const page = this.rows<T>(`${query} LIMIT ${limit} OFFSET ${offset}`, ...values);
      yield* page;
      if (page.length < limit) return;
    }
  }

  /** Writes a row whose fields are named as the table's columns. */
  insert(table: string, row: Record<string, SqlStorageValue | boolean>, verb: "INSERT" | "REPLACE" = "INSERT"): void {
    const values = Object.values(row).map((value) => (typeof value === "boolean" ? Number(value) : value));
    this.rows(`${verb} INTO ${table} (${Object.keys(row)}) VALUES (${values.map(() => "?")})`, ...values);
  }

  atomically<T>(work: () => T): T {
    return this.storage.transactionSync(work);
  }

  /** Whether there is this blob, or with no name, any. */
  has(name?: string): boolean {
    if (name === undefined) return !!this.first("SELECT 1 FROM blobs LIMIT 1");
    return !!this.first("SELECT 1 FROM blobs WHERE name = ? AND part = 0", name);
  }

  put(name: string, bytes: Uint8Array): void {
    this.remove(name);
    for (let part = 0; part * PART_BYTES < bytes.length; part++) {
      const piece = bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
      const sealed = seal(this.keys.storage, this.#context(name, part), piece);
      this.storage.sql.exec("INSERT INTO blobs (name, part, bytes) VALUES (?, ?, ?)", name, part, sealed);
    }
  }

  /** Throws when it is missing: what refers to a blob must not go on without it. */
  get(name: string): Buffer {
    const rows = this.rows<{ bytes: ArrayBuffer }>("SELECT bytes FROM blobs WHERE name = ? ORDER BY part", name);
    const parts = rows.map(({ bytes }, part) => unseal(this.keys.storage, this.#context(name, part), bytes));
    if (!parts[0]) throw new Fault("blob_missing");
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
