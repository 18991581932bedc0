import { check } from "../../../base/errors.ts";
import { log } from "../../../base/log.ts";
import { withLoginRules } from "../../../providers/logins.ts";
import { masterKeys } from "../../../sealing/master-keys.ts";
import { unknownTenant } from "../../../tenants/db/store.ts";
import { judged } from "../../../tenants/keys/rotation.ts";
import { directory, tenantObject } from "../../../tenants/objects.ts";
import type { AdminCall, Handlers } from "../call.ts";
import { requireOperator } from "../principal.ts";
import type { Reply } from "../schemas/index.ts";
import { grantId, type tenantOperations } from "../schemas/tenants.ts";
import { baseUrl, outboundUrl } from "../urls.ts";
import { withEffective } from "./policies.ts";

async function getTenant({ tenant }: Pick<AdminCall<"getTenant">, "tenant">): Promise<Reply<"getTenant">> {
  const { policies, ...description } = await tenant.describe();
  return { ...description, ...withEffective(policies) };
}

async function rotation({ query }: AdminCall<"rotate">, actor?: string): Promise<Reply<"rotate">> {
  const { data: names, next_cursor } = await directory().listNames(query);
  const master_keys = masterKeys().map(({ id }) => id);
  const states = await Promise.all(names.map((name) => tenantObject(name).wrapping(actor, master_keys[0])));
  return { master_keys, data: states.flatMap((state) => (state ? judged(state) : [])), next_cursor };
}

export const tenantHandlers: Handlers<keyof typeof tenantOperations> = {
  whoAmI: async ({ principal }) => principal,

  async listTenants({ query }) {
    const { data, next_cursor } = await directory().listNames(query);
    return { data: data.map((name) => ({ name })), next_cursor };
  },

  async putTenant({ tenant, params, actor, query, body }) {
    const upstreams = body.upstreams?.map((one, at) => ({
      ...withLoginRules(one, `upstreams.${at}`),
      url: baseUrl(one.url, `upstreams.${at}.url`),
    }));
    // Listed first: a tenant that is not listed would be passed over by a rotation, and lost with the old key.
    await directory().setListed(params.tenant, true);
    try {
      const change = { upstreams, policy: body.policy, ifVersion: query.if_version };
      await tenant.put(params.tenant, actor, change, masterKeys()[0].id);
    } catch (error) {
      if (!(await tenant.wrapping())) await directory().setListed(params.tenant, false);
      throw error;
    }
    return getTenant({ tenant });
  },

  getTenant,

  async deleteTenant({ tenant, params }) {
    const pending = await tenant.destroy();
    await directory().setListed(params.tenant, false);
    if (pending === undefined) throw unknownTenant();
    // The tenant's own audit log went with it.
    log("tenant_deleted", { tenant: params.tenant, threads_pending: pending });
    return { deleted: true, threads_pending: pending };
  },

  listKeys: ({ tenant, query }) => tenant.listKeys(query),

  createKey({ tenant, principal, actor, body }) {
    // An admin who could make admin keys could act under another person's name.
    if (body.role === "admin") requireOperator(principal);
    return tenant.createKey(actor, body.name, body.role, body.expires_at);
  },

  async revokeKey({ tenant, actor, params }) {
    await tenant.revokeKey(actor, params.id);
    return { deleted: true };
  },

  listGrants: async ({ tenant }) => ({ data: (await tenant.describe()).plaintext }),
  grantPlaintext: ({ tenant, actor, body }) => tenant.createGrant(actor, body),
  endPlaintext: async ({ tenant, actor }) => ({ ended: await tenant.endGrants(actor) }),
  endGrant: async ({ tenant, actor, params }) => ({
    ended: await tenant.endGrants(actor, check(grantId, params.id, ["id"])),
  }),

  listWebhooks: async ({ tenant }) => ({ data: await tenant.listWebhooks() }),
  addWebhook: ({ tenant, actor, body }) =>
    tenant.addWebhook(actor, { ...body, url: outboundUrl(body.url, "url").href }),

  async removeWebhook({ tenant, actor, params }) {
    await tenant.removeWebhook(actor, params.id);
    return { deleted: true };
  },

  getRotation: (call) => rotation(call),
  rotate: (call) => rotation(call, call.actor),
};
