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

/** One page of what a checkpoint folded. Items whose thread has expired are left out. */
export async function readFolded(
  tenant: TenantConfig,
  key: string,
  query: FoldedQuery,
  visited: string[] = [],
): Promise<ItemPage> {
  const { checkpoint, from, limit } = query;
  const { missing, ...own } = await operate(tenant, key, async (operator) => operator.folded(checkpoint, from, limit));
  const elsewhere = missing && keyIn(missing);
  if (!elsewhere || elsewhere === key || visited.length >= MAX_THREADS) return own;
  const earlier = await readFolded(tenant, elsewhere, { ...query, checkpoint: missing }, [...visited, key]).catch(
    (error: unknown) => {
      if (isRefusal(error) && error.status === 404) return undefined;
      throw error;
    },
  );
  if (!earlier || (earlier.items.length === 0 && earlier.next === null)) return own;
  return { items: earlier.items, next: earlier.next ?? own.items[0]?.number ?? own.next };
}

/** A whole history in pages, with what a returned checkpoint folded in its place. */
export async function* readHistory(tenant: TenantConfig, key: string, latest: Latest): AsyncGenerator<ShownItem[]> {
  const read = (from: number): Promise<ReturnType<Operator["history"]>> =>
    operate(tenant, key, async (operator) => operator.history(latest, from));
  let page = await read(0);
  yield page.head;
  const checkpoint = page.returned;
  for (let from: number | null = 0; checkpoint && from !== null; ) {
    const folded: ItemPage = await readFolded(tenant, key, { checkpoint, from, limit: Infinity });
    yield folded.items;
    from = folded.next;
  }
  yield page.items;
  while (page.next !== null) {
    page = await read(page.next);
    yield page.items;
  }
}
