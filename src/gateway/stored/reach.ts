import { Refusal } from "../../base/errors.ts";
import type { Caller } from "../../tenants/types.ts";
import { type Access, accessTo, threadAt, threadFailure } from "../../threads/access.ts";
import { ownKeyIn } from "../../threads/ids.ts";

type Use<T> = (thread: ReturnType<typeof threadAt>, access: Access) => Promise<T>;

/** Calls one of the caller's threads. Stored history fails closed. */
export async function reach<T>({ tenant, owner }: Caller, key: string, use: Use<T>): Promise<T> {
  const access = accessTo(tenant, key, owner);
  try {
    return await use(threadAt(access), access);
  } catch (error) {
    throw threadFailure(error, key, "storage");
  }
}

export function notFound(what: string, id: string, param?: string): Refusal {
  return new Refusal(404, "not_found", `${what} with id ${JSON.stringify(id.slice(0, 100))} not found.`, { param });
}

/** What the thread that `id` names has under it. Another owner's id finds nothing. */
export async function reachId<T>(caller: Caller, id: string, use: Use<T | undefined>): Promise<T | undefined> {
  const key = ownKeyIn(caller, id);
  return key ? reach(caller, key, use) : undefined;
}
