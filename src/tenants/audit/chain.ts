// The audit log's hash chain. It needs no key and no Worker, so that an export can be checked anywhere.
import { createHash } from "node:crypto";

export interface AuditEntry {
  seq: number;
  at: string;
  actor: string;
  action: string;
  thread: string | null;
  reason: string | null;
  details: Record<string, string | number | boolean | null>;
  /** The hash of the entry before. Empty in the first. */
  previous: string;
  hash: string;
}

export function hashEntry(entry: Omit<AuditEntry, "hash">): string {
  const { previous, seq, at, actor, action, thread, reason, details } = entry;
  const sorted = Object.entries(details).sort(([a], [b]) => (a < b ? -1 : 1));
  const fields = [previous, seq, at, actor, action, thread, reason, sorted];
  return createHash("sha256").update(JSON.stringify(fields)).digest("hex");
}

export interface ChainCheck {
  /** How many entries are sound, counted from the first. */
  entries: number;
  /** The hash of the last of them. */
  head: string;
  /** The first entry that is missing or changed. */
  broken_at: number | null;
}

/** Checks a log from its first entry on, or from where an earlier check ended. */
export function checkChain(log: Iterable<AuditEntry>, after = { entries: 0, head: "" }): ChainCheck {
  let { entries, head } = after;
  for (const entry of log) {
    const sound = entry.seq === entries + 1 && entry.previous === head && entry.hash === hashEntry(entry);
    if (!sound) return { entries, head, broken_at: entries + 1 };
    entries = entry.seq;
    head = entry.hash;
  }
  return { entries, head, broken_at: null };
}
