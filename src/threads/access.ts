import { env } from "cloudflare:workers";
import type { DataKeys } from "../sealing/cipher.ts";
import type { TenantConfig } from "../tenants/types.ts";
import type { Thread } from "./thread.ts";

/** Comes with every call to a thread, which stores no key and need not ask its tenant for one. */
export interface Access {
  tenant: string;
  tenantId: string;
  dataKeys: DataKeys;
  key: string;
  /** A thread answers no other owner. Null for an admin, who can open any thread and start none. */
  owner: string | null;
  /** The client's own id for the thread. */
  name: string | null;
}

export function accessTo(tenant: TenantConfig, key: string, owner: string | null, name: string | null = null): Access {
  return { tenant: tenant.name, tenantId: tenant.id, dataKeys: tenant.dataKeys, key, owner, name };
}

export function threadAt({ tenantId, key }: Access): DurableObjectStub<Thread> {
  return env.THREADS.getByName(`${tenantId}/${key}`);
}
