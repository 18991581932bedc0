// For minutes after a deploy, a new Worker can reach an object of the release before.

import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { loadTenant } from "../../../src/tenants/access.ts";
import { dropSnapshot } from "../../../src/tenants/cache.ts";
import { Tenant } from "../../../src/tenants/tenant.ts";
import { Database } from "../../../src/threads/db/database.ts";
import { migrate } from "../../../src/threads/db/migrations.ts";
import { calledThreads, inThread } from "../../support/objects.ts";
import { DIALECTS } from "../../support/threads.ts";
import { json, setUp } from "../../support/worker.ts";
import { agent, last, refusal, TRIGGER, threadObject } from "../gateway/helpers.ts";
import { counted } from "../gateway/observe.ts";

/** The methods of e7e0c65's or bd315af's Thread that meant something else than any of today's would. */
const OLD_METHODS = `plan peek lend archive settle rebind record response responseHistory outputs deleteResponse
  conversationHistory conversation indexItems findItems operator decide preview wait inheritance`.split(/\s+/);

/** From now on each thread is an object that lacks today's methods. Returns those of its own that get called. */
function useOldObjects() {
  const misread: string[] = [];
  const method = (name: string): any =>
    new Proxy(() => {}, {
      apply() {
        if (OLD_METHODS.includes(name)) misread.push(name);
        const missing = Promise.reject(new TypeError(`The RPC receiver does not implement the method "${name}".`));
        missing.catch(() => {});
        const pipelined = (promise: any, key: PropertyKey) =>
          key === Symbol.dispose ? () => {} : key in promise ? promise[key].bind(promise) : () => promise;
        return new Proxy(missing, { get: pipelined });
      },
    });
  const spy = vi
    .spyOn(env.THREADS, "getByName")
    .mockReturnValue(new Proxy({}, { get: (_, name) => method(String(name)) }) as any);
  onTestFinished(() => spy.mockRestore());
  return misread;
}

describe.each(DIALECTS)("a %s request that meets an old object", (dialect) => {
  it("passes through below the ceiling, and is told to try again above it", async () => {
    const t = await setUp(TRIGGER);
    const a = await agent(t, dialect).start();
    const misread = useOldObjects();
    expect((await a.grow(11).send()).checkpoint).toBeNull();
    expect(last(t).raw).toBe(JSON.stringify(a.body));
    const response = await a.grow(20).post();
    expect([response.status, response.headers.get("retry-after")]).toEqual([503, "2"]);
    expect(misread).toEqual([]);
  });
});

it("never answers for stored state that an old object holds", async () => {
  const t = await setUp();
  const { id } = await json(t.post("responses", { model: "main", input: "Hello" }));
  const conversation = (await json(t.post("/v1/conversations", {}))).id;
  const misread = useOldObjects();
  for (const pending of [
    t.post("responses", { model: "main", input: "And?", previous_response_id: id }),
    t.post("responses", { model: "main", input: "And?", conversation }),
    t.request("GET", `/v1/responses/${id}`),
    t.request("DELETE", `/v1/conversations/${conversation}`),
  ]) {
    expect(await refusal(pending)).toMatchObject({ status: 503, code: "storage_unavailable" });
  }
  expect(await json(t.post("responses", { model: "main", input: "New" }))).toMatchObject({ store: false });
  expect(misread).toEqual([]);
});

/** The tables of schema 1 that a migration has changed. */
const SCHEMA_1 = `
  CREATE TABLE turns (id INTEGER PRIMARY KEY, end INTEGER, hash TEXT, estimate INTEGER, reported INTEGER, counts TEXT);
  CREATE TABLE checkpoints (seq INTEGER PRIMARY KEY, id TEXT UNIQUE, root TEXT, end INTEGER, hash TEXT, prompted INTEGER, info TEXT);
  CREATE TABLE compactions (id INTEGER PRIMARY KEY, counts TEXT);
  CREATE TABLE responses (id TEXT PRIMARY KEY, info TEXT) WITHOUT ROWID;`;

it("gives a migrated thread the columns of a new one", async () => {
  const t = await setUp();
  await agent(t, "chat").start();
  const { dataKeys } = (await loadTenant(t.name)) as any;
  await inThread([...calledThreads][0], (storage) => {
    const { sql, kv } = storage;
    const query = `SELECT t.name, c.name, c.type, c.pk FROM sqlite_master t, pragma_table_info(t.name) c
      WHERE t.type = 'table' AND t.name NOT GLOB '_cf_*' ORDER BY 1, 2`;
    const fresh = [...sql.exec(query).raw()];
    for (const [, table] of SCHEMA_1.matchAll(/TABLE (\w+)/g)) sql.exec(`DROP TABLE ${table}`);
    sql.exec(SCHEMA_1);
    migrate(new Database(storage, { ...kv.get<any>("identity"), schema: 1 }, dataKeys));
    expect([...sql.exec(query).raw()]).toEqual(fresh);
  });
});

it("keeps a thread of schema 1 listed when its alarm cannot read the tenant", async () => {
  const t = await setUp();
  await agent(t, "chat").start();
  await counted(t, { requests: 1 });
  await runInDurableObject((await threadObject(t, "work")) as any, async (thread: any, { storage: { kv } }) => {
    const { listed, ...unmigrated } = kv.get<any>("identity");
    kv.put("identity", unmigrated);
    dropSnapshot(t.name);
    using snapshot = vi.spyOn(Tenant.prototype, "snapshot").mockImplementation(() => {
      throw new Error("The test broke this tenant");
    });
    await thread.alarm();
    expect(snapshot).toHaveBeenCalled();
    kv.put("identity", { ...unmigrated, listed });
  });
  expect((await json(t.admin("GET", "/threads"))).data).toMatchObject([{ name: "work" }]);
});
