// Each owner has an index beside their threads. It counts what belongs to no thread, notices a history that keeps being
// rewritten, and knows where items are. Its state is in an object of the threads' namespace.
import { expiringCache } from "../base/expiring-cache.ts";
import { log } from "../base/log.ts";
import { audit } from "../tenants/access.ts";
import { type Access, callThread } from "./access.ts";
import type { Counts } from "./db/turns.ts";
import type { PlanRequest } from "./folding/plan.ts";
import { indexKey } from "./ids.ts";

/** From this many rewrites in a row, a history is left alone. */
const MAX_REWRITES = 3;

/** By their indexes' keys, the owners whose clients this isolate has lately seen rewrite. */
const rewriting = expiringCache<true>(1_000, 15 * 60_000);

/** The index of the owner of one thread. */
export class OwnerIndex {
  readonly access: Access;
  readonly #thread: string;

  constructor({ tenant, tenantId, dataKeys, key, owner }: Omit<Access, "name" | "listed">) {
    this.access = { tenant, tenantId, dataKeys, key: indexKey(key), owner, name: null, listed: false };
    this.#thread = key;
  }

  /** Whether `keepsRewriting` is worth waiting for before a history is archived. */
  get hasRewrittenLately(): boolean {
    return rewriting.has(this.access.tenantId + this.access.key);
  }

  /** Counts what belongs to no thread, or to a thread that is gone. */
  count(counts: Counts): Promise<void> {
    return callThread(this.access, (index) => index.count(this.access, counts));
  }

  /** The operator is told once, when the rewriting begins. An index that cannot be reached says no. */
  async keepsRewriting(request: PlanRequest): Promise<boolean> {
    const { tenant, tenantId, key, owner } = this.access;
    const asked = callThread(this.access, async (index) => index.countRewrites(this.access, request));
    const { count, isNew } = await asked.catch(() => ({ count: 0, isNew: false }));
    if (count > 0) rewriting.set(tenantId + key, true);
    if (isNew && count === MAX_REWRITES) {
      const thread = this.#thread;
      log("history_rewritten", { tenant, owner, thread });
      const reason =
        "The client keeps rewriting old items. Its history is not archived or summarized until that stops.";
      const entry = { actor: "foldgate", action: "thread.rewritten", thread, reason, details: { owner } };
      await audit({ name: tenant, id: tenantId }, entry).catch(() => undefined);
    }
    return count >= MAX_REWRITES;
  }
}
