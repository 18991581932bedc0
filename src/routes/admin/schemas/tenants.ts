import * as z from "zod";
import { policySchema } from "../../../policy/schema.ts";
import { headerFault } from "../../../providers/headers.ts";
import { PROVIDER_PRESETS, PROVIDERS } from "../../../providers/index.ts";
import { WEBHOOK_EVENTS } from "../../../tenants/webhooks/events.ts";
import { deleted, instant, name, type Operation, page, pageQuery, reason, time } from "./common.ts";
import { ifVersion, policiesSchema } from "./policies.ts";

const headers = z.record(z.string(), z.string().trim()).superRefine((all, context) => {
  const names = Object.keys(all).map((name) => name.toLowerCase());
  for (const [at, value] of Object.values(all).entries()) {
    const name = names[at] ?? "";
    const message = names.indexOf(name) < at ? "is given twice" : headerFault(name, value);
    if (message) context.addIssue({ code: "custom", message, path: [name] });
  }
  // Common servers refuse a request whose headers are much larger.
  if (names.length > 20 || JSON.stringify(all).length > 8_000) {
    context.addIssue({ code: "custom", message: "at most 20 headers, of 8,000 characters in all" });
  }
});

const upstream = z.strictObject({
  name,
  url: z
    .string()
    .max(2_000)
    .describe(`A base URL such as https://host/v1, or one of ${PROVIDER_PRESETS.join(", ")}`),
  provider: z
    .enum(PROVIDERS.map((provider) => provider.name))
    .optional()
    .describe("Whose API it is, where the host does not tell, as behind a proxy"),
  key: z
    .string()
    .trim()
    .max(8_000)
    .regex(/^[ -~]*$/, "must be printable ASCII")
    .nullish()
    .describe("Left out, the upstream keeps the key that it had at the same URL. Null removes it"),
  headers: headers.nullish().describe("Extra headers of each call. They are kept and removed as the key is"),
  models: z.array(z.string().min(1).max(200)).min(1).max(100).optional().describe("Patterns with *. Default: all"),
  pass_credential: z.boolean().optional().describe("Requests carry the caller's own provider credential"),
});

function takesQuery({ url, provider }: z.infer<typeof upstream>): boolean {
  return !provider || !url.includes("?") || PROVIDERS.some(({ name, query }) => name === provider && query);
}

export const grantId = z.string().regex(/^grant_[0-9a-f]{16}$/, "must be grant_ and 16 lower-case hex digits");

const grant = z.object({
  id: z.string(),
  actor: z.string(),
  reason: z.string(),
  thread: z.string().nullable(),
  created_at: time,
  expires_at: time.nullable(),
});

const tenant = policiesSchema.extend({
  name: z.string(),
  id: z.string(),
  created_at: time,
  upstreams: z.array(
    upstream
      .omit({ key: true, headers: true })
      .extend({ has_key: z.boolean(), header_names: z.array(z.string()).optional() }),
  ),
  plaintext: z.array(grant).describe("The live grants"),
});

const role = z.enum(["api", "admin"]);
const key = z.object({
  id: z.string(),
  name: z.string(),
  role,
  actor: z.string().describe("Its name in the audit log. A second admin key of one name has a number there"),
  hint: z.string().describe("The key's last four characters"),
  created_at: time,
  created_by: z.string(),
  expires_at: time.nullable(),
});

const events = z.array(z.enum(WEBHOOK_EVENTS));
const webhook = z.object({ id: z.string(), url: z.string(), events, timeout_seconds: z.number() });

const rotation = z.object({
  master_keys: z.array(z.string()).describe("Fingerprints of the keys in the secret, newest first"),
  data: z.array(
    z.object({
      tenant: z.string(),
      master_key: z.string().describe("The key that wraps its data keys now"),
      state: z.enum(["current", "rewrapped", "old", "key_missing"]),
    }),
  ),
  next_cursor: z.string().nullable(),
});

export const tenantOperations = {
  whoAmI: {
    method: "get",
    path: "/admin/me",
    summary: "Say whose token this is",
    access: "admin",
    reply: z.object({ role: z.enum(["operator", "admin"]), actor: z.string(), tenant: z.string().nullable() }),
  },
  listTenants: {
    method: "get",
    path: "/admin/tenants",
    summary: "List the tenants",
    access: "operator",
    query: pageQuery,
    reply: page(z.object({ name: z.string() })),
  },
  putTenant: {
    method: "put",
    path: "/admin/tenants/{tenant}",
    summary: "Create a tenant, or replace its upstreams or policy. What is left out stays",
    access: "operator",
    query: z.strictObject({ if_version: ifVersion }),
    body: z.strictObject({
      upstreams: z
        .array(upstream.refine(takesQuery, { message: "this provider's URLs have no query", path: ["url"] }))
        .max(20)
        .refine((all) => new Set(all.map((one) => one.name)).size === all.length, "two upstreams have the same name")
        .optional(),
      policy: policySchema.optional(),
    }),
    reply: tenant,
  },
  getTenant: {
    method: "get",
    path: "/admin/tenants/{tenant}",
    summary: "Show a tenant",
    access: "admin",
    reply: tenant,
  },
  deleteTenant: {
    method: "delete",
    path: "/admin/tenants/{tenant}",
    summary: "Destroy a tenant, its keys and its audit log, and erase its threads",
    access: "operator",
    reply: deleted.extend({ threads_pending: z.int().describe("Unreadable already, and erased in the background") }),
  },
  listKeys: {
    method: "get",
    path: "/admin/tenants/{tenant}/keys",
    summary: "List the keys",
    access: "admin",
    query: pageQuery,
    reply: page(key),
  },
  createKey: {
    method: "post",
    path: "/admin/tenants/{tenant}/keys",
    summary: "Create a key, which is shown this once. Only the operator creates admin keys",
    access: "admin",
    body: z.strictObject({
      name: name.describe("API keys of one name share their threads"),
      role: role.default("api"),
      expires_at: instant.nullish().describe("The key is refused from this time on. A date means its start, in UTC"),
    }),
    reply: key.extend({ key: z.string() }),
  },
  revokeKey: {
    method: "delete",
    path: "/admin/tenants/{tenant}/keys/{id}",
    summary: "Revoke a key. It is dead everywhere within 5 s",
    access: "admin",
    reply: deleted,
  },
  listGrants: {
    method: "get",
    path: "/admin/tenants/{tenant}/plaintext",
    summary: "List the live plaintext grants",
    access: "admin",
    reply: z.object({ data: z.array(grant) }),
  },
  grantPlaintext: {
    method: "post",
    path: "/admin/tenants/{tenant}/plaintext",
    summary: "Have summary items go out in plaintext, each with an audit entry",
    access: "admin",
    body: z.strictObject({
      reason,
      minutes: z.number().positive().max(525_600).nullable().default(60).describe("Null is until it is ended"),
      thread: z.string().min(1).max(1_000).nullish().describe("A thread's id, or the client's own id for it"),
      id: grantId.optional().describe("Choose it to be able to end the grant without waiting for the reply"),
    }),
    reply: grant,
  },
  endPlaintext: {
    method: "delete",
    path: "/admin/tenants/{tenant}/plaintext",
    summary: "End every plaintext grant",
    access: "admin",
    reply: z.object({ ended: z.int() }),
  },
  endGrant: {
    method: "delete",
    path: "/admin/tenants/{tenant}/plaintext/{id}",
    summary: "End one plaintext grant. A request for a grant of this id that arrives later is refused",
    access: "admin",
    reply: z.object({ ended: z.int().describe("0 if no such grant was live") }),
  },
  listWebhooks: {
    method: "get",
    path: "/admin/tenants/{tenant}/webhooks",
    summary: "List the webhooks",
    access: "operator",
    reply: z.object({ data: z.array(webhook) }),
  },
  addWebhook: {
    method: "post",
    path: "/admin/tenants/{tenant}/webhooks",
    summary: "Add a webhook. Its signing secret is shown this once",
    access: "operator",
    body: z.strictObject({
      url: z.string().max(2_000),
      events: events.min(1).default(events.element.options),
      timeout_seconds: z.number().min(0.1).max(30).default(5),
    }),
    reply: webhook.extend({ secret: z.string() }),
  },
  removeWebhook: {
    method: "delete",
    path: "/admin/tenants/{tenant}/webhooks/{id}",
    summary: "Remove a webhook",
    access: "operator",
    reply: deleted,
  },
  getRotation: {
    method: "get",
    path: "/admin/rotation",
    summary: "Show which master key wraps each tenant's keys",
    access: "operator",
    query: pageQuery,
    reply: rotation,
  },
  rotate: {
    method: "post",
    path: "/admin/rotation",
    summary: "Rewrap one page of tenants under the newest master key. After the last page the old key can go",
    access: "operator",
    query: pageQuery,
    reply: rotation,
  },
} as const satisfies Record<string, Operation>;
