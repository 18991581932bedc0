import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { invalid } from "../../base/errors.ts";
import { asObject, asObjects, asString, type Json } from "../../base/json.ts";
import { isClaudeCode } from "../logs/claude-code.ts";
import { isCodex } from "../logs/codex.ts";
import { parseJsonFile, readText } from "../logs/file.ts";

export interface Log {
  client: "codex" | "claude";
  /** The client's id for the thread. Empty when the log does not say. */
  id: string;
  records: Json[];
  notes: string[];
}

function findRollout(id: string, near: string): string {
  // Codex keeps rollouts in a folder for each day, and moves archived ones beside those.
  const home = /^(.*)[\\/](?:archived_)?sessions[\\/]/.exec(resolve(near))?.[1];
  const folder = home ?? dirname(near);
  const names = readdirSync(folder, { recursive: home !== undefined, encoding: "utf8" });
  const name = names.find((one) => one.replace(/\.zst$/, "").endsWith(`-${id}.jsonl`));
  if (name) return join(folder, name);
  throw invalid(`${near} is a fork, and needs the rollout of thread ${id}. That is not in ${folder}.`);
}

/** A fork's rollout points into its parent's. The copy must stand alone, so it takes that part in. */
function withAncestors(log: Log, path: string, descendants: string[]): Log {
  const [first, ...own] = log.records;
  const { history_base, forked_from_id: _, forked_from_ordinal_exclusive: __, ...meta } = asObject(first?.payload);
  const { thread_id, end_ordinal_exclusive } = asObject(history_base);
  if (typeof thread_id !== "string") return log;
  if (descendants.includes(thread_id)) throw invalid(`${path} names a fork of itself as its parent.`);
  const parent = readLog(findRollout(thread_id, path), [...descendants, thread_id]);
  const inherited = parent.records.slice(1).filter(({ ordinal }) => Number(ordinal) < Number(end_ordinal_exclusive));
  const records = [{ ...first, payload: meta }, ...inherited, ...own];
  return { ...log, records, notes: [...parent.notes, ...log.notes] };
}

export function readLog(path: string, descendants: string[] = []): Log {
  const { values, broken } = parseJsonFile(readText(path), path);
  const records = asObjects(values.flat());
  const notes = broken.length > 0 ? [`Left out of ${path}, as not whole JSON: line ${broken.join(", ")}.`] : [];
  if (records.some(isCodex)) {
    const id = asString(asObject(records.find(({ type }) => type === "session_meta")?.payload).id);
    return withAncestors({ client: "codex", id, records, notes }, path, descendants);
  }
  const newest = records.findLast(isClaudeCode);
  if (!newest) throw invalid(`${path} is neither a Codex rollout nor a Claude Code log.`);
  return { client: "claude", id: asString(newest.sessionId), records, notes };
}
