// Runs in the Worker. A thread that was forked or renamed has its older items in other threads, and this follows them.
import { isRefusal } from "../../base/errors.ts";
import type { TenantConfig } from "../../tenants/types.ts";
import { accessTo, threadAt } from "../access.ts";
import { keyIn } from "../ids.ts";
import type { Latest } from "../turns.ts";
import type { Operator } from "./index.ts";
import type { ItemPage } from "./items.ts";
import type { ShownItem } from "./shapes.ts";

const MAX_THREADS = 25;

export async function operate<T>(
  tenant: TenantConfig,
  key: string,
  work: (operator: Rpc.Stub<Operator>) => Promise<T>,
): Promise<T> {
  const access = accessTo(tenant, key, null);
  using operator = await threadAt(access).operator(access);
  return await work(operator);
}

export interface FoldedQuery {
  checkpoint: string;
  from: number;
  limit: number;
}

/** With `incomplete`, the oldest items are gone, with the thread that held them. */
type Folded = ItemPage & { incomplete: boolean };

/** One page of what a checkpoint folded. */
export async function readFolded(tenant: TenantConfig, key: string, query: FoldedQuery, depth = 0): Promise<Folded> {
  const { checkpoint, from, limit } = query;
  const { missing, ...own } = await operate(tenant, key, async (operator) => operator.folded(checkpoint, from, limit));
  if (!missing) return { ...own, incomplete: false };
  const elsewhere = keyIn(missing);
  if (!elsewhere || elsewhere === key || depth >= MAX_THREADS) return { ...own, incomplete: true };
  const earlier = await readFolded(tenant, elsewhere, { ...query, checkpoint: missing }, depth + 1).catch(
    (error: unknown): Folded => {
      if (isRefusal(error) && error.status === 404) return { items: [], next: null, incomplete: true };
      throw error;
    },
  );
  if (earlier.items.length === 0 && earlier.next === null) return { ...own, incomplete: earlier.incomplete };
  return { ...earlier, next: earlier.next ?? own.items[0]?.number ?? own.next };
}

/** A whole history in pages. A returned checkpoint gives way to what it folded, and stays only if some of that is gone. */
export async function* readHistory(tenant: TenantConfig, key: string, latest: Latest): AsyncGenerator<ShownItem[]> {
  const { head, returned } = await operate(tenant, key, async (operator) => operator.opening(latest));
  yield head;
  for (let from: number | null = 0; returned && from !== null; ) {
    const page: Folded = await readFolded(tenant, key, { checkpoint: returned.id, from, limit: Infinity });
    if (from === 0 && page.incomplete) yield [returned.item];
    yield page.items;
    from = page.next;
  }
  for (let next: number | null = 0; next !== null; ) {
    const from: number = next;
    const page = await operate(tenant, key, async (operator) => operator.rest(latest, from));
    yield page.items;
    next = page.next;
  }
}
