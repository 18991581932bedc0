import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { check, invalid, isRefusal, Refusal } from "../../base/errors.ts";
import { fault, log } from "../../base/log.ts";
import { requireSecrets } from "../../tenants/access.ts";
import { dropSnapshot } from "../../tenants/cache.ts";
import { TENANT_NAME } from "../../tenants/keys/key-text.ts";
import { tenantObject } from "../../tenants/objects.ts";
import type { Handlers } from "./call.ts";
import { auditHandlers } from "./handlers/audit.ts";
import { policyHandlers } from "./handlers/policies.ts";
import { tenantHandlers } from "./handlers/tenants.ts";
import { threadHandlers } from "./handlers/threads.ts";
import { unseal } from "./handlers/unseal.ts";
import { usageHandlers } from "./handlers/usage.ts";
import { identify, type Principal, requireOperator } from "./principal.ts";
import type { Operation } from "./schemas/common.ts";
import { type OperationName, operations } from "./schemas/index.ts";

type AdminEnv = { Variables: { principal: Principal } };
type Handler = (call: never) => Promise<object>;

const handlers: Handlers<OperationName> = {
  ...tenantHandlers,
  ...policyHandlers,
  ...auditHandlers,
  ...usageHandlers,
  ...threadHandlers,
  unseal,
};

function refuse(c: Context, { status, code, message, param, retryAfter }: Refusal): Response {
  if (retryAfter !== undefined) c.header("retry-after", String(retryAfter));
  return c.json({ error: { code, message, param: param ?? null } }, status as 400);
}

async function authorize(c: Context<AdminEnv>, { access }: Operation): Promise<Principal> {
  requireSecrets();
  const principal = await identify(c.req.raw);
  if (access === "operator") requireOperator(principal);
  const tenant = c.req.param("tenant");
  if (tenant === undefined) return principal;
  if (principal.tenant !== null && principal.tenant !== tenant) {
    throw new Refusal(403, "wrong_tenant", `This admin key belongs to the tenant ${principal.tenant}.`);
  }
  if (!TENANT_NAME.test(tenant)) {
    throw invalid("tenant: up to 63 lower-case letters, digits and hyphens, and no hyphen first", "tenant");
  }
  return principal;
}

/** Any content type is read as JSON, so that a plain `curl -d` works. */
async function readBody(c: Context): Promise<unknown> {
  const text = await c.req.text();
  try {
    return JSON.parse(text || "{}");
  } catch {
    throw invalid("The body is not valid JSON.");
  }
}

async function answer(c: Context<AdminEnv>, operation: Operation, handler: Handler): Promise<Response> {
  const body = operation.body && check(operation.body, await readBody(c));
  // A body can be slow to arrive, and the key revoked meanwhile.
  const principal = body ? await authorize(c, operation) : c.var.principal;
  const { tenant } = c.req.param();
  const call = {
    principal,
    actor: principal.actor,
    params: c.req.param(),
    query: operation.query && check(operation.query, c.req.query()),
    body,
    tenant: tenant && tenantObject(tenant),
  };
  try {
    // The table ties each handler to these very schemas, which a loop over it cannot show the compiler.
    const reply = await handler(call as never);
    return reply instanceof Response ? c.newResponse(reply.body, reply) : c.json(reply);
  } finally {
    if (tenant && operation.method !== "get") dropSnapshot(tenant);
  }
}

function limitBody(mebibytes: number): ReturnType<typeof bodyLimit> {
  const refusal = (): Refusal => new Refusal(413, "body_too_large", `The body is over ${mebibytes} MiB.`);
  return bodyLimit({ maxSize: mebibytes * 2 ** 20, onError: (c) => refuse(c, refusal()) });
}

export const admin = new Hono<AdminEnv>();

admin.use("/admin/*", (c, next) => {
  c.header("cache-control", "no-store");
  c.header("x-content-type-options", "nosniff");
  return next();
});

for (const name of Object.keys(operations) as OperationName[]) {
  const operation: Operation = operations[name];
  admin.on(
    operation.method,
    operation.path.replaceAll(/\{(\w+)\}/g, ":$1"),
    async (c, next) => {
      c.set("principal", await authorize(c, operation));
      await next();
    },
    limitBody(operation === operations.unseal ? 32 : 1),
    (c) => answer(c, operation, handlers[name]),
  );
}

admin.get("/admin/openapi.json", async (c) => c.json((await import("./openapi.ts")).openApiDocument()));

admin.all("/admin/*", (c) => {
  return refuse(c, new Refusal(404, "unknown_route", "There is no such admin route. See /admin/openapi.json."));
});

admin.onError((error, c) => {
  if (isRefusal(error)) return refuse(c, error);
  log("admin_failed", { fault: fault(error) });
  const message = "Foldgate could not finish this request. Its storage may be unavailable: try again.";
  return refuse(c, new Refusal(503, "unavailable", message, { retryAfter: 2 }));
});
