// Finding a thread by what a person typed in it, and by the day on which they did.
import { expect, test } from "vitest";
import { operations } from "../../../src/routes/admin/schemas/index.ts";
import { breakStorage } from "../../support/objects.ts";
import { DIALECTS, reply, requestBody, system, toolStep, user } from "../../support/threads.ts";
import { json, setUp, type TestTenant, until } from "../../support/worker.ts";
import { reason, startThread } from "./story.ts";
import { dump, inTenant, refusal, reportThread, threadKey, turn } from "./support.ts";

async function search(t: TestTenant, fields: object) {
  return operations.searchThreads.reply.parse(await json(t.admin("POST", "/threads/search", { reason, ...fields })));
}

test("threads are found by what a person typed, under audit, and nothing readable is stored", async () => {
  const t = await setUp();
  for (const dialect of DIALECTS) {
    const opening = user(`<system-reminder>Walrus rules</system-reminder>\nFix the Übersicht of ${dialect}.`);
    const entries = [
      system("Be a pelican."),
      opening,
      ...toolStep(0, ["A narwhal."]),
      reply("Done."),
      user("Now the ROUNDING (c++)."),
    ];
    await json(
      t.post(dialect, requestBody(dialect, entries), { "x-foldgate-thread": dialect, "user-agent": "claude-cli/2" }),
    );
  }
  await until(async () => (await search(t, { words: "fix" })).data.length === 3);
  const found = await search(t, { words: "rounding (C++) übersicht chat" });
  expect(found.data).toMatchObject([
    { name: "chat", title: "Fix the Übersicht of chat.", excerpt: "Now the ROUNDING (c++)." },
  ]);
  const [entry] = (await json(t.admin("GET", "/audit?action=thread.searched"))).data;
  expect(entry).toMatchObject({ reason, details: { read: 3, threads: found.data[0].id } });
  const about = async (thread: string) =>
    (await json(t.admin("GET", `/audit?thread=${thread}`))).data.map(({ seq }: any) => seq);
  expect([(await about("chat")).includes(entry.seq), (await about("messages")).includes(entry.seq)]).toEqual([
    true,
    false,
  ]);
  for (const words of ["walrus", "pelican", "narwhal", "rounding zebra", ".*"])
    expect((await search(t, { words })).data).toEqual([]);

  const first = await search(t, { limit: 2 });
  const rest = await search(t, { cursor: first.next_cursor });
  expect([...first.data, ...rest.data].map(({ name }) => name).sort()).toEqual(DIALECTS.toSorted());
  expect((await search(t, { owner: "nobody" })).data).toEqual([]);
  const open = (await inTenant(t.name, dump)) + JSON.stringify(await json(t.admin("GET", "/threads")));
  expect(open).not.toMatch(/bersicht|rounding/i);
  expect((await json(t.admin("GET", "/threads?search=rounding"))).data).toEqual([]);

  expect((await refusal(t.admin("POST", "/threads/search", { words: "fix" }), 400)).param).toBe("reason");
  await inTenant(t.name, (storage) => breakStorage(storage, /INSERT/i));
  await refusal(t.admin("POST", "/threads/search", { reason, words: "zebra" }), 503);
});

test("words that the client has since compacted away still find the thread", async () => {
  const { t, work, say, shed } = await startThread("responses");
  say("Look at the invoices.");
  await work(4);
  say("Go on.");
  await work(4);
  await shed();
  await work(1);
  expect((await search(t, { words: "invoices" })).data).toMatchObject([{ title: "Fix the build." }]);
});

test("a thread that keeps no text has no title", async () => {
  const { t } = await startThread("chat", { retention_days: 0 });
  expect((await search(t, {})).data).toMatchObject([{ name: "work", title: null }]);
  expect((await search(t, { words: "build" })).data).toEqual([]);
});

test("a thread is listed for each day on which it was in use, and for no other", async () => {
  const t = await setUp();
  const noon = (day: number) => Date.UTC(2026, 2, day, 12);
  const use = (key: number, id: number, day: number) =>
    reportThread(t, {
      key: threadKey(key),
      createdAt: noon(1),
      usedAt: noon(day),
      turns: [turn(id, { at: noon(day) })],
    });
  for (const [id, day] of [1, 2, 4].entries()) await use(1, id, day);
  await use(2, 0, 3);
  // As the release before left it.
  await inTenant(t.name, ({ sql }) => void sql.exec("UPDATE threads SET periods = NULL WHERE id = ?", threadKey(2)));
  const ids = async (query: string) => (await json(t.admin("GET", `/threads?${query}`))).data.map(({ id }: any) => +id);
  const on = (day: number) => ids(`active_since=2026-03-0${day}&active_until=2026-03-0${day + 1}`);
  expect(await Promise.all([2, 3, 4, 5].map(on))).toEqual([[1, 2], [2], [1], []]);
  await use(2, 1, 6);
  expect(await Promise.all([3, 5, 6].map(on))).toEqual([[2], [], [2]]);
  expect([await ids("active_since=2026-03-05"), await ids("active_until=2026-03-02")]).toEqual([[2], [2, 1]]);
});
