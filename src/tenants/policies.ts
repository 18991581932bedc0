import { check, invalid, Refusal } from "../base/errors.ts";
import { layerOf } from "../policy/overlay.ts";
import { changedFields, type Policies, type Policy, policySchema, resolvePolicy } from "../policy/schema.ts";
import { type Upstream, upstreamFor } from "../providers/upstream.ts";
import { append } from "./audit/log.ts";
import { type Page, type PageQuery, pageOf, where } from "./db/paging.ts";
import { isoTime, type Store } from "./db/store.ts";
import type { TenantConfig } from "./types.ts";

export interface PolicyVersion extends Policies {
  version: number;
  at: string;
  actor: string;
}

/** A change to the tenant's policy, or with `owner` to that owner's override. */
export interface PolicyChange {
  owner?: string;
  /** A JSON Merge Patch. */
  patch: Record<string, unknown>;
  /** Patch an empty policy, not the current one. */
  replace?: boolean;
  /** The version that the change was based on. It is refused when there is a later one. */
  ifVersion?: number;
}

type Row = { version: number; at: string; actor: string; policy: string; overrides: string };

export function policyHistory(store: Store, { limit, cursor }: PageQuery): Page<PolicyVersion> {
  const [clause, ...values] = where({ "version < ?": cursor && Number(cursor) });
  const versions = store
    .run<Row>(`SELECT * FROM policies ${clause} ORDER BY version DESC LIMIT ?`, ...values, limit + 1)
    .map((row) => ({ ...row, policy: JSON.parse(row.policy), overrides: JSON.parse(row.overrides) }));
  return pageOf(versions, limit, ({ version }) => version);
}

export function currentPolicies(store: Store): PolicyVersion {
  const none = { version: 0, at: store.record.createdAt, actor: "operator", policy: {}, overrides: [] };
  return policyHistory(store, { limit: 1 }).data[0] ?? none;
}

export function policyFor(tenant: TenantConfig, owner: string): Policy {
  return resolvePolicy(tenant.policy, tenant.overrides.get(owner) ?? {});
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** RFC 7396: objects merge, `null` unsets, anything else replaces. */
function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const merged = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [field, value] of Object.entries(patch)) {
    if (value === null) merged.delete(field);
    else merged.set(field, mergePatch(merged.get(field), value));
  }
  return Object.fromEntries(merged);
}

/** Refuses what no single field shows to be wrong. */
export function checkPolicies({ policy, overrides }: Policies, upstreams: Upstream[]): void {
  for (const layer of [{ owner: undefined, policy }, ...overrides]) {
    const refuse = (param: string, why: string): never => {
      throw invalid(
        `${param}: ${why}${layer.owner === undefined ? "" : ` (in the override for ${layer.owner})`}`,
        param,
      );
    };
    const resolved = resolvePolicy(policy, layer.policy);
    if ((resolved.min_trigger_tokens ?? 0) > (resolved.max_trigger_tokens ?? Infinity)) {
      refuse("min_trigger_tokens", "must not be above max_trigger_tokens");
    }
    if (layer.owner !== undefined && layer.policy.summarizer_daily_usd !== undefined) {
      refuse("summarizer_daily_usd", "is the whole tenant's, and cannot be set for a key");
    }
    if (layer.owner === undefined && layer.policy.merge !== undefined)
      refuse("merge", "can be set only in an override");
    const known = `the tenant has: ${upstreams.map(({ name }) => name).join(", ") || "none"}`;
    const checkName = (param: string, upstream: string): void => {
      if (!upstreams.some(({ name }) => name === upstream))
        refuse(param, `there is no upstream "${upstream}"; ${known}`);
    };
    for (const [index, { upstream, model }] of (layer.policy.summarizers ?? []).entries()) {
      const param = `summarizers.${index}.upstream`;
      if (upstream !== undefined) checkName(param, upstream);
      else if (!upstreamFor(upstreams, model)) refuse(param, `no upstream serves "${model}"; ${known}`);
    }
    for (const [index, { fallbacks = [] }] of (layer.policy.models ?? []).entries()) {
      for (const [at, { upstream }] of fallbacks.entries())
        checkName(`models.${index}.fallbacks.${at}.upstream`, upstream);
    }
  }
}

function conflict({ version, actor, at }: PolicyVersion, base: number): Refusal {
  const message =
    `The policy is at version ${version}, which ${actor} saved at ${at}, and this change is based on version ${base}. ` +
    "Nothing was changed.";
  return new Refusal(409, "version_conflict", message, { param: "if_version" });
}

/** Stores a new version, unless the change changes nothing. */
export function changePolicy(store: Store, actor: string, change: PolicyChange): PolicyVersion {
  const { owner, patch, replace, ifVersion } = change;
  const current = currentPolicies(store);
  const before = layerOf(current, owner);
  // Choosing a preset would otherwise do nothing beside a trigger that was set earlier.
  const implied = typeof patch.preset === "string" ? { trigger_tokens: null } : {};
  const after = check(policySchema, mergePatch(replace ? {} : before, { ...implied, ...patch }));
  const fields = changedFields(before, after);
  if (fields.length === 0 && current.version > 0) return current;
  if (ifVersion !== undefined && ifVersion !== current.version) throw conflict(current, ifVersion);

  const next = { ...current, version: current.version + 1, at: isoTime(), actor };
  if (owner === undefined) next.policy = after;
  else {
    next.overrides = current.overrides.filter((override) => override.owner !== owner);
    if (Object.keys(after).length > 0) next.overrides.push({ owner, policy: after });
  }
  checkPolicies(next, store.sealed("upstreams"));
  store.put("policies", { ...next, policy: JSON.stringify(next.policy), overrides: JSON.stringify(next.overrides) });
  append(store, {
    actor,
    action: "policy.changed",
    details: { version: next.version, owner, fields: fields.join(" ") },
  });
  return next;
}
