import { env } from "cloudflare:workers";
import { isRefusal, type Refusal, storageUnavailable } from "../base/errors.ts";
import { fault, log } from "../base/log.ts";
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

/** What the caller is told of a failed call to a thread: the thread's own refusal, or else a 503, whose cause is logged. */
export function threadFailure(error: unknown, key: string, during: "storage" | "recall"): Refusal {
  if (isRefusal(error)) return error;
  log("fault", { thread: key, during, fault: fault(error) });
  return storageUnavailable();
}
