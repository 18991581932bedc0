import { env } from "cloudflare:workers";
import type { Tenant } from "./tenant.ts";

export function tenantObject(name: string): DurableObjectStub<Tenant> {
  return env.TENANTS.getByName(name);
}

/** The instance that lists the tenants. No tenant can have its name. */
export function directory(): DurableObjectStub<Tenant> {
  return tenantObject("_directory");
}
