import { layerOf } from "../../../policy/overlay.ts";
import { resolvePolicy } from "../../../policy/schema.ts";
import type { PolicyVersion } from "../../../tenants/policies.ts";
import type { Handlers } from "../call.ts";
import type { Reply } from "../schemas/index.ts";
import type { policyOperations } from "../schemas/policies.ts";

export function withEffective({ version, policy, overrides }: PolicyVersion, owner?: string): Reply<"getPolicy"> {
  const override = owner === undefined ? {} : layerOf({ policy, overrides }, owner);
  return { version, policy, overrides, effective: resolvePolicy(policy, override) };
}

export const policyHandlers: Handlers<keyof typeof policyOperations> = {
  getPolicy: async ({ tenant, query }) => withEffective((await tenant.describe()).policies, query.owner),

  patchPolicy: async ({ tenant, actor, query: { owner, if_version }, body }) =>
    withEffective(await tenant.changePolicy(actor, { owner, patch: body, ifVersion: if_version }), owner),

  putPolicy: async ({ tenant, actor, query: { owner, if_version }, body }) =>
    withEffective(
      await tenant.changePolicy(actor, { owner, patch: body, replace: true, ifVersion: if_version }),
      owner,
    ),

  policyHistory: ({ tenant, query }) => tenant.policyHistory(query),
};
