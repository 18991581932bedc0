import * as z from "zod";
import { policySchema } from "../../../policy/schema.ts";
import { name, numberCursor, type Operation, page, pageQuery, time } from "./common.ts";

const stored = z.object({
  version: z.int().describe("Counts every change to the policy or to an override"),
  policy: policySchema.describe("The fields that were set"),
  overrides: z.array(z.object({ owner: z.string(), policy: policySchema })),
});

export const policiesSchema = stored.extend({
  effective: policySchema.describe(
    "The policy with its defaults, and with the override laid over it when an owner was named",
  ),
});

const query = z.strictObject({
  owner: name.optional().describe("The name of an API key: work on its override, not on the tenant's policy"),
});

export const ifVersion = z
  .string()
  .regex(/^\d{1,15}$/, "must be a version's number")
  .transform(Number)
  .optional()
  .describe("The version that the change was based on. If the policy has another by now, the answer is 409");

const writeQuery = query.extend({ if_version: ifVersion });

/** The same object, in which any field may be null, at any depth outside a list. */
function patchOf(object: z.ZodObject): z.ZodObject {
  const fields = Object.entries(object.shape).map(([field, schema]) => {
    const inner = schema.unwrap();
    return [field, (inner instanceof z.ZodObject ? patchOf(inner) : inner).nullish()];
  });
  return z.strictObject(Object.fromEntries(fields));
}

const path = "/admin/tenants/{tenant}/policy";

export const policyOperations = {
  getPolicy: { method: "get", path, summary: "Show the policy", access: "admin", query, reply: policiesSchema },
  patchPolicy: {
    method: "patch",
    path,
    summary: "Merge fields into the policy. Null unsets a field",
    access: "admin",
    query: writeQuery,
    body: patchOf(policySchema),
    reply: policiesSchema,
  },
  putPolicy: {
    method: "put",
    path,
    summary: "Replace the policy. An empty override is removed",
    access: "admin",
    query: writeQuery,
    body: policySchema,
    reply: policiesSchema,
  },
  policyHistory: {
    method: "get",
    path: "/admin/tenants/{tenant}/policy/history",
    summary: "List the policy's versions, newest first",
    access: "admin",
    query: pageQuery.extend({ cursor: numberCursor }),
    reply: page(stored.extend({ at: time, actor: z.string() })),
  },
} as const satisfies Record<string, Operation>;
