import { env } from "cloudflare:workers";
import { objectNamed } from "../base/clock.ts";
import type { Tenant } from "./tenant.ts";

/** The instance that counts the requests whose key named no tenant. No tenant can have its name. */
export const NO_TENANT = "_none";

export function tenantObject(name: string): DurableObjectStub<Tenant> {
  return objectNamed(env.TENANTS, name);
}

/** The instance that lists the tenants. No tenant can have its name. */
export function directory(): DurableObjectStub<Tenant> {
  return tenantObject("_directory");
}

export async function tenantNames(): Promise<string[]> {
  const names: string[] = [];
  for (let cursor: string | undefined; ; ) {
    const { data, next_cursor } = await directory().listNames({ limit: 1_000, cursor });
    names.push(...data);
    if (next_cursor === null) return names;
    cursor = next_cursor;
  }
}
