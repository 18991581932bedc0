// Recall: one thread's search of its archive, and the way from thread to thread along a checkpoint's ancestors.
import * as z from "zod";
import { Refusal } from "../../base/errors.ts";
import type { ShownResult } from "../../compaction/ledger/schema.ts";
import { type Passage, pagesOf } from "../../compaction/passages.ts";
import { outputOf } from "../../dialects/results.ts";
import { Search } from "../../recall/search.ts";
import { audit } from "../../tenants/access.ts";
import type { Caller } from "../../tenants/types.ts";
import { accessTo, callThread } from "../access.ts";
import type { Database } from "../db/database.ts";
import { foldedRanges, type Link, rangeOf, walkThreads } from "../history/ancestors.ts";
import { checkpointIdIn, ownKeyIn } from "../ids.ts";
import { scanFolded } from "./search-index.ts";

export const recallSchema = z
  .object({
    checkpoint: z.string().trim().max(100).describe("The checkpoint's id, which starts with cmp_"),
    query: z.string().trim().min(1).max(1_000).optional().describe("A few distinctive words of the line wanted"),
    limit: z.int().min(1).max(20).default(5).describe("The most results for a query"),
    item: z.int().min(0).optional().describe("In place of a query: the number of an item to fetch whole"),
    page: z.int().min(1).default(1).describe("Of that item"),
  })
  .refine(({ query, item }) => query !== undefined || item !== undefined, {
    error: "give a query to search, or an item to fetch",
    path: ["query"],
  });

export type RecallRequest = z.infer<typeof recallSchema>;

export interface Recalled {
  results: (Passage & { item: number; score?: number })[];
  /** For an item. */
  page?: number;
  pages?: number;
  note?: string;
}

export interface RecallReply extends Recalled {
  /** The first of the checkpoint and its ancestors that this thread does not hold. */
  missing: string | undefined;
}

/** Runs in the Thread object. `db` is undefined once it has expired. */
export function recall(db: Database | undefined, request: RecallRequest): RecallReply {
  const { checkpoint, query, limit, item, page } = request;
  if (!db) return { results: [], missing: checkpoint };
  if (item === undefined) {
    const search = new Search(query ?? "");
    const missing = scanFolded(db, checkpoint, (passage) => search.add(passage));
    return { results: search.results(limit), missing };
  }
  const { found, missing } = foldedRanges(db, checkpoint);
  const view = found.find(({ first, next }) => first <= item && item < next)?.view(item);
  if (!view) return { results: [], missing };
  const pages = pagesOf(view);
  if (page > pages.length) {
    throw new Refusal(400, "invalid_request", `page: item ${item} ends on page ${pages.length}`, { param: "page" });
  }
  const results = (pages[page - 1] ?? []).map((passage) => ({ item, ...passage }));
  return { results, page, pages: pages.length, missing: undefined };
}

/** Undefined for a checkpoint that is another owner's, or whose history is gone. */
async function askThread(
  caller: Caller,
  request: RecallRequest,
): Promise<(Omit<RecallReply, "missing"> & Link) | undefined> {
  const key = ownKeyIn(caller, request.checkpoint);
  if (!key) return undefined;
  const access = accessTo(caller.tenant, key, caller.owner);
  const { missing, ...found } = await callThread<RecallReply>(access, (thread) => thread.recall(access, request));
  return missing === request.checkpoint ? undefined : { ...found, previous: missing };
}

/** Runs in the Thread object. Undefined where the thread no longer holds the result. */
export function shownOutput(db: Database | undefined, { checkpoint, item, call }: ShownResult): string | undefined {
  const value = db && rangeOf(db, checkpoint)?.value(item);
  return value && JSON.stringify(outputOf(value, call));
}

/** The same from the Worker. A result of another owner's thread is not given. */
export async function recallResult(caller: Caller, shown: ShownResult): Promise<string | undefined> {
  const key = ownKeyIn(caller, shown.checkpoint);
  const access = key ? accessTo(caller.tenant, key, caller.owner) : undefined;
  return access && callThread(access, (thread) => thread.shownOutput(access, shown));
}

function expired(what: string): Refusal {
  const message = `${what} has expired or was deleted, and cannot be recalled. This is final: do not try again.`;
  return new Refusal(410, "checkpoint_expired", message, { param: "checkpoint" });
}

/** Answers the owner of a checkpoint, once the audit entry is written. */
export async function recallFor(caller: Caller, request: RecallRequest): Promise<Recalled> {
  const checkpoint = checkpointIdIn(request.checkpoint);
  const thread = checkpoint.startsWith("cmp_") ? ownKeyIn(caller, checkpoint) : undefined;
  if (!thread) {
    const message =
      "This key has no such checkpoint. The id stands at the top of the checkpoint, and starts with cmp_.";
    throw new Refusal(404, "checkpoint_not_found", message, { param: "checkpoint" });
  }
  const { found: replies, missing } = await walkThreads(checkpoint, (id) =>
    askThread(caller, { ...request, checkpoint: id }),
  );
  if (!replies[0]) throw expired("The history behind this checkpoint");
  const { page, pages } = replies[0];
  const all = replies.reverse().flatMap(({ results }) => results);
  const results = pages ? all : all.sort((a, b) => (b.score ?? 0) - (a.score ?? 0)).slice(0, request.limit);
  const found = { results, page, pages };
  const { item } = request;
  if (item !== undefined && !found.pages) {
    if (missing) throw expired(`Item ${item} is not in what remains. The older history`);
    throw new Refusal(404, "item_not_found", `This checkpoint folded no item ${item}.`, { param: "item" });
  }
  // The query is message text, which the audit log must not hold.
  const items = [...new Set(found.results.map((result) => result.item))].join(" ");
  const details = { checkpoint, items, page: found.page, key: caller.keyId };
  await audit(caller.tenant, { actor: `key:${caller.owner}`, action: "recall", thread, details });
  return missing ? { ...found, note: "Older history is no longer held for this key, and was not searched." } : found;
}
