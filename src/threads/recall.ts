// Recall: one thread's search of its archive, and the way from thread to thread along a checkpoint's ancestors.
import * as z from "zod";
import { Refusal } from "../base/errors.ts";
import { type Passage, pagesOf } from "../compaction/item-text.ts";
import { Search } from "../compaction/search.ts";
import { audit } from "../tenants/access.ts";
import type { Caller } from "../tenants/types.ts";
import { accessTo, threadAt, threadFailure } from "./access.ts";
import { lineage } from "./checkpoints.ts";
import { checkpointIdIn, ownKeyIn } from "./ids.ts";
import { scanFolded } from "./search-index.ts";
import type { Store } from "./store.ts";

/** How many forks and renamed threads one recall follows. */
const MAX_THREADS = 25;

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

/** Runs in the Thread object. `store` is undefined once it has expired. */
export function recall(store: Store | undefined, { checkpoint, query, limit, item, page }: RecallRequest): RecallReply {
  if (!store) return { results: [], missing: checkpoint };
  if (item === undefined) {
    const search = new Search(query ?? "");
    const missing = scanFolded(store, checkpoint, (passage) => search.add(passage));
    return { results: search.results(limit), missing };
  }
  const { stretches, missing } = lineage(store, checkpoint);
  const [entry] = stretches.flatMap((stretch) => [...stretch.entries(item, item + 1)]);
  if (!entry) return { results: [], missing };
  const pages = pagesOf(entry.view);
  if (page > pages.length) {
    throw new Refusal(400, "invalid_request", `page: item ${item} ends on page ${pages.length}`, { param: "page" });
  }
  const results = (pages[page - 1] ?? []).map((passage) => ({ item, ...passage }));
  return { results, page, pages: pages.length, missing: undefined };
}

async function askThread(caller: Caller, key: string, request: RecallRequest): Promise<RecallReply> {
  const access = accessTo(caller.tenant, key, caller.owner);
  try {
    return await threadAt(access).recall(access, request);
  } catch (error) {
    throw threadFailure(error, key, "recall");
  }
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
  let { missing, ...found } = await askThread(caller, thread, { ...request, checkpoint });
  if (missing === checkpoint) throw expired("The history behind this checkpoint");
  for (let asked = 1; missing && asked < MAX_THREADS; asked++) {
    const key = ownKeyIn(caller, missing);
    const earlier = key && (await askThread(caller, key, { ...request, checkpoint: missing }));
    if (!earlier || earlier.missing === missing) break;
    const results = [...found.results, ...earlier.results].sort((a, b) => (b.score ?? 0) - (a.score ?? 0));
    ({ missing, ...found } = { ...earlier, results: earlier.pages ? results : results.slice(0, request.limit) });
  }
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
