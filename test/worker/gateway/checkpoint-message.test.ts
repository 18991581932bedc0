import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { append, DIALECTS, filler, longThread, requestBody, toolStep, user } from "../../support/threads.ts";
import { extendsRequest } from "../../support/upstream/index.ts";
import { offeredTools } from "../../support/upstream/messages.ts";
import { json, setUp } from "../../support/worker.ts";
import { runs } from "../faults/runs.ts";
import { call, said, search, text } from "./anthropic-histories.ts";
import { CHECKPOINT, count, itemsOf, last } from "./helpers.ts";
import { historyOf, requestEnds, turnsOf } from "./role-histories.ts";

const SMALL = { trigger_tokens: 1_500 };
const thread = () => ({ "x-foldgate-thread": crypto.randomUUID() });
const pairsIn = (items: any[]) => items.slice(1).map((item, at) => `${items[at].role} ${item.role}`);

describe.each(DIALECTS)("a folded %s request", (dialect) => {
  it("passes the templates that its history passes, and extends the request before it", async () => {
    const check = async (turns: any, strategy: string, sendsItemBack: boolean) => {
      const t = await setUp({ trigger_tokens: 1_000, strategy });
      const entries = historyOf(turns, true);
      const model = turns.includes("instructed") || turns.includes("reminded") ? "mistral" : "mistral-qwen";
      const whole = requestBody(dialect, [], { model });
      let held: any[] = [];
      const headers = thread();
      let [from, checkpoint] = [0, null as string | null];
      for (const end of requestEnds(entries)) {
        const known = itemsOf(whole).length;
        held.push(...itemsOf(append(dialect, whole, ...entries.slice(from, end))).slice(known));
        from = end;
        const before = last(t);
        const response = await t.post(dialect, { ...whole, [whole.input ? "input" : "messages"]: held }, headers);
        const answer = await json(response);
        const now = response.headers.get("x-foldgate-checkpoint");
        if (before && now === checkpoint) expect(extendsRequest(before, last(t))).toBe(true);
        checkpoint = now;
        const request = entries.slice(0, end).findLast(({ role }) => role === "user") as any;
        expect(count(last(t).raw, request.text)).toBe(1);
        const item = answer.compaction ?? answer.output?.find(({ type }: any) => type === "compaction");
        if (item && sendsItemBack) held = [item];
      }
      expect([t.upstream.rejections, last(t).raw.includes(CHECKPOINT)]).toEqual([[], true]);
    };
    const turns = turnsOf("words", "tools", "reminded", ...(dialect === "messages" ? [] : ["instructed" as const]));
    await fc.assert(fc.asyncProperty(turns, fc.constantFrom("fold", "handoff"), fc.boolean(), check), runs(5));
  });

  it("keeps an opening of two user messages as it is", async () => {
    const t = await setUp(SMALL);
    const body = requestBody(dialect, [user("Context."), ...longThread(6).slice(1)]);
    await json(t.post(dialect, body));
    expect(last(t).items.slice(0, 2)).toEqual(itemsOf(body).slice(0, 2));
    expect(JSON.stringify(last(t).items[2])).toContain(CHECKPOINT);
  });
});

describe("the message that holds the checkpoint", () => {
  const work = (id: string) =>
    requestBody(
      "chat",
      [1, 2, 3].flatMap((n) => toolStep(id + n, [filler(400)])),
    ).messages;
  const fold = async (first: object, second: object) => {
    const t = await setUp(SMALL);
    const messages = [first, ...work("a"), { role: "assistant", content: "Done." }, second, ...work("b")];
    await json(t.post("chat", JSON.stringify(requestBody("chat", [], { messages }), null, 1)));
    expect(pairsIn(last(t).items)).not.toContain("user user");
    return last(t).items[0];
  };

  it("is a string where its parts were", async () => {
    const { content } = await fold({ role: "user", content: 'Say "é".' }, { role: "user", content: "Then stop." });
    expect(content).toMatch(/^Say "é"\.\n\n<foldgate_checkpoint .*<\/foldgate_checkpoint>\n\nThen stop\.$/s);
  });

  it("keeps images, and says who spoke", async () => {
    const image = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
    const joined = await fold(
      { role: "user", name: "ana", content: "Start." },
      { role: "user", name: "bo", content: [image, { type: "text", text: "Like this." }] },
    );
    const texts = ["ana:", "Start.", expect.stringContaining(CHECKPOINT), "bo:"];
    expect(joined).toEqual({
      role: "user",
      content: [...texts.map((text) => ({ type: "text", text })), image, { type: "text", text: "Like this." }],
    });
  });

  it("takes in an empty message", async () => {
    for (const content of ["", []]) {
      const joined = await fold({ role: "user", content }, { role: "user", content: "Go." });
      expect(joined.content).toMatch(/^<foldgate_checkpoint .*Go\.$/s);
    }
  });
});

it("joins the configuration updates that a fold puts side by side", async () => {
  const t = await setUp(SMALL);
  const body = requestBody("responses", longThread(1));
  const updates = [{ reasoning: { effort: "low", summary: "auto" } }, { reasoning: { effort: "high" } }];
  for (const [at, update] of updates.entries()) {
    body.input.push({ type: "configuration_update", ...update });
    append("responses", body, ...toolStep(`u${at}`, [filler(900)]));
  }
  await json(t.post("responses", append("responses", body, ...toolStep("last", ["ok"]))));
  expect(last(t).items.filter(({ type }) => type === "configuration_update")).toEqual([
    { type: "configuration_update", reasoning: { effort: "high", summary: "auto" } },
  ]);
});

it("joins the message after a summary item with the last one in it", async () => {
  const t = await setUp(SMALL);
  const body = requestBody("messages", longThread(6), { compaction: { type: "summarize" } });
  const { content } = await json(t.post("messages", body));
  const next = requestBody("messages", [], { messages: [said("assistant", ...content), said("user", text("Go on."))] });
  await json(t.post("messages", next));
  const first = last(t);
  expect(first.items.map(({ role }) => role)).toEqual(["user", "assistant", "user", "assistant", "user"]);
  expect(first.items[4].content).toEqual([...body.messages.at(-1).content, text("Go on.")]);
  await json(t.post("messages", append("messages", next, ...toolStep("more", ["ok"]))));
  expect(last(t).items.slice(0, 5)).toEqual(first.items);
});

it("keeps deferred tools loaded through folds and a summary item, for as long as the client has them", async () => {
  const t = await setUp(SMALL);
  const reference = (tool_name: string) => [{ type: "tool_reference", tool_name }];
  const tools = ["plot", "mail", "idle"].map((name) => ({ name, input_schema: {}, defer_loading: true }));
  const body = requestBody("messages", [user("Go.")], { tools });
  const found = { type: "tool_search_tool_result", tool_use_id: "s", content: { tool_references: reference("mail") } };
  body.messages.push(
    said("assistant", { ...search("s"), name: "tool_search_tool_regex" }, found, call("a")),
    said("user", { type: "tool_result", tool_use_id: "a", content: reference("plot") }),
  );
  for (const round of [1, 2]) {
    append("messages", body, ...[1, 2, 3, 4].flatMap((n) => toolStep(`${round}_${n}`, [filler(500)])));
    await json(t.post("messages", body, thread()));
    expect([last(t).raw.includes('"tool_reference"'), offeredTools(last(t))]).toEqual([false, ["plot", "mail"]]);
    const { content } = await json(t.post("messages", { ...body, compaction: { type: "summarize" } }, thread()));
    body.messages = [said("assistant", ...content), said("user", text("Go on."))];
  }
  await json(t.post("messages", { ...body, tools: tools.slice(1) }, thread()));
  expect(offeredTools(last(t))).toEqual(["mail"]);
});
