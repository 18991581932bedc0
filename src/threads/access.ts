import { env } from "cloudflare:workers";
import { objectNamed } from "../base/clock.ts";
import { isRefusal, storageUnavailable } from "../base/errors.ts";
import { fault, log } from "../base/log.ts";
import type { DataKeys } from "../sealing/cipher.ts";
import type { TenantConfig } from "../tenants/types.ts";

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
  /** The name of the client that the request shows itself to be from. The thread keeps the newest. */
  client?: string;
  /** False for an owner's index: the object that counts what belongs to no thread, and knows where items are. */
  listed: boolean;
  /** Once the thread is deleted after this, the request may write no text. */
  seen?: ReadStamp;
}

/** When a request first read from its thread, by the object's clock, and when that was created, if it was there. */
export type ReadStamp = { at: number; createdAt: number | undefined };

export type ThreadStub = ReturnType<typeof env.THREADS.getByName>;

export function accessTo(tenant: TenantConfig, key: string, owner: string | null, name: string | null = null): Access {
  return { tenant: tenant.name, tenantId: tenant.id, dataKeys: tenant.dataKeys, key, owner, name, listed: true };
}

/** Throws the thread's own refusal, or else a 503, whose cause is logged. */
export async function callThread<T>(access: Access, call: (thread: ThreadStub) => Promise<T>): Promise<T> {
  try {
    return await call(objectNamed(env.THREADS, `${access.tenantId}/${access.key}`));
  } catch (error) {
    if (isRefusal(error)) throw error;
    log("fault", { thread: access.key, during: "storage", fault: fault(error) });
    throw storageUnavailable();
  }
}
