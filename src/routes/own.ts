// A key's holder reads their own threads and usage: the admin API's replies, which hold no text, for one owner.
import { check, Refusal } from "../base/errors.ts";
import type { Context } from "../gateway/context.ts";
import { tenantObject } from "../tenants/objects.ts";
import { indexKey, threadKey } from "../threads/ids.ts";
import type { AdminCall } from "./admin/call.ts";
import { threadHandlers } from "./admin/handlers/threads.ts";
import { usageHandlers } from "./admin/handlers/usage.ts";
import { operations } from "./admin/schemas/index.ts";

function callOf({ caller: { tenant, owner } }: Context): Omit<AdminCall<"listThreads">, "query"> {
  const actor = `key:${owner}`;
  const principal = { role: "admin", actor, tenant: tenant.name } as const;
  return { principal, actor, params: { tenant: tenant.name }, body: undefined, tenant: tenantObject(tenant.name) };
}

function queryOf({ http, caller }: Context): object {
  const query = Object.fromEntries(new URL(http.url).searchParams);
  if ((query.owner ?? caller.owner) === caller.owner) return { ...query, owner: caller.owner };
  throw new Refusal(403, "wrong_owner", "An API key shows only its own threads and usage.", { param: "owner" });
}

export function listOwnThreads(context: Context): Promise<object> {
  const query = check(operations.listThreads.query, queryOf(context));
  return threadHandlers.listThreads({ ...callOf(context), query });
}

export function getOwnThread(context: Context, idOrName: string): Promise<object> {
  const { caller } = context;
  const isId = /^[0-9a-f]{24}$/.test(idOrName) && indexKey(idOrName) === indexKey(threadKey(caller));
  const params = { tenant: caller.tenant.name, thread: isId ? idOrName : threadKey(caller, idOrName) };
  return threadHandlers.getThread({ ...callOf(context), params, query: undefined });
}

export function getOwnUsage(context: Context): Promise<object> {
  const query = check(operations.getUsage.query, queryOf(context));
  return usageHandlers.getUsage({ ...callOf(context), query });
}
