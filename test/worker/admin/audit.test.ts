import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { audit, authenticate, mayDisclose } from "../../../src/tenants/access.ts";
import { checkChain, hashEntry } from "../../../src/tenants/audit/chain.ts";
import { tenantObject } from "../../../src/tenants/objects.ts";
import { breakStorage } from "../../support/objects.ts";
import { json, setUp, type TestTenant } from "../../support/worker.ts";
import { inTenant, refusal } from "./support.ts";

afterEach(() => vi.restoreAllMocks());

const about = { thread: "a".repeat(24), threadName: "fix-login", checkpoint: "cp" };
const entries = async (t: TestTenant, query = "") => (await json(t.admin("GET", `/audit?${query}`))).data;
const verify = (t: TestTenant) => json(t.admin("GET", "/audit/verify"));

async function exported(t: TestTenant) {
  // Not `text()`, which warns of a type that workerd does not know.
  const bytes = await (await t.admin("GET", "/audit/export")).bytes();
  const lines = new TextDecoder().decode(bytes).trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line));
}

test("a disclosure needs a live grant, and has its own entry", async () => {
  const t = await setUp();
  expect(await mayDisclose(await authenticate(t.key), about)).toBe(false);
  await refusal(t.admin("POST", "/plaintext", { reason: " " }), 400);
  const grant = await json(t.admin("POST", "/plaintext", { reason: "incident 7" }));
  expect(Date.parse(grant.expires_at) - Date.parse(grant.created_at)).toBe(3_600_000);
  const caller = await authenticate(t.key);
  expect([await mayDisclose(caller, about), await mayDisclose(caller, about)]).toEqual([true, true]);
  const entry = { actor: "key:dev", thread: about.thread, reason: "incident 7", details: { grant: grant.id } };
  expect(await entries(t, "action=plaintext.disclosed")).toMatchObject([entry, entry]);

  expect(await json(t.admin("DELETE", "/plaintext"))).toEqual({ ended: 1 });
  // This caller still remembers the grant.
  expect(await mayDisclose(caller, about)).toBe(false);
  expect(await entries(t, "action=plaintext")).toHaveLength(4);
});

test("a grant covers its thread only, and expires unless its minutes are null", async () => {
  const t = await setUp();
  await json(t.admin("POST", "/plaintext", { reason: "by name", thread: "fix-login", minutes: 1 }));
  await json(t.admin("POST", "/plaintext", { reason: "by key", thread: "b".repeat(24), minutes: null }));
  const caller = await authenticate(t.key);
  expect(await mayDisclose(caller, about)).toBe(true);
  expect(await mayDisclose(caller, { ...about, threadName: null })).toBe(false);
  vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  expect(await mayDisclose(caller, about)).toBe(false);
  expect(await mayDisclose(caller, { ...about, thread: "b".repeat(24) })).toBe(true);
  expect((await json(t.admin("GET", "/plaintext"))).data).toMatchObject([{ reason: "by key", expires_at: null }]);
});

test("when the entry cannot be written, nothing is disclosed or changed", async () => {
  const t = await setUp();
  await json(t.admin("POST", "/plaintext", { reason: "incident" }));
  const caller = await authenticate(t.key);
  await inTenant(t.name, (storage) => breakStorage(storage, /INTO audit/));
  expect(await mayDisclose(caller, about)).toBe(false);
  await expect(audit(caller.tenant, { actor: "key:dev", action: "recall" })).rejects.toMatchObject({ status: 503 });
  await refusal(t.admin("PATCH", "/policy", { mode: "off" }), 503);
  expect((await json(t.admin("GET", "/policy"))).effective.mode).toBe("on");
});

test("the log is filtered and paged", async () => {
  const t = await setUp();
  const actions = (await entries(t, "order=asc")).map((entry: any) => entry.action);
  expect(actions).toEqual(["tenant.created", "upstreams.changed", "policy.changed", "key.created"]);
  expect(await entries(t, "limit=2&cursor=4")).toMatchObject([{ seq: 3 }, { seq: 2 }]);
  expect(await entries(t, "since=2020-01-01&actor=operator")).toHaveLength(4);
  for (const query of ["until=2020-01-01", "actor=admin:x", "action=ke", "thread=x"]) {
    expect(await entries(t, query)).toEqual([]);
  }
  expect((await refusal(t.admin("GET", "/audit?since=yesterday"), 400)).param).toBe("since");
});

test.each([
  ["UPDATE audit SET actor = 'someone' WHERE seq = 2", 2],
  ["UPDATE audit SET details = 'junk' WHERE seq = 3", 3],
  ["DELETE FROM audit WHERE seq = 2", 2],
  ["DELETE FROM audit WHERE seq = 4", 4],
  ["DELETE FROM audit", 1],
])("%s is detected", async (statement, brokenAt) => {
  const t = await setUp();
  expect(await verify(t)).toMatchObject({ valid: true, entries: 4, broken_at: null });
  await inTenant(t.name, ({ sql }) => void sql.exec(statement));
  expect(await verify(t)).toMatchObject({ valid: false, broken_at: brokenAt });
  await t.newKey("later");
  expect((await verify(t)).valid).toBe(false);
});

test("a chain whose hashes were made anew is detected", async () => {
  const t = await setUp();
  const hash = hashEntry({ ...(await entries(t))[0], actor: "someone" });
  await inTenant(
    t.name,
    ({ sql }) => void sql.exec("UPDATE audit SET actor = 'someone', hash = ? WHERE seq = 4", hash),
  );
  expect(checkChain(await exported(t)).broken_at).toBeNull();
  expect((await verify(t)).valid).toBe(false);
});

test("any text keeps the chain sound, in storage and in an export", async () => {
  const t = await setUp();
  const { tenant } = await authenticate(t.key);
  const unit = fc.oneof(fc.constantFrom("\0", "\ud800", "\n", '"', "1"), fc.string({ unit: "binary", maxLength: 1 }));
  for (const text of await fc.sample(fc.string({ unit }), { seed: 5, numRuns: 60 })) {
    await audit(tenant, { actor: text, action: "recall", thread: text, reason: text, details: { [text]: text } });
  }
  expect(await verify(t)).toMatchObject({ valid: true, ...checkChain(await exported(t)), entries: 64 });
});

test("an export runs over many pages, and CSV keeps text as text", async () => {
  const t = await setUp();
  const { tenant } = await authenticate(t.key);
  const event = { actor: "operator", action: "recall", reason: '=1+1,"x"' };
  await Promise.all(Array.from({ length: 2_100 }, () => tenantObject(t.name).audit(tenant.id, event)));
  expect(checkChain(await exported(t))).toMatchObject({ entries: 2_104, broken_at: null });
  expect(await verify(t)).toMatchObject({ entries: 2_104, valid: true });
  const lines = (await (await t.admin("GET", "/audit/export?format=csv&action=recall")).text()).trimEnd().split("\n");
  expect(lines).toHaveLength(2_101);
  expect(lines[0]).toBe("seq,at,actor,action,thread,reason,details,previous,hash");
  expect(lines[1]).toContain(`,"'=1+1,""x""",`);
});
