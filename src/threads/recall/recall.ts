// Recall: one thread's search of its archive, and the way from thread to thread along a checkpoint's ancestors.
import * as z from "zod";
import { Refusal, storageUnavailable } from "../../base/errors.ts";
import { type Passage, pagesOf } from "../../compaction/passages.ts";
import type { Call } from "../../compaction/pointers.ts";
import { Search } from "../../recall/search.ts";
import { audit } from "../../tenants/access.ts";
import type { Caller } from "../../tenants/types.ts";
import { accessTo, callThread } from "../access.ts";
import type { Database } from "../db/database.ts";
import { foldedRanges, type Link, walkThreads } from "../history/ancestors.ts";
import { checkpointIdIn, ownKeyIn } from "../ids.ts";
import { type EarlierResult, earlierResult } from "./earlier-result.ts";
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

/** Only the gateway itself can ask for the result of a `call`. */
export type RecallRequest = z.infer<typeof recallSchema> & { call?: Call };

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
  earlier?: EarlierResult;
}

/** Runs in the Thread object. `db` is undefined once it has expired. */
export function recall(db: Database | undefined, request: RecallRequest): RecallReply {
  const { checkpoint, query, limit, item, page, call } = request;
  if (!db) return { results: [], missing: checkpoint };
  if (call) return { results: [], ...earlierResult(db, checkpoint, call) };
  if (item === undefined) {
    const search = new Search(query ?? "");
    const missing = scanFolded(db, checkpoint, (passage) => search.add(passage));
    return { results: search.results(limit), missing };
  }
  const { found, missing } = foldedRanges(db, checkpoint);
  const [entry] = found.flatMap((range) => [...range.entries(item, item + 1)]);
  if (!entry) return { results: [], missing };
  const pages = pagesOf(entry.view);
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

/** The newest result of a call that a checkpoint folded. It goes only upstream, so it is not audited. */
export async function recallResult(
  caller: Caller,
  checkpoint: string,
  call: Call,
): Promise<EarlierResult & { gone: boolean }> {
  const { found, missing } = await walkThreads(checkpoint, (id) =>
    askThread(caller, { checkpoint: id, call, limit: 1, page: 1 }),
  );
  // An object of an earlier release does not know what a `call` is.
  if (found.some(({ earlier }) => !earlier)) throw storageUnavailable();
  return { ...found[0]?.earlier, edited: found.some(({ earlier }) => earlier?.edited), gone: !!missing };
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
