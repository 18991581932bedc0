import { randomBytes } from "node:crypto";
import { Refusal } from "../base/errors.ts";
import type { PolicyFields } from "../policy/schema.ts";
import type { Upstream } from "../providers/upstream.ts";
import { append } from "./audit/log.ts";
import { randomId, type Store } from "./db/store.ts";
import { liveGrants } from "./keys/grants.ts";
import { changePolicy, checkPolicies, currentPolicies, type PolicyVersion } from "./policies.ts";
import type { Grant, TenantConfig, Webhook } from "./types.ts";
import { capsOf } from "./usage/caps.ts";

type Secret = "key" | "headers";

/** An upstream keeps a secret that is left out, if it had it at the same URL. `null` removes it. */
type UpstreamChange = Omit<Upstream, Secret> & { [Field in Secret]?: Upstream[Field] | null };

/** What is left out stays as it is. */
export interface TenantChange {
  upstreams?: UpstreamChange[];
  policy?: PolicyFields;
  /** The version that `policy` was based on. */
  ifVersion?: number;
}

export function configOf(store: Store): TenantConfig {
  const { policy, overrides, version } = currentPolicies(store);
  return {
    name: store.record.name,
    id: store.record.id,
    dataKeys: store.dataKeys,
    upstreams: store.sealed("upstreams").map((upstream) => ({ ...upstream, tenant: store.record.id })),
    policy,
    overrides: new Map(overrides.map((override) => [override.owner, override.policy])),
    policyVersion: version,
    grants: liveGrants(store),
    webhooks: store.sealed("webhooks"),
    reachedCaps: capsOf(store).filter(({ reached }) => reached),
  };
}

/** A tenant as its admins see it: without a secret. */
export interface TenantDescription {
  name: string;
  id: string;
  created_at: string;
  upstreams: (Omit<Upstream, Secret> & { has_key: boolean; header_names?: string[] })[];
  plaintext: Grant[];
  policies: PolicyVersion;
}

export function describe(store: Store): TenantDescription {
  const { name, id, createdAt } = store.record;
  const upstreams = store
    .sealed("upstreams")
    .map(({ key, headers, ...rest }) => ({ ...rest, has_key: !!key, header_names: headers && Object.keys(headers) }));
  return { name, id, created_at: createdAt, upstreams, plaintext: liveGrants(store), policies: currentPolicies(store) };
}

function lowerCased(headers: Record<string, string> | null): Upstream["headers"] {
  const entries = Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function setUpstreams(store: Store, actor: string, changes: UpstreamChange[]): void {
  const before = store.sealed("upstreams");
  const after = changes.map(({ key, headers, ...upstream }): Upstream => {
    const kept = before.find(({ name, url }) => name === upstream.name && url === upstream.url);
    return {
      ...upstream,
      key: key === undefined ? kept?.key : key || undefined,
      headers: headers === undefined ? kept?.headers : lowerCased(headers),
    };
  });
  if (JSON.stringify(before) === JSON.stringify(after)) return;
  store.setSealed("upstreams", after);
  const upstreams = after.map(({ name, url }) => `${name}=${url}`).join(" ");
  const changed = (secret: Secret): string =>
    after
      .filter(
        (one) => JSON.stringify(one[secret]) !== JSON.stringify(before.find(({ name }) => name === one.name)?.[secret]),
      )
      .map(({ name }) => name)
      .join(" ");
  const headers_changed = changed("headers");
  const details = { upstreams, keys_changed: changed("key"), ...(headers_changed && { headers_changed }) };
  append(store, { actor, action: "upstreams.changed", details });
}

export function changeTenant(store: Store, actor: string, { upstreams, policy, ifVersion }: TenantChange): void {
  if (upstreams) setUpstreams(store, actor, upstreams);
  changePolicy(store, actor, { patch: policy ?? {}, replace: policy !== undefined, ifVersion });
  checkPolicies(currentPolicies(store), store.sealed("upstreams"));
}

export function addWebhook(store: Store, actor: string, request: Omit<Webhook, "id" | "secret">): Webhook {
  const webhooks = store.sealed("webhooks");
  if (webhooks.length >= 5) throw new Refusal(409, "too_many_webhooks", "A tenant has at most five webhooks.");
  const webhook = { ...request, id: randomId("hook"), secret: `whsec_${randomBytes(32).toString("base64")}` };
  store.setSealed("webhooks", [...webhooks, webhook]);
  // A webhook's path is often its credential.
  append(store, { actor, action: "webhook.added", details: { webhook: webhook.id, host: new URL(webhook.url).host } });
  return webhook;
}

export function removeWebhook(store: Store, actor: string, id: string): void {
  const webhooks = store.sealed("webhooks");
  const others = webhooks.filter((webhook) => webhook.id !== id);
  if (others.length === webhooks.length) throw new Refusal(404, "unknown_webhook", "There is no webhook with this id.");
  store.setSealed("webhooks", others);
  append(store, { actor, action: "webhook.removed", details: { webhook: id } });
}
