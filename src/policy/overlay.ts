// How one policy is laid over another. It is apart from the schema, so that the console can have it without zod.
import { PRESET_TRIGGERS } from "./defaults.ts";
import type { ModelRule, Policies, Policy, PolicyFields } from "./schema.ts";

/** The fields that were set for an owner, or without one for the tenant. */
export function layerOf({ policy, overrides }: Policies, owner: string | undefined): PolicyFields {
  return owner === undefined ? policy : (overrides.find((override) => override.owner === owner)?.policy ?? {});
}

/** A model that was singled out as compacting natively does so at any trigger. */
function withTrigger(rule: ModelRule, trigger: number): ModelRule {
  const stays = rule.trigger === undefined || (rule.trigger === "off" && rule.match !== "*");
  return stays ? rule : { ...rule, trigger };
}

/** The layer's rules come first, and its trigger takes the place of those in the rules under it. */
export function overlay(under: Policy, { merge = true, ...layer }: PolicyFields): Policy {
  const trigger = layer.trigger_tokens ?? (layer.preset && PRESET_TRIGGERS[layer.preset]);
  const policy: Policy = { ...under, ...layer, trigger_tokens: trigger ?? under.trigger_tokens };
  if (!merge) return policy;
  if (under.auxiliary) policy.auxiliary = { ...under.auxiliary, ...layer.auxiliary };
  if (under.models) {
    const inherited = trigger ? under.models.map((rule) => withTrigger(rule, trigger)) : under.models;
    policy.models = [...(layer.models ?? []), ...inherited];
  }
  return policy;
}
