// The Worker's way to the handles in object.ts. Opening a handle and calling it are one round trip.

import { Refusal } from "../base/errors.ts";
import type { Caller } from "../tenants/types.ts";
import { type Access, accessTo, callThread, type ThreadStub } from "../threads/access.ts";
import { ownKeyIn, threadKey } from "../threads/ids.ts";
import { OwnerIndex } from "../threads/owner-index.ts";
import type { Conversation } from "./conversation.ts";
import type { ItemIndex } from "./item-index.ts";
import type { Responses } from "./responses.ts";

/** The runtime's own type for a stub has no room for JSON whose shape is the client's. */
type Remote<Handle> = {
  [Name in keyof Handle]: Handle[Name] extends (...values: infer Values) => infer Result
    ? (...values: Values) => Promise<Awaited<Result>>
    : never;
};
export type Use<Handle, T> = (handle: Remote<Handle>) => Promise<T>;

export function notFound(what: string, id: string, param?: string): Refusal {
  return new Refusal(404, "not_found", `${what} with id ${JSON.stringify(id.slice(0, 100))} not found.`, { param });
}

function call<Handle, T>(access: Access, open: (thread: ThreadStub) => unknown, use: Use<Handle, T>): Promise<T> {
  return callThread(access, async (thread) => {
    using handle = open(thread) as Remote<Handle> & Disposable;
    return await use(handle);
  });
}

/** Undefined for an id that is not the caller's. */
export function accessById(caller: Caller, id: string): Access | undefined {
  const key = ownKeyIn(caller, id);
  return key ? accessTo(caller.tenant, key, caller.owner) : undefined;
}

export async function withResponses<T>(access: Access | undefined, use: Use<Responses, T>): Promise<T | undefined> {
  return access && call(access, (thread) => thread.openResponses(access), use);
}

export async function withConversation<T>(caller: Caller, id: string, use: Use<Conversation, T>): Promise<T> {
  const access = accessById(caller, id);
  if (!access) throw notFound("Conversation", id, "conversation");
  return call(access, (thread) => thread.openConversation(access, id), use);
}

export function withItemIndex<T>(caller: Caller, use: Use<ItemIndex, T>): Promise<T> {
  const index = new OwnerIndex(accessTo(caller.tenant, threadKey(caller, ""), caller.owner)).access;
  return call(index, (thread) => thread.openItemIndex(index), use);
}
