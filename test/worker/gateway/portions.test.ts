import { describe, expect, it } from "vitest";
import { rewriteRecord } from "../../../src/cli/unseal/rewrite.ts";
import { filler, reply, toolStep, user } from "../../support/threads.ts";
import { SUMMARY } from "../../support/upstream/index.ts";
import { json, setUp, until } from "../../support/worker.ts";
import { sentBy } from "../ledger/folding.ts";
import { claude } from "../ledger/steps.ts";
import { agent, CHECKPOINT, count, last } from "./helpers.ts";

const OLD_NOTICE = "Earlier steps were folded by Foldgate. The summary is sealed.";
const text = (words: string) => ({ type: "text", text: words });
const handed = (summary: string) =>
  text(
    "This session is being continued from a previous conversation.\n\n" +
      `<system-reminder>\nTools used: shell\n</system-reminder>\nSummary:\n${summary}\n\nSee the transcript.`,
  );
const fromHere = (words: string) =>
  "Write a summary of the RECENT portion of the conversation.\n\n" +
  `The recent portion starts where the user first wrote ${JSON.stringify(words)} or, if you cannot find that, at the start.`;

/** A checkpoint quotes parts of files and of replies. */
const withoutExcerpts = (raw: string) => raw.replace(/<(tool|agent) (?:file|item)=.*?<\/\1>/g, "");

/** Four requests, each with a tool step and an answer. */
async function session(policy = {}, requests = ["Second, the lexer.", "Third, the parser.", "Never touch vendor/."]) {
  const t = await setUp(policy);
  const a = agent(t, "messages", {}, { "x-claude-code-session-id": "claude-1" });
  const work = (name: string | number, tokens = 600) =>
    a.add(...toolStep(name, [filler(tokens, `output ${name}`)]), reply(`Finished ${name}.`));
  for (const [index, request] of [...requests, "Last, the docs."].entries()) work(index).add(user(request));
  work(4);
  async function summarize(prompt: string, messages = a.body.messages) {
    const ask = { role: "user", content: `CRITICAL: Respond with TEXT ONLY, in a <summary>. ${prompt}` };
    const { reply: answer } = await a.send({ messages: [...messages, ask] });
    return /<summary>(.*)<\/summary>/s.exec(answer.content[0].text)?.[1].trim() as string;
  }
  /** What the client does for "Summarize from here" at a message. */
  async function rewind(index: number, words: string) {
    const summary = await summarize(fromHere(words));
    a.body.messages.splice(index, Infinity, { role: "user", content: [handed(summary), text("What next?")] });
  }
  const counts = (...parts: string[]) => parts.map((part) => count(withoutExcerpts(last(t).raw), part));
  return { t, a, work, summarize, rewind, counts };
}

describe("a summary from a message on", () => {
  it.each(["sealed", "plaintext", "no retention"])("keeps what came before, and folds the rest: %s", async (mode) => {
    const { t, a, rewind, counts } = await session(mode === "no retention" ? { retention_days: 0 } : {});
    if (mode === "plaintext") await json(t.admin("POST", "/plaintext", { reason: "A test" }));
    await rewind(8, "Third, the parser.");
    expect(t.upstream.summaryRequests[0].raw).not.toContain("output 1 0:");
    await a.send();
    expect(last(t).items.slice(0, 8)).toEqual(a.body.messages.slice(0, 8));
    expect(counts("output 2 0:", "output 3 0:", SUMMARY, "Finished 4.", "What next?", "Tools used")).toEqual([
      0, 0, 1, 1, 1, 0,
    ]);
    expect(last(t).items.map(({ role }) => role[0])).toEqual(last(t).items.map((_, at) => "ua"[at % 2]));
    expect(t.upstream.rejections).toEqual([]);
  });

  it("is folded again with all before it, and its user's words reach the ledger", async () => {
    const { t, a, rewind, counts } = await session({ trigger_tokens: 8_000 });
    await rewind(8, "Third, the parser.");
    await a.grow(45).send();
    const again = t.upstream.summaryRequests.slice(1).map(({ raw }) => raw);
    expect([SUMMARY, "output 1 0:"].map((part) => again.join().includes(part))).toEqual([true, true]);
    expect(counts(CHECKPOINT, "output 1 0:", "Second, the lexer.")).toEqual([1, 0, 1]);
    expect(last(t).raw).toMatch(/<user[^>]*>Never touch vendor/);
  });

  it("carries a skill that a tool read on through the next fold, as a tool's output", async () => {
    const { t, a, work, rewind } = await session({ trigger_tokens: 8_000 });
    const skill = `Tag first. ${filler(200, "rule")}`;
    a.add(user("Fifth, the release."), ...claude.read("/s/ship/SKILL.md", skill));
    work(5);
    work(6);
    await rewind(20, "Fifth, the release.");
    for (const steps of [0, 45]) {
      await a.grow(steps).send();
      const { block, spoken, text } = sentBy(t);
      expect(block).toContain(`name="/s/ship/SKILL.md" source="tool output">\n${skill.trim()}`);
      expect([count(text, "Tag first."), spoken.includes("Tag first.")]).toEqual([1, false]);
    }
  });

  it("follows a summary up to an earlier message, even in the same message", async () => {
    const { t, a, summarize, counts } = await session();
    const first = handed(await summarize("Summarize this conversation.", a.body.messages.slice(0, 8)));
    a.body.messages.splice(0, 9, { role: "user", content: [first, text("Third, the parser.")] });
    await a.send({ messages: [...a.body.messages, { role: "user", content: "And?" }] });
    expect(counts("Fix the build.", "output 0 0:", "output 2 0:", "output 3 0:", SUMMARY)).toEqual([1, 0, 1, 1, 1]);
    const second = handed(await summarize(fromHere("Third, the parser.")));
    await a.send({ messages: [{ role: "user", content: [first, second, text("What next?")] }] });
    expect(counts("Fix the build.", "output 2 0:", SUMMARY, "fg1.", "What next?")).toEqual([1, 0, 2, 0, 1]);
    expect(t.upstream.rejections).toEqual([]);
  });

  it.each([
    ["stand in an earlier message too", "Go on."],
    ["are not found", "Words that no one wrote"],
  ])("loses nothing and repeats no step where its first words %s", async (_, words) => {
    const { t, a, rewind, counts } = await session({ tail_tokens: 2_000 }, ["Go on.", "Go on.", "Go on."]);
    await rewind(12, words);
    await a.send();
    expect(counts("Fix the build.", "output 1 0:", "output 2 0:", SUMMARY, "Finished 4.")).toEqual([1, 1, 1, 1, 1]);
    expect(t.upstream.rejections).toEqual([]);
  });

  it("is all of the history when it starts at the first message", async () => {
    const { a, rewind, counts } = await session();
    await rewind(0, "Fix the build.");
    expect((await a.send()).checkpoint).toMatch(/^cmp_/);
    expect(counts("Fix the build.", "output 1 0:", SUMMARY)).toEqual([1, 0, 1]);
  });
});

describe("a sealed item's notice", () => {
  it("comes first, and names a view that works and is audited", async () => {
    const { t, a, summarize } = await session();
    const [notice, token] = (await summarize("")).split("\n\n");
    expect([notice.length < 400, token.slice(0, 4)]).toEqual([true, "fg1."]);
    const [, thread, checkpoint] = /audited view.*`foldgate thread reveal (\w+) (\w+)`/.exec(notice) ?? [];
    await until(a.facts);
    const path = `/threads/${thread}/checkpoints/${checkpoint}/reveal`;
    expect((await json(t.admin("POST", path, { reason: "A test" }))).text).toContain(SUMMARY);
  });

  it.each(["current", "older"])("is left behind when the item opens, in text and as a block: %s", async (age) => {
    const { t, a, summarize, counts } = await session();
    const summary = await summarize("");
    const inText = age === "older" ? `${OLD_NOTICE}\n${summary.split("\n").at(-1)}` : summary;
    const [block] = (await a.send({ compaction: { type: "summarize" } })).reply.content;
    const asBlock = { role: "assistant", content: [age === "older" ? { ...block, content: OLD_NOTICE } : block] };
    for (const message of [{ role: "user", content: [handed(inText)] }, asBlock]) {
      await a.send({ messages: [message, { role: "user", content: "Go on." }] });
      expect(counts(SUMMARY, "is sealed", "audited", "fg1.")).toEqual([1, 0, 0, 0]);
    }
    const bare = { role: "assistant", content: [{ type: "compaction", content: asBlock.content[0].content }] };
    expect((await a.post({ messages: [bare] })).status).toBe(400);
    const open = (item: string) => json(t.admin("POST", "/unseal", { item, reason: "A test" }));
    for (const message of [
      { role: "user", content: [handed(inText)] },
      { role: "assistant", content: inText },
    ]) {
      const unsealed = JSON.stringify(await rewriteRecord({ message }, open));
      expect([SUMMARY, "is sealed", "audited", "fg1."].map((part) => count(unsealed, part))).toEqual([1, 0, 0, 0]);
    }
  });
});
