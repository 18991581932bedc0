// The step that carries a checkpoint's quoted output is an old reply, and its reasoning is treated as the tail's is.
import { describe, expect, it } from "vitest";
import { filler, longThread, replyItems, requestBody, user } from "../../support/threads.ts";
import type { Dialect, Upstream } from "../../support/upstream/index.ts";
import { json, setUp, type TestTenant, until } from "../../support/worker.ts";
import { itemsOf } from "./helpers.ts";
import { DOWN, setUpTwo } from "./two-upstreams.ts";

const POLICY = { trigger_tokens: 50_000, tail_tokens: 500 };

function thinks(name: string, upstream: Upstream) {
  let thoughts = 0;
  upstream.options.reply = () => ({ reasoning: `${name}-idea-${++thoughts}`, calls: [{ name: "shell" }] });
}

function thoughtsAt({ requests }: Upstream) {
  expect(requests.at(-1)?.raw).toContain("[Foldgate: the middle of this output");
  return requests.at(-1)?.raw.match(/\w+-idea-\d+/g) ?? [];
}

/** A client that answers each call, and keeps every reply. */
function worker(t: TestTenant, dialect: Dialect, model = "main") {
  const body = requestBody(dialect, [user("Fix the build.")], { model });
  const headers = { "x-foldgate-thread": "work" };
  let requests = 0;
  async function step() {
    const response = await t.post(dialect, body, headers);
    const items = replyItems(dialect, await json(response));
    const call = items.flatMap((item) => item.content ?? item).at(-1);
    const results = [{ id: call.call_id ?? call.id, text: filler(400, `step ${requests++}`) }];
    itemsOf(body).push(...items, ...itemsOf(requestBody(dialect, [{ role: "tool", results }])));
    await until(async () => (await (await t.admin("GET", "/threads/work")).json<any>()).requests === requests);
    return response.headers.get("x-foldgate-retry");
  }
  /** Five requests hold four steps. The fold leaves the fourth as its tail, and the third as its carrier. */
  async function fold() {
    for (let steps = 0; steps < 5; steps++) await step();
    await json(t.admin("POST", "/threads/work/compact", {}));
  }
  /** The client goes on from a summary item alone. */
  async function shed() {
    const asked = dialect === "messages" ? { compaction: { type: "summarize" } } : {};
    const answer = await json(
      t.post(dialect === "messages" ? dialect : "/v1/responses/compact", { ...body, ...asked }, headers),
    );
    itemsOf(body).splice(
      0,
      Infinity,
      ...replyItems(dialect, answer),
      ...itemsOf(requestBody(dialect, [user("Go on.")])),
    );
  }
  return { step, fold, shed };
}

describe("thinking that is bound to its history", () => {
  it.each([
    { model: "claude-opus-5-5", retry: null },
    { model: "main", retry: "binding" },
  ])("is taken out of the carrier of $model for good, and later thinking stays", async ({ model, retry }) => {
    const t = await setUp(POLICY);
    thinks("main", t.upstream);
    const { step, fold, shed } = worker(t, "messages", model);
    await fold();
    expect([await step(), thoughtsAt(t.upstream)]).toEqual([retry, []]);
    expect([await step(), thoughtsAt(t.upstream)]).toEqual([null, ["main-idea-6"]]);
    await shed();
    expect([await step(), thoughtsAt(t.upstream)]).toEqual([null, []]);
    expect([await step(), thoughtsAt(t.upstream)]).toEqual([null, ["main-idea-8"]]);
  });
});

it("a swap whose carrier's thinking is refused hands out its summary item all the same", async () => {
  const t = await setUp({ trigger_tokens: 2_000 });
  const fields = { model: crypto.randomUUID(), context_management: { edits: [{ type: "compact_20260112" }] } };
  const response = await t.post("messages", requestBody("messages", longThread(8, 400, "Hm."), fields));
  const { content } = await json(response);
  expect([response.headers.get("x-foldgate-retry"), content[0].type]).toEqual(["binding", "compaction"]);
});

it("reasoning that is not bound stays with the carrier, through a summary item too", async () => {
  const t = await setUp(POLICY);
  thinks("main", t.upstream);
  const { step, fold, shed } = worker(t, "responses");
  await fold();
  await step();
  expect(thoughtsAt(t.upstream)).toEqual(["main-idea-3", "main-idea-4", "main-idea-5"]);
  await shed();
  await step();
  expect([thoughtsAt(t.upstream), t.upstream.rejections]).toEqual([["main-idea-5", "main-idea-6"], []]);
});

describe.each(["responses", "messages"] as const)("the %s carrier's reasoning", (dialect) => {
  it.each([false, true])("does not go to a fallback, from a summary item: %s", async (sheds) => {
    const { t, main, spare } = await setUpTwo({ policy: POLICY });
    thinks("main", main);
    thinks("spare", spare);
    const { step, fold, shed } = worker(t, dialect);
    await fold();
    await step();
    if (sheds) await shed();
    main.reply(DOWN);
    await step();
    expect([thoughtsAt(spare), spare.rejections]).toEqual([[], []]);
    await step();
    expect([thoughtsAt(spare), spare.rejections]).toEqual([["spare-idea-1"], []]);
  });
});

it("a carrier that a fallback made goes to the model's own upstream without its reasoning, from a summary item too", async () => {
  const { t, main, spare } = await setUpTwo({ policy: POLICY });
  thinks("main", main);
  thinks("spare", spare);
  const { step, fold, shed } = worker(t, "responses");
  main.reply(DOWN);
  await fold();
  await shed();
  spare.reply(DOWN);
  await step();
  expect([thoughtsAt(main), main.rejections]).toEqual([[], []]);
});
