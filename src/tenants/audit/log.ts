import { type Page, type PageQuery, pageOf, where } from "../db/paging.ts";
import { isoTime, type Store } from "../db/store.ts";
import type { AuditEvent } from "../types.ts";
import { type AuditEntry, type ChainCheck, checkChain, hashEntry } from "./chain.ts";

const VERIFY_BATCH = 2_000;

type Row = Omit<AuditEntry, "details"> & { details: string };

export interface AuditQuery extends PageQuery {
  order: "asc" | "desc";
  /** An action, or the part before its dot. */
  action?: string;
  /** With or without the part up to its colon. */
  actor?: string;
  /** A thread's id or name. */
  thread?: string;
  since?: string;
  until?: string;
}

export function append(store: Store, event: AuditEvent): void {
  const head = store.sealed("audit-head");
  const details = JSON.stringify(event.details ?? {});
  // SQLite does not give a lone surrogate back as it was, and the hash must cover what is read back.
  const entry = {
    seq: head.seq + 1,
    at: isoTime(),
    actor: event.actor.toWellFormed(),
    action: event.action,
    thread: event.thread?.toWellFormed() ?? null,
    reason: event.reason?.toWellFormed() ?? null,
    details: JSON.parse(details),
    previous: head.hash,
  };
  const hash = hashEntry(entry);
  store.put("audit", { ...entry, details, hash });
  store.setSealed("audit-head", { seq: entry.seq, hash });
}

function entryOf(row: Row): AuditEntry {
  return { ...row, details: JSON.parse(row.details) };
}

// Details that were damaged into something else than JSON must show as a broken chain, not as a crash.
const COLUMNS = `seq, at, actor, action, thread, reason,
  iif(json_valid(details) AND details LIKE '{%', details, '{"damaged":true}') AS details, previous, hash`;

const DIGITS = "'0123456789'";
// A second admin key of one name is admin:NAME#2.
const UNNUMBERED = `iif(rtrim(actor, ${DIGITS}) LIKE 'admin:%#', rtrim(rtrim(actor, ${DIGITS}), '#'), actor)`;
const BY_ACTOR = `? IN (${["actor", UNNUMBERED].map((actor) => `${actor}, substr(${actor}, instr(actor, ':') + 1)`)})`;

// An entry has a thread's id, or its name if a grant gave that. Only the log still knows an erased thread's name.
// A search lists the ids of the threads that it showed.
const ABOUT_THREAD = `seq IN (
  WITH given (text) AS (VALUES (?)), names (name) AS (
    SELECT text FROM given
    UNION SELECT iif(id = text, name, id) FROM threads, given WHERE text IN (id, name)
    UNION SELECT thread FROM audit, given WHERE iif(json_valid(details), json_extract(details, '$.thread_name'), NULL) = text
  )
  SELECT seq FROM audit WHERE thread IN names
  UNION SELECT seq FROM audit, names WHERE action = 'thread.searched' AND length(name) = 24 AND instr(details, name)
)`;

export function listAudit(store: Store, query: AuditQuery): Page<AuditEntry> {
  const [clause, ...values] = where({
    [query.order === "asc" ? "seq > ?" : "seq < ?"]: query.cursor && Number(query.cursor),
    "instr(action || '.', ? || '.') = 1": query.action,
    [BY_ACTOR]: query.actor,
    [ABOUT_THREAD]: query.thread,
    "at >= ?": query.since,
    "at < ?": query.until,
  });
  const order = query.order === "asc" ? "ASC" : "DESC";
  const sql = `SELECT ${COLUMNS} FROM audit ${clause} ORDER BY seq ${order} LIMIT ?`;
  return pageOf(store.run<Row>(sql, ...values, query.limit + 1).map(entryOf), query.limit, (entry) => entry.seq);
}

/** Every entry with one of these actions, oldest first. It reads the whole log. */
export function entriesWith(store: Store, actions: string[]): AuditEntry[] {
  const sql = `SELECT ${COLUMNS} FROM audit WHERE action IN (${actions.map(() => "?")}) ORDER BY seq`;
  return store.run<Row>(sql, ...actions).map(entryOf);
}

export async function verifyAudit(store: Store): Promise<ChainCheck & { valid: boolean }> {
  let chain = checkChain([]);
  for (let cursor: string | undefined; ; ) {
    const page = listAudit(store, { order: "asc", limit: VERIFY_BATCH, cursor });
    chain = checkChain(page.data, chain);
    if (chain.broken_at !== null || page.next_cursor === null) break;
    cursor = page.next_cursor;
    // The tenant's requests need this object too.
    await scheduler.wait(1);
  }
  if (chain.broken_at !== null) return { ...chain, valid: false };
  const head = store.sealed("audit-head");
  if (head.hash === chain.head && head.seq > 0) return { ...chain, valid: true };
  // A sound chain that ends elsewhere was cut short, added to, or rebuilt from some entry on.
  const at = head.seq === chain.entries ? 1 : Math.min(head.seq, chain.entries) + 1;
  return { ...chain, valid: false, broken_at: at };
}
