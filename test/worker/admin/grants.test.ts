import { expect, test } from "vitest";
import { append } from "../../../src/tenants/audit/log.ts";
import { recordOf, Store, type TenantRecord } from "../../../src/tenants/db/store.ts";
import { tenantObject } from "../../../src/tenants/objects.ts";
import { longThread, requestBody } from "../../support/threads.ts";
import { json, setUp, type TestTenant } from "../../support/worker.ts";
import { dump, inTenant, refusal } from "./support.ts";

type Admin = Awaited<ReturnType<TestTenant["newKey"]>>;

const newAdmin = (t: TestTenant, name: string) => t.newKey(name, { role: "admin" });
const revoke = (t: TestTenant, { keyId }: Admin) => json(t.admin("DELETE", `/keys/${keyId}`));
const live = async (t: TestTenant) => (await json(t.admin("GET", "/plaintext"))).data.map(({ id }: any) => id);
const ended = async (t: TestTenant) => (await json(t.admin("GET", "/audit?action=plaintext.ended&order=asc"))).data;

async function grant(t: TestTenant, admin: Admin, thread?: string) {
  const body = { reason: "Incident", minutes: null, thread };
  return (await json(admin.request("POST", `/admin/tenants/${t.name}/plaintext`, body))).id;
}

async function isSealed(t: TestTenant) {
  const { output } = await json(t.post("/v1/responses/compact", requestBody("responses", longThread(10))));
  return output[0].encrypted_content.startsWith("fg1.");
}

/** Leaves storage as version 0.1.0 did, which revoked a key and kept its grants. */
function revokeAsBefore(t: TestTenant, { keyId }: Admin, name: string) {
  return inTenant(t.name, (storage) => {
    storage.sql.exec("DELETE FROM keys WHERE id = ?", keyId);
    const details = { key: keyId, name, role: "admin" };
    append(new Store(storage, recordOf(storage) as TenantRecord), {
      actor: "operator",
      action: "key.revoked",
      details,
    });
    storage.kv.delete("grants-checked");
  });
}

test("revoking an admin key ends its grants, with an audit entry for each", async () => {
  const t = await setUp();
  const alice = await newAdmin(t, "alice");
  const [forAll, forOne] = [await grant(t, alice), await grant(t, alice, "one")];
  expect(await isSealed(t)).toBe(false);
  await revoke(t, alice);
  expect(await isSealed(t)).toBe(true);
  expect(await live(t)).toEqual([]);
  expect(await ended(t)).toMatchObject([
    { actor: "operator", thread: null, details: { grant: forAll, cause: "key_revoked" } },
    { actor: "operator", thread: "one", details: { grant: forOne, cause: "key_revoked" } },
  ]);
  expect((await json(t.admin("GET", "/audit/verify"))).valid).toBe(true);
});

test("other people's grants stay, and an API key of the same name ends none", async () => {
  const t = await setUp();
  const [alice, namesake, bob] = [await newAdmin(t, "alice"), await t.newKey("alice"), await newAdmin(t, "operator")];
  const kept = [await grant(t, alice), (await json(t.admin("POST", "/plaintext", { reason: "Audit" }))).id];
  await grant(t, bob);
  await revoke(t, namesake);
  await revoke(t, bob);
  expect(await live(t)).toEqual(kept);
});

test("among admin keys of one name, a grant ends with any that could have made it", async () => {
  const t = await setUp();
  const first = await newAdmin(t, "alice");
  const early = await grant(t, first);
  const second = await newAdmin(t, "alice");
  await grant(t, second);
  await revoke(t, second);
  expect(await live(t)).toEqual([early]);

  const third = await newAdmin(t, "alice");
  await revoke(t, first);
  expect(await live(t)).toEqual([]);
  const late = await grant(t, third);
  await revoke(t, await newAdmin(t, "alice"));
  expect(await live(t)).toEqual([late]);
});

test("the key stays when the end of its grant cannot be recorded", async () => {
  const t = await setUp();
  const alice = await newAdmin(t, "alice");
  await grant(t, alice);
  const before = await inTenant(t.name, (storage) => {
    storage.sql.exec(`CREATE TRIGGER full BEFORE INSERT ON audit WHEN new.action = 'plaintext.ended'
      BEGIN SELECT raise(ABORT, 'disk full'); END`);
    return dump(storage);
  });
  await refusal(t.admin("DELETE", `/keys/${alice.keyId}`), 503);
  expect(await inTenant(t.name, dump)).toBe(before);
});

test("a grant that outlived its key under an earlier release ends, though the name has a new key", async () => {
  const t = await setUp();
  const old = await newAdmin(t, "alice");
  const left = await grant(t, old);
  const next = await newAdmin(t, "alice");
  await revokeAsBefore(t, old, "alice");
  expect(await isSealed(t)).toBe(true);

  const bob = await newAdmin(t, "bob");
  const kept = await grant(t, next);
  const later = await grant(t, bob);
  await revokeAsBefore(t, bob, "bob");
  expect(await live(t)).toEqual([kept]);
  expect((await ended(t)).map(({ details }: any) => details.grant)).toEqual([left, later]);
});

test("a request that was under way when its key was revoked gets no grant", async () => {
  const t = await setUp();
  await revoke(t, await newAdmin(t, "alice"));
  const late = async () => tenantObject(t.name).createGrant("admin:alice", { reason: "Late", minutes: null });
  await expect(late()).rejects.toThrow("revoked");
  expect(await live(t)).toEqual([]);
});

test("a grant ends no later than the key that made it", async () => {
  const t = await setUp();
  const expires_at = new Date(Date.now() + 3_600_000).toISOString();
  await grant(t, await t.newKey("alice", { role: "admin", expires_at }));
  expect((await json(t.admin("GET", "/plaintext"))).data).toMatchObject([{ expires_at }]);
});

test("one grant is ended by its id, which cannot be granted afterwards", async () => {
  const t = await setUp();
  const alice = await newAdmin(t, "alice");
  const [first, second, unsent] = [await grant(t, alice), await grant(t, alice), `grant_${"0".repeat(16)}`];
  expect(await json(t.admin("DELETE", `/plaintext/${first}`))).toEqual({ ended: 1 });
  expect(await json(t.admin("DELETE", `/plaintext/${unsent}`))).toEqual({ ended: 0 });
  for (const id of [first, second, unsent]) await refusal(t.admin("POST", "/plaintext", { reason: "Late", id }), 409);
  await refusal(t.admin("DELETE", "/plaintext/all"), 400);
  expect(await live(t)).toEqual([second]);
  expect(await ended(t)).toMatchObject([{ details: { grant: first } }]);
});
