// Runs in the Worker. A thread that was forked or renamed has its older items in other threads, and this follows them.
import { isRefusal } from "../../base/errors.ts";
import type { TenantConfig } from "../../tenants/types.ts";
import { accessTo, callThread } from "../access.ts";
import type { Latest } from "../db/turns.ts";
import { walkThreads } from "../history/ancestors.ts";
import { keyIn } from "../ids.ts";
import type { Operator } from "./index.ts";
import type { FoldedPage, ItemPage } from "./items.ts";
import type { ShownItem } from "./shapes.ts";

export function operate<T>(
  tenant: TenantConfig,
  key: string,
  work: (operator: Rpc.Stub<Operator>) => Promise<T>,
): Promise<T> {
  const access = accessTo(tenant, key, null);
  return callThread(access, async (thread) => {
    using operator = await thread.openOperator(access);
    return await work(operator);
  });
}

export interface FoldedQuery {
  checkpoint: string;
  from: number;
  limit: number;
}

/** With `incomplete`, the oldest items are gone, with the thread that held them. */
type Folded = ItemPage & { incomplete: boolean };

/** One page of what a checkpoint folded. */
export async function readFolded(tenant: TenantConfig, key: string, query: FoldedQuery): Promise<Folded> {
  const { checkpoint, from, limit } = query;
  const read = async (id: string, at: string | undefined): Promise<FoldedPage | undefined> => {
    if (!at) return undefined;
    const page = await operate(tenant, at, async (operator) => operator.folded(id, from, limit)).catch(
      (error: unknown) => {
        if (!isRefusal(error) || error.status !== 404) throw error;
      },
    );
    return page && page.previous !== id ? page : undefined;
  };
  const { found, missing } = await walkThreads(
    checkpoint,
    async (id) => (id === checkpoint && (await read(id, key))) || read(id, keyIn(id)),
  );
  const [page, later] = found.filter(({ items, next }) => items.length > 0 || next !== null);
  return {
    items: page?.items ?? [],
    next: page?.next ?? later?.items[0]?.number ?? later?.next ?? null,
    incomplete: !!missing,
  };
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
