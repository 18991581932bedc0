import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { emptyCheckpoint } from "../../../src/compaction/checkpoint/checkpoint.ts";
import { sealToken } from "../../../src/sealing/item-token.ts";
import { loadTenant } from "../../../src/tenants/access.ts";
import { apart } from "../../support/joined.ts";
import { requestBody } from "../../support/threads.ts";
import { createUpstream } from "../../support/upstream/index.ts";
import { json, setUp, type TestTenant } from "../../support/worker.ts";
import { runs } from "../faults/runs.ts";
import { call, ENTRIES, found, result, STEPS, said, search, text, thinking } from "./anthropic-histories.ts";
import { CHECKPOINT, last } from "./helpers.ts";

const PREAMBLE = "This session is being continued from a previous conversation that ran out of context.";
const ASK = said("user", text("CRITICAL: Respond with TEXT ONLY. Write a <summary> block."));
const TASK = said("user", text("Fix the build."));
const RULE = said("system", text("Answer in French."));

const bodyOf = (messages: object[], fields: object = {}) =>
  requestBody("messages", [], { model: "claude-opus-5-5", messages, ...fields });
const rolesIn = (t: TestTenant) => last(t).items.map(({ role }) => role);
const steps = (count: number) =>
  Array.from({ length: count }, (_, i) => [said("assistant", call(`t${i}`)), said("user", result(`t${i}`))]).flat();
const marked = (message: any, ttl?: string) => ({
  ...message,
  content: message.content.with(-1, { ...message.content.at(-1), cache_control: { type: "ephemeral", ttl } }),
});

/** A sealed item that holds exactly these messages, as an earlier release may have cut them. */
async function itemOf(t: TestTenant, front: object[], back: object[], summary = "The work so far.") {
  const { dataKeys }: any = await loadTenant(t.name);
  const checkpoint = { ...emptyCheckpoint(`cmp_${"1".repeat(32)}`), summary };
  const [before, after] = [front, back].map((messages) => messages.map((message) => JSON.stringify(message)));
  const content = { format: 1, dialect: "messages", front: before, checkpoint, back: after, covers: "" };
  return said("user", text(`${PREAMBLE}\n${await sealToken(dataKeys, JSON.stringify(content), 9)}`));
}

describe("a folded Messages request", () => {
  it("has the opening system entry after the checkpoint, in a count too", async () => {
    const t = await setUp({ trigger_tokens: 2_000 });
    const body = bodyOf([TASK, RULE, ...steps(8)]);
    await json(t.post("messages", body));
    expect(apart(last(t).items).slice(0, 3)).toMatchObject([
      TASK,
      { content: [{ text: expect.stringContaining(CHECKPOINT) }] },
      RULE,
    ]);
    await json(t.post("/v1/messages/count_tokens", body));
    expect(t.upstream.otherRequests.at(-1)?.items).toEqual(last(t).items);
  });

  it("keeps its cache markers to four, and the longer lived first", async () => {
    const t = await setUp({ trigger_tokens: 2_000 });
    const request = marked(said("user", result("r"), text("And the tests.")));
    const work = steps(8).map((message, i) => ([1, 15].includes(i) ? marked(message) : message));
    const opening = [TASK, marked(RULE, "1h"), said("assistant", call("r")), request];
    for (const messages of [
      [...opening, ...work],
      [...opening, ...steps(7), work[14], work[15]],
    ]) {
      const system = messages.includes(work[1]) ? undefined : marked(RULE, "1h").content;
      await json(t.post("messages", bodyOf(messages, { system }), { "x-foldgate-thread": crypto.randomUUID() }));
      expect(last(t).raw).toContain(CHECKPOINT);
      expect(last(t).raw.match(/cache_control/g)).toHaveLength(4);
    }
  });

  it("is valid when taking thinking out leaves nothing of a reply", async () => {
    const t = await setUp();
    const stale = said("assistant", thinking(bodyOf([said("user", text("Another history."))])));
    await json(t.post("messages", bodyOf([TASK, RULE, stale, said("user", text("Go on."))])));
    expect(rolesIn(t)).toEqual(["user", "user", "system"]);
  });

  it("is not made of a request that nothing was taken from, however that is laid out", async () => {
    const t = await setUp();
    const raw = JSON.stringify(bodyOf([TASK, RULE, said("user", text("Go on."))]), null, 2);
    expect((await t.post("messages", raw)).status).toBe(400);
    expect(last(t).raw).toBe(raw);
  });
});

describe("a summary item that was handed out", () => {
  const next = said("user", text("Go on."));
  const done = said("assistant", text("Done."));

  it("opens with its system entries in place, also around an empty checkpoint", async () => {
    const t = await setUp();
    await json(t.post("messages", bodyOf([await itemOf(t, [TASK, RULE], [...steps(1), RULE]), next])));
    expect(rolesIn(t)).toEqual(["user", "system", "assistant", "user", "system"]);
    await json(t.post("messages", bodyOf([await itemOf(t, [TASK, RULE], [], ""), next])));
    expect(last(t).items).toEqual([said("user", ...TASK.content, ...next.content), RULE]);
  });

  it("leaves a user's message for the system entry that followed it", async () => {
    const t = await setUp();
    await json(t.post("messages", bodyOf([await itemOf(t, [TASK], [done]), RULE])));
    expect(rolesIn(t)).toEqual(["user", "assistant", "user", "system"]);
  });

  it("keeps a server tool's result whose call it folded", async () => {
    const t = await setUp();
    const caller = { type: "code_execution_20260120", tool_id: "c" };
    const ran = { type: "code_execution_tool_result", tool_use_id: "c" };
    const tails = [
      [said("assistant", found("s"), text("So."))],
      [said("assistant", { type: "mcp_tool_result", tool_use_id: "m" })],
      [said("assistant", call("a", { caller })), said("user", result("a")), said("assistant", ran)],
    ];
    for (const tail of tails) {
      await json(t.post("messages", bodyOf([await itemOf(t, [TASK], tail), next])));
      expect(
        last(t)
          .items.slice(1, -1)
          .flatMap(({ content }) => content)
          .slice(1),
      ).toEqual(tail.flatMap(({ content }) => content));
    }
  });

  it("keeps a server tool's call that waits, and drops it once a user has spoken", async () => {
    const t = await setUp();
    const item = await itemOf(t, [TASK], [said("assistant", search("s"), call("a")), said("user", result("a"))]);
    await json(t.post("messages", bodyOf([item])));
    expect(last(t).items[1].content).toEqual([search("s"), call("a")]);
    await json(t.post("messages", bodyOf([item, next])));
    expect(last(t).items[1].content).toEqual([call("a")]);
  });
});

const isReply = ({ role }: any) => role === "assistant";
const keysOf = <T extends object>(table: T) => fc.constantFrom(...(Object.keys(table) as (keyof T)[]));
const stories = fc.record({
  opening: keysOf(ENTRIES),
  threshold: fc.boolean(),
  steps: fc.array(
    fc.record({
      step: keysOf(STEPS),
      entry: keysOf(ENTRIES),
      thinks: fc.boolean(),
      compacts: fc.constantFrom(undefined, undefined, undefined, "text", "block"),
    }),
    { minLength: 6, maxLength: 10 },
  ),
});

it("any history that Anthropic accepts is accepted folded, keeps its settings, and extends the last request", async () => {
  const t = await setUp({ trigger_tokens: 1_500 });
  let folded = 0;
  const play = async (story: typeof stories extends fc.Arbitrary<infer T> ? T : never) => {
    const headers = { "x-foldgate-thread": crypto.randomUUID() };
    const fields = story.threshold ? { context_management: { edits: [{ type: "compact_20260112" }] } } : {};
    /** All that happened, and what the client still holds of it. */
    const whole: any[] = [TASK, ...ENTRIES[story.opening]("opening")];
    let held = [...whole];
    let previous: { checkpoint: string | null; items: object[] } | undefined;
    const settingsIn = (messages: any[]) =>
      messages.filter(({ output_config, content }) => output_config || /^tool_(add|rem)/.test(content[0]?.type));

    async function send() {
      const direct = createUpstream();
      await direct.fetch(
        new Request("https://mock.example/messages", { method: "POST", body: JSON.stringify(bodyOf(whole)) }),
      );
      expect(direct.rejections).toEqual([]);

      const response = await t.post("messages", bodyOf(held, fields), headers);
      const { content } = await json(response);
      const { items, raw } = last(t);
      const checkpoint = response.headers.get("x-foldgate-checkpoint");
      expect(t.upstream.rejections).toEqual([]);
      expect(settingsIn(items)).toEqual(expect.arrayContaining(settingsIn(whole)));
      const efforts = (messages: any[]) => messages.flatMap(({ output_config }) => output_config?.effort ?? []);
      expect(efforts(items)).toEqual(efforts(whole));
      expect(items).toEqual(expect.arrayContaining(ENTRIES[story.opening]("opening")));
      // A new cut never parts a server tool's call from its result, so none needs a stand-in.
      for (const { input } of items.flatMap(({ content }) => content).filter(({ type }) => type === "server_tool_use"))
        expect(input).toHaveProperty("query");
      expect(raw).not.toContain('"server_name":"folded"');
      // A reply of nothing but thinking goes when that is taken out, and the entries before it have to move on.
      const isReplyGone = !raw.includes('"thinking"') && held.findLast(isReply)?.content.at(-1).type === "thinking";
      if (previous?.checkpoint === checkpoint && !isReplyGone)
        expect(items.slice(0, previous.items.length)).toEqual(previous.items);
      previous = { checkpoint, items };
      folded += checkpoint ? 1 : 0;
      return content.filter(({ type }: any) => type === "compaction");
    }

    async function compact(form: string) {
      const body = form === "text" ? bodyOf([...held, ASK]) : bodyOf(held, { compaction: { type: "summarize" } });
      // The client asks in words only where it could speak.
      if (form === "text" && held.at(-1).role === "system")
        body.messages = held.toSpliced(held.findLastIndex(({ role }) => role === "user") + 1, 0, ASK);
      const { content } = await json(t.post("messages", body, headers));
      const summary = form === "text" && said("user", text(`${PREAMBLE}\n${content[0].text}`));
      const request = said("user", text(`Go on from ${whole.length}.`));
      held = [summary || said("assistant", ...content), request];
      previous = undefined;
    }

    for (const [i, { step, entry, thinks, compacts }] of story.steps.entries()) {
      for (const [j, [blocks, ...added]] of STEPS[step](`n${i}`).entries()) {
        const item = await send();
        const thought = thinks || blocks.length === 0 ? [thinking(last(t).body)] : [];
        const after = [...added, ...((added.at(-1) as any)?.role === "user" ? ENTRIES[entry](`e${i}_${j}`) : [])];
        whole.push(said("assistant", text("Hm."), ...blocks), ...after);
        held = [...(item.length > 0 ? [] : held), said("assistant", ...item, ...thought, ...blocks), ...after];
      }
      if (compacts) await compact(compacts);
    }
    await send();
  };
  await fc.assert(fc.asyncProperty(stories, play), runs(20));
  expect(folded).toBeGreaterThan(100);
});
