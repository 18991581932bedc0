import type * as z from "zod";
import type { Tenant } from "../../tenants/tenant.ts";
import type { Principal } from "./principal.ts";
import type { OperationName, Operations, Params, Reply } from "./schemas/index.ts";

/** A request that was let in and checked against its operation's schemas. */
export interface AdminCall<Name extends OperationName> {
  principal: Principal;
  actor: string;
  params: Params<Name>;
  query: Operations[Name] extends { query: infer Schema } ? z.output<Schema> : undefined;
  body: Operations[Name] extends { body: infer Schema } ? z.output<Schema> : undefined;
  /** The object of the tenant in the path. */
  tenant: DurableObjectStub<Tenant>;
}

export type Handlers<Names extends OperationName> = {
  [Name in Names]: (call: AdminCall<Name>) => Promise<Reply<Name> extends string ? Response : Reply<Name>>;
};
