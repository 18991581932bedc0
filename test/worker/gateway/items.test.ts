import { describe, expect, it } from "vitest";
import { longThread, replyItems, requestBody, system, user } from "../../support/threads.ts";
import { extendsRequest, SUMMARY } from "../../support/upstream/index.ts";
import { events, json, setUp, type TestTenant, until } from "../../support/worker.ts";
import { agent, CHECKPOINT, count, itemsOf, last, refusal, TRIGGER } from "./helpers.ts";

const ASKS = {
  context_management: { edits: [{ type: "compact_20260112", trigger: { type: "input_tokens", value: 4_000 } }] },
};
const next = { role: "user", content: "What next?" };

const compact = async (t: TestTenant, input: unknown, headers = {}) =>
  (await json(t.post("/v1/responses/compact", { model: "main", input }, headers))).output;
const go = (t: Pick<TestTenant, "post">, input: unknown[], headers = {}) =>
  t.post("responses", { model: "main", store: false, input }, headers);
const history = () => requestBody("responses", longThread(8)).input;

describe.each(["chat", "responses", "messages"] as const)("a %s item", (dialect) => {
  async function swapped(t: TestTenant) {
    const a = agent(t, dialect, dialect === "messages" ? ASKS : {}).grow(12);
    const { reply } = await a.send();
    const added = [...(dialect === "chat" ? [reply.compaction] : []), ...replyItems(dialect, reply), next];
    return { a, added, swap: last(t), field: dialect === "responses" ? "input" : "messages" };
  }

  it.each(["sealed", "plaintext"])("comes back %s, with or without the history, to the same request", async (mode) => {
    const t = await setUp(TRIGGER);
    if (mode === "plaintext") await json(t.admin("POST", "/plaintext", { reason: "test" }));
    const { a, added, swap, field } = await swapped(t);
    expect(JSON.stringify(added).includes(SUMMARY)).toBe(mode === "plaintext");
    for (const kept of [itemsOf(a.body), []]) {
      await a.send({ [field]: [...kept, ...added] });
      expect(extendsRequest(swap, last(t))).toBe(true);
      expect(last(t).items).toHaveLength(swap.items.length + 2);
    }
    expect([t.upstream.summaryRequests.length, t.upstream.rejections]).toEqual([1, []]);
  });

  it("is folded into the next one", async () => {
    const t = await setUp(TRIGGER);
    const { a, added, field } = await swapped(t);
    a.body[field] = added;
    await a.grow(22).send();
    expect([
      count(last(t).raw, CHECKPOINT),
      count(last(t).raw, "Fix the build."),
      count(last(t).raw, "What next?"),
    ]).toEqual([1, 1, 1]);
    expect(t.upstream.summaryRequests[1].raw).toContain(SUMMARY);
  });

  it("supersedes an older one that the client has kept", async () => {
    const t = await setUp(TRIGGER);
    const { a, added, field } = await swapped(t);
    a.body[field] = added;
    const { reply } = await a.grow(22).send();
    const swap = last(t);
    itemsOf(a.body).push(...(dialect === "chat" ? [reply.compaction] : []), ...replyItems(dialect, reply), next);
    await a.send();
    expect([extendsRequest(swap, last(t)), t.upstream.rejections]).toEqual([true, []]);
  });

  it("that is damaged is refused, unless its history is there", async () => {
    const t = await setUp(TRIGGER);
    const { a, added, field } = await swapped(t);
    const damaged = JSON.parse(JSON.stringify(added).replace(/(fg1\.[^"]{200})..../, "$1AAAA"));
    const refused = await refusal(a.post({ [field]: damaged }));
    expect(refused.code ?? refused.details.error_code).toBe("invalid_encrypted_content");
    expect([refused.status, refused.message]).toEqual([400, expect.stringMatching(/damaged.*remove it/)]);
    await a.send({ [field]: [...itemsOf(a.body), ...damaged] });
    expect(t.upstream.rejections).toEqual([]);
  });
});

describe("a streamed item", () => {
  it("is on the last chat chunk with a choice", async () => {
    const t = await setUp(TRIGGER);
    const chunks = await events(
      agent(t, "chat")
        .grow(12)
        .post({ stream: true, stream_options: { include_usage: true } }),
    );
    expect(chunks.filter((chunk) => chunk.compaction)).toEqual([chunks.findLast((chunk) => chunk.choices.length > 0)]);
    expect(chunks.at(-1).usage).toBeTruthy();
  });

  it("is first in a response, with later events shifted and renumbered", async () => {
    const t = await setUp();
    const asked = { stream: true, context_management: [{ type: "compaction", compact_threshold: 4_000 }] };
    const seen = await events(agent(t, "responses").grow(12).post(asked));
    const done = seen.filter((event) => event.type === "response.output_item.done");
    expect(done.map((event) => [event.output_index, event.item.type])).toEqual([
      [0, "compaction"],
      [1, "message"],
    ]);
    expect(seen.map((event) => event.sequence_number)).toEqual(seen.map((_, index) => index));
    expect(seen.at(-1).response.output).toEqual(done.map((event) => event.item));
  });
});

describe("POST /v1/responses/compact", () => {
  it("returns an item that stands alone: for any key of the tenant, and after its thread is gone", async () => {
    const t = await setUp();
    const output = await compact(t, history());
    expect(output).toEqual([
      { type: "compaction", id: expect.stringMatching(/^cmp_/), encrypted_content: expect.stringMatching(/^fg1\./) },
    ]);
    await until(async () => (await t.admin("DELETE", `/threads/${output[0].id.slice(4, 28)}`)).ok);
    await json(go(await t.newKey("colleague"), [...output, next]));
    for (const part of ["You are a coding agent.", "Fix the build.", SUMMARY, "step 7 0:"])
      expect(count(last(t).raw, part)).toBe(1);
    expect((await refusal(go(await setUp(), [...output, next]))).message).toMatch(/another tenant/);
    expect(t.upstream.requests).toHaveLength(1);
  });

  it("works from the ledger alone with no upstream, and on the shortest input", async () => {
    const t = await setUp();
    const [tiny] = await compact(t, "Hello");
    await json(go(t, [tiny, next]));
    expect(last(t).items.map((item) => item.content)).toEqual(["Hello", "What next?"]);
    expect((await refusal(t.post("/v1/responses/compact", { input: "Hello" }))).param).toBe("model");
    await json(t.admin("PUT", "", { upstreams: [], policy: {} }));
    await json(t.admin("POST", "/plaintext", { reason: "test" }));
    expect((await compact(t, history()))[0].encrypted_content).toMatch(/^This is a ledger-only checkpoint/);
  });

  it("answers a retry from the same checkpoint, or keeps the tail where it has to try the summarizer again", async () => {
    const t = await setUp({ tail_tokens: 300 });
    t.upstream.summarize({ fault: 500 });
    const items = [];
    for (let attempt = 0; attempt < 3; attempt++) items.push(...(await compact(t, history())));
    expect([new Set(items.map((item) => item.id.slice(0, 36))).size, t.upstream.summaryRequests.length]).toEqual([
      2, 2,
    ]);
    await json(go(t, [items[2], next]));
    expect([count(last(t).raw, SUMMARY), count(last(t).raw, "step 7 0:")]).toEqual([1, 1]);
  });

  it("drops what the item covers, keeps fresh context, and takes the current system prompt", async () => {
    const t = await setUp();
    const environment = (folder: string) => user(`<environment_context>\n<cwd>${folder}</cwd>\n</environment_context>`);
    const [prompt, ...rest] = longThread(8);
    const codex = { originator: "codex_cli_rs" };
    const output = await compact(t, requestBody("responses", [prompt, environment("/old"), ...rest]).input, codex);
    const kept = [system("A new prompt."), user("Fix the build."), system("Fresh permissions."), environment("/new")];
    await json(go(t, [...requestBody("responses", kept).input, ...output], codex));
    const times = [
      "A new prompt.",
      "You are a coding agent.",
      "Fix the build.",
      "Fresh permissions.",
      "<cwd>/new",
      "<cwd>/old",
    ];
    expect(times.map((part) => count(last(t).raw, part))).toEqual([1, 0, 1, 1, 1, 0]);
  });

  it("audits each plaintext item, and takes it back however it was edited", async () => {
    const t = await setUp();
    await json(t.admin("POST", "/plaintext", { reason: "test" }));
    await compact(t, history());
    const [item] = await compact(t, history());
    const audit = await json(t.admin("GET", "/audit"));
    expect(audit.data.filter((entry: any) => JSON.stringify(entry).includes(item.id.slice(0, 36)))).toHaveLength(2);
    expect(item.encrypted_content.startsWith(SUMMARY)).toBe(true);
    const text: string = item.encrypted_content.replace(SUMMARY, "My own words.");
    for (const encrypted_content of [text, text.replaceAll("\n", "\r\n"), text.slice(0, -40), "My own words."]) {
      await json(go(t, [{ type: "compaction", encrypted_content }, next]));
      expect([count(last(t).raw, "My own words."), count(last(t).raw, SUMMARY)]).toEqual([1, 0]);
    }
    await json(t.admin("DELETE", "/plaintext"));
    expect((await compact(t, history()))[0].encrypted_content).toMatch(/^fg1\./);
  });
});
