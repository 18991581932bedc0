// Whatever keeps a summary from being written, the one that a thread has stays.
import { runInDurableObject } from "cloudflare:test";
import { expect, test, vi } from "vitest";
import { checkpointJson } from "../../../src/items/item.ts";
import { Tenant } from "../../../src/tenants/tenant.ts";
import { loadCheckpoint } from "../../../src/threads/db/checkpoints.ts";
import { SUMMARY } from "../../support/upstream/index.ts";
import { json, until } from "../../support/worker.ts";
import { threadObject } from "../gateway/helpers.ts";
import { reason, startThread } from "./story.ts";
import { refusal } from "./support.ts";

type Story = Awaited<ReturnType<typeof startThread>>;

const SPENT = { summarizer_daily_usd: 0 };
const change = ({ t }: Story, policy: object) => json(t.admin("PATCH", "/policy", policy));

async function summarized(policy: object = {}) {
  const story = await startThread("responses", policy);
  await story.work(6);
  await json(story.post("/compact"));
  return story;
}

/** The client takes its item, and the thread has recorded that. */
async function handOver(story: Story) {
  story.say("Go on.");
  await story.shed();
  await until(async () => (await json(story.post("/why", { reason, phrase: "Go on." }))).verdict.status === "unsent");
}

test.each([
  [SPENT, "summarizer_daily_usd"],
  [{ summarizers: [] }, "no summarizer"],
  [{ daily_usd: 0 }, "daily_usd"],
  [{ monthly_usd: 0 }, "monthly_usd"],
])("a rebuild under %j changes nothing, and names the cause", async (policy, cause) => {
  const story = await summarized();
  await story.turn();
  const { checkpoints } = await story.show();
  await change(story, policy);
  expect(await refusal(story.post("/rebuild"), 409)).toMatchObject({
    code: "summary_unavailable",
    message: expect.stringContaining(cause),
  });
  expect(await story.show()).toMatchObject({ checkpoints, failures: [] });
  expect((await json(story.t.admin("GET", "/audit?action=thread.rebuilt"))).data).toEqual([]);
  await change(story, { daily_usd: null, monthly_usd: null });
  expect((await story.turn()).sent).toContain(SUMMARY);
});

test("a rebuild changes nothing when the budget cannot be read", async () => {
  const story = await summarized({ summarizer_daily_usd: 100 });
  using _ = vi.spyOn(Tenant.prototype, "isWithinBudget").mockRejectedValue(new Error("The test broke this storage"));
  expect((await refusal(story.post("/rebuild"), 409)).message).toContain("could not be read");
  expect((await story.turn()).sent).toContain(SUMMARY);
});

test.each([
  [
    "is only prepared, and leaves nothing to fold,",
    (story: Story) => json(story.post("/compact")),
    ["/rebuild", "/compact"],
  ],
  ["the client has just taken", handOver, ["/rebuild", "/compact"]],
  ["the client has sent back", (story: Story) => handOver(story).then(story.turn), ["/rebuild"]],
])("a checkpoint that %s keeps its summary", async (_, prepare, commands) => {
  const story = await summarized();
  await prepare(story);
  await change(story, SPENT);
  for (const command of commands) expect((await refusal(story.post(command), 409)).code).toBe("summary_unavailable");
  expect((await story.turn()).sent).toContain(SUMMARY);
});

test("a rebuild keeps the summary that covers only the start of a ledger-only checkpoint", async () => {
  const story = await summarized();
  await change(story, SPENT);
  await story.work(6);
  await json(story.post("/compact"));
  await refusal(story.post("/rebuild"), 409);
  const { sent } = await story.turn();
  expect([sent.includes("ledger-only"), sent.includes(SUMMARY)]).toEqual([true, true]);
});

test.each([{ summarizers: [] }, SPENT])("a checkpoint that never had a summary is rebuilt under %j", async (policy) => {
  const story = await summarized(policy);
  await json(story.post("/pins", { text: "Use tabs." }));
  const { checkpoint } = await json(story.post("/rebuild"));
  expect(await story.turn()).toEqual({ checkpoint: checkpoint.id, sent: expect.stringContaining("Use tabs.") });
});

test.each(["is out of budget", "fails"])(
  "a client that asks with its own instructions gets the prepared summary when the summarizer %s",
  async (how) => {
    const story = await startThread("messages");
    await story.work(6);
    await json(story.post("/compact"));
    if (how === "fails") story.t.upstream.summarize({ fault: 500 });
    else await change(story, SPENT);
    const asking = { ...story.body, compaction: { type: "summarize", instructions: "Keep the file names." } };
    const { content } = await json(story.t.post("messages", asking, { "x-foldgate-thread": "work" }));
    story.body.messages = [{ role: "assistant", content }];
    story.say("Go on.");
    expect((await story.send()).sent).toContain(SUMMARY);
  },
);

test("an item keeps its summary where an earlier release has stored a rebuild without one", async () => {
  const story = await summarized();
  await handOver(story);
  const { checkpoint } = await json(story.post("/rebuild"));
  await runInDurableObject(await threadObject(story.t, "work"), ({ lifecycle, ctx }: any) => {
    const { db } = lifecycle.load(ctx.storage.kv.get("identity"));
    const bare = { ...loadCheckpoint(db, checkpoint.id), summary: "", summarized: 0 };
    db.putJson(`checkpoint/${bare.id}`, checkpointJson(bare));
  });
  expect((await story.turn()).sent).toContain(SUMMARY);
});
