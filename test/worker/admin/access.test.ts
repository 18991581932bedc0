import { describe, expect, test } from "vitest";
import { operations } from "../../../src/routes/admin/schemas/index.ts";
import { admin, callerOf, json, send, setUp } from "../../support/worker.ts";
import { dump, inTenant, refusal } from "./support.ts";

describe.each(Object.entries(operations))("%s", (name, operation) => {
  test("refuses whoever may not call it, and changes nothing", async () => {
    const [t, other] = await Promise.all([setUp(), setUp()]);
    const stranger = await other.newKey("mallory", { role: "admin" });
    const own = await t.newKey("alice", { role: "admin" });
    const method = operation.method.toUpperCase();
    const path = operation.path.replace("{tenant}", t.name).replaceAll(/\{\w+\}/g, t.keyId);
    const body = "body" in operation ? { name: "x", reason: "x" } : undefined;
    const before = await inTenant(t.name, dump);

    await refusal(send(path, { method }), 401);
    await refusal(t.request(method, path, body), 401);
    // An API key that is dressed up as an admin key, and a stranger's key under this tenant's name.
    for (const key of [t.key.replace("fg_", "fga_"), stranger.key.replace(other.name, t.name)]) {
      await refusal(callerOf(send, key).request(method, path, body), 401);
    }
    if (name === "whoAmI") expect((await json(stranger.request(method, path))).tenant).toBe(other.name);
    else await refusal(stranger.request(method, path, body), 403);
    if (operation.access === "operator") await refusal(own.request(method, path, body), 403);
    expect(await inTenant(t.name, dump)).toBe(before);
  });
});

test("an admin key acts under its person's name, and cannot make or revoke admin keys", async () => {
  const t = await setUp();
  const alice = await t.newKey("alice", { role: "admin" });
  const base = `/admin/tenants/${t.name}`;
  expect(await json(alice.request("GET", "/admin/me"))).toEqual({
    role: "admin",
    actor: "admin:alice",
    tenant: t.name,
  });
  await json(alice.request("PATCH", `${base}/policy`, { mode: "shadow" }));
  expect((await json(t.admin("GET", "/audit"))).data[0]).toMatchObject({
    actor: "admin:alice",
    action: "policy.changed",
  });

  await refusal(alice.request("POST", `${base}/keys`, { name: "bob", role: "admin" }), 403);
  await refusal(alice.request("DELETE", `${base}/keys/${alice.keyId}`), 403);
  expect((await refusal(alice.request("GET", "/v1/models"), 401)).message).toContain("admin key");

  await json(t.admin("DELETE", `/keys/${alice.keyId}`));
  await refusal(alice.request("GET", "/admin/me"), 401);
});

test("the OpenAPI document has every operation", async () => {
  const document = await json(send("/admin/openapi.json"));
  for (const [operationId, { path, method }] of Object.entries(operations)) {
    expect(document.paths[path][method].operationId).toBe(operationId);
  }
  const put = document.paths["/admin/tenants/{tenant}"].put.requestBody.content["application/json"].schema;
  expect(put.properties.policy.properties.trigger_tokens).toMatchObject({ minimum: 1_000, maximum: 10_000_000 });
  await refusal(admin("GET", "/nothing"), 404);
});
