import { Buffer } from "node:buffer";
import { digest } from "../base/digest.ts";
import { Fault } from "../base/errors.ts";
import { asObjects, type Json, parseExact } from "../base/json.ts";
import { asBuffer } from "../base/json-bytes.ts";
import { joinArrays } from "../items/item.ts";
import { isArchived, itemsOf, segmentsTo } from "../threads/db/archive.ts";
import type { Database } from "../threads/db/database.ts";
import { Branch } from "../threads/history/branch.ts";
import type { Position } from "../threads/history/history.ts";
import { recordTurn, type TurnRecord } from "../threads/record.ts";
import { addEntries } from "./conversation.ts";
import { RpcHandle, type StoredHistory } from "./handle.ts";

export interface NewResponse {
  id: string;
  json: string;
  /** JSON arrays: the leading system prompt, and the start of the request's own input where the history lacks it. */
  lead: Uint8Array;
  inputStart: Uint8Array;
  /** The rest of that input is this many items at the end of the history. */
  inputCount: number;
  /** A JSON array of the items that it had in another form than the archive, each after its index. */
  replaced?: Uint8Array;
}

/** `lead`, `inputStart` and `replaced` name blobs. */
type ResponseRow = Position & { lead: string; inputStart: string; inputCount: number; replaced: string | null };

type Replacements = [index: number, item: Json][];

/** The history that was continued last. The next one most likely continues it. */
const recent = new WeakMap<Database, { tip: Position; items: Buffer }>();

/** Stores bytes under their digest, since most responses of a thread bring the same ones. */
function share(db: Database, bytes: Uint8Array): string {
  const name = `shared/${digest(db.keys.salt + digest(bytes))}`;
  if (!db.has(name)) db.put(name, bytes);
  return name;
}

function addResponse(db: Database, tip: Position, response: NewResponse): void {
  const { id, json, lead, inputStart, inputCount, replaced } = response;
  if (!isArchived(db, tip)) throw new Fault("history_not_archived");
  db.insert(
    "responses",
    {
      id,
      ...tip,
      lead: share(db, lead),
      inputStart: share(db, inputStart),
      inputCount,
      replaced: replaced ? share(db, replaced) : null,
    },
    "REPLACE",
  );
  db.put(`response/${id}`, Buffer.from(json));
}

function withReplaced(db: Database, tip: Position, replacements: Replacements, from = 0): Json[] {
  const replaced = new Map(replacements);
  const archived = new Branch(db, { dialect: "responses", tip }).values(from);
  return Array.from(archived, (item, index) => replaced.get(from + index) ?? item);
}

/** A response's history from `from` on, as its request had it. */
function historyOf(db: Database, row: ResponseRow, from = 0): Json[] {
  return withReplaced(db, row, row.replaced ? db.getJson<Replacements>(row.replaced) : [], from);
}

/** The same as a JSON array, with nothing decoded where that can be. */
function historyBytes(db: Database, row: ResponseRow): Buffer {
  if (row.replaced) return Buffer.from(JSON.stringify(historyOf(db, row)));
  const last = recent.get(db);
  const segments = segmentsTo(db, row, last?.tip);
  const known = (segments[0]?.start ?? row.end) > 0 && last ? [last.items] : [];
  const items = joinArrays([...known, ...segments.map((segment) => itemsOf(db, segment))]);
  recent.set(db, { tip: row, items });
  return items;
}

/** A thread's stored responses. Their histories are in its archive, so each one costs what was new in it. */
export class Responses extends RpcHandle {
  /** Stores a reply with its turn: as a response, as a conversation's new `entries`, or as both. */
  save(record: TurnRecord, response?: NewResponse, entries?: Uint8Array): void {
    recordTurn(this.lifecycle, this.access, record, (db, tip) => {
      if (response) addResponse(db, tip, response);
      if (entries) addEntries(db, entries);
    });
  }

  get(id: string): Json | undefined {
    return this.#find(id)?.db.getJson<Json>(`response/${id}`);
  }

  /** The output items of these responses. */
  outputs(ids: string[]): Json[] {
    return ids.flatMap((id) => asObjects(this.get(id)?.output));
  }

  /** Its history stays for as long as the thread does: later responses are built on it. */
  delete(id: string): boolean {
    const db = this.#find(id)?.db;
    db?.remove(`response/${id}`);
    db?.rows("DELETE FROM responses WHERE id = ?", id);
    return !!db;
  }

  input(id: string): Json[] | undefined {
    const { db, row } = this.#find(id) ?? {};
    if (!db || !row) return undefined;
    return [...db.getJson<Json[]>(row.inputStart), ...historyOf(db, row, row.end - row.inputCount)];
  }

  /** All that a request which names this response as its previous one continues. */
  history(id: string): StoredHistory | undefined {
    const { db, row } = this.#find(id) ?? {};
    if (!db || !row) return undefined;
    const output = Buffer.from(JSON.stringify(this.outputs([id])));
    const about = { seen: this.lifecycle.readStamp(), isConversations: db.has("conversation") };
    return { ...about, items: joinArrays([db.get(row.lead), historyBytes(db, row), output]) };
  }

  hasArchived(tip: Position): boolean {
    const db = this.lifecycle.find(this.access)?.db;
    return !!db && isArchived(db, tip);
  }

  /** The history of a response that was not stored, as a JSON array. Its socket takes over, so it is not remembered. */
  archived(tip: Position, replaced?: Uint8Array): Uint8Array | undefined {
    const db = this.lifecycle.find(this.access)?.db;
    if (!db || !isArchived(db, tip)) return undefined;
    if (!replaced) return joinArrays(segmentsTo(db, tip).map((segment) => itemsOf(db, segment)));
    return Buffer.from(
      JSON.stringify(withReplaced(db, tip, parseExact(asBuffer(replaced).toString()) as Replacements)),
    );
  }

  #find(id: string): { db: Database; row: ResponseRow } | undefined {
    const db = this.lifecycle.find(this.access)?.db;
    const row = db?.first<ResponseRow>("SELECT * FROM responses WHERE id = ?", id);
    return db && row && { db, row };
  }
}
