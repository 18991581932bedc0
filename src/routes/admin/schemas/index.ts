// The admin API as a table. It needs zod alone, so the command and the console take their types from it.
import type * as z from "zod";
import { auditOperations } from "./audit.ts";
import { policyOperations } from "./policies.ts";
import { tenantOperations } from "./tenants.ts";
import { threadOperations } from "./threads.ts";
import { usageOperations } from "./usage.ts";

export const operations = {
  ...tenantOperations,
  ...policyOperations,
  ...auditOperations,
  ...usageOperations,
  ...threadOperations,
};

export type Operations = typeof operations;
export type OperationName = keyof Operations;

type Placeholders<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | Placeholders<Rest> : never;

export type Params<Name extends OperationName> = Record<Placeholders<Operations[Name]["path"]>, string>;
export type Query<Name extends OperationName> = Operations[Name] extends { query: infer S } ? z.input<S> : undefined;
export type Body<Name extends OperationName> = Operations[Name] extends { body: infer S } ? z.input<S> : undefined;
/** A download's reply is its text. */
export type Reply<Name extends OperationName> = Operations[Name]["reply"] extends z.ZodType
  ? z.output<Operations[Name]["reply"]>
  : string;
