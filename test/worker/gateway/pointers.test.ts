// A client answers a repeated call with a pointer at the earlier result, which a fold may have taken away.
import { describe, expect, it } from "vitest";
import { DIALECTS, type Entry, filler, reply, user } from "../../support/threads.ts";
import { type Dialect, extendsRequest } from "../../support/upstream/index.ts";
import { json, setUp, until } from "../../support/worker.ts";
import { agentOf, type Sender, sentBy } from "../ledger/folding.ts";
import { claude, codex, hermes, numbered, pi, step } from "../ledger/steps.ts";
import { count, itemsOf, last, TRIGGER } from "./helpers.ts";

const TEXT = "the ferry leaves at a quarter past nine";
const STUB = "Wasted call — file unchanged since your last Read. Look above.";
const NOTE = "[Foldgate: this call repeats";
const PATH = "/work/times.txt";

const read = (result: string, args: object = {}) => step("Read", { file_path: PATH, ...args }, result);
/** The text stands in a line that is too long for the ledger to quote. */
const page = (text: string) => numbered(`${text} ${"lorem ".repeat(340)}`, "\t");
const newest = (t: Parameters<typeof sentBy>[0]) => sentBy(t).results.at(-1) ?? "";

/** A thread in which the file was read long ago. */
async function started(dialect: Dialect, policy = {}, sender: Sender = "claude") {
  const t = await setUp({ ...TRIGGER, notify_codex: false, ...policy });
  return { t, a: agentOf(t, sender, dialect).add(...read(page(TEXT))) };
}

describe.each(DIALECTS)("a result that points at a folded one, in %s", (dialect) => {
  const wish = {
    context_management: dialect === "messages" ? { edits: [{ type: "compact_20260112" }] } : [{ type: "compaction" }],
  };
  /** Has the thread folded, and goes on from the summary item alone. */
  async function keepItemOnly(a: ReturnType<typeof agentOf>) {
    const { reply: answer } = await a.send(wish);
    const item = answer.compaction ?? (answer.output ?? answer.content)[0];
    itemsOf(a.body).splice(0, Infinity, dialect === "messages" ? { role: "assistant", content: [item] } : item);
    a.add(reply("Done."), user("Go on."));
  }

  it("gets it once as tool output, the same on every request, and again after the next fold", async () => {
    const { t, a } = await started(dialect);
    await a
      .grow(12)
      .add(...read(STUB))
      .send();
    const first = last(t);
    expect(newest(t)).toContain(`That result follows.]\n${page(TEXT)}`);
    await a.add(...read(STUB)).send();
    expect([count(last(t).raw, TEXT), extendsRequest(first, last(t))]).toEqual([1, true]);
    await a
      .grow(22)
      .add(...read(STUB))
      .send();
    expect([count(last(t).raw, TEXT), newest(t).includes(TEXT)]).toEqual([1, true]);
    expect(t.upstream.rejections).toEqual([]);
  });

  it.each([1, 2])("gets it from the archive behind %i summary items, and says when that is gone", async (items) => {
    const { t, a } = await started(dialect);
    for (let made = 0; made < items; made++) await keepItemOnly(a.grow(22));
    const { reply: answer } = await a.add(...read(STUB)).send();
    const first = last(t);
    expect([count(first.raw, TEXT), newest(t).endsWith(page(TEXT)), JSON.stringify(answer).includes(TEXT)]).toEqual([
      1,
      true,
      false,
    ]);
    await a.grow(1).send();
    expect(extendsRequest(first, last(t))).toBe(true);
    await until(a.facts);
    await json(t.admin("DELETE", "/threads/work"));
    await a.send();
    expect([count(last(t).raw, TEXT), count(last(t).raw, "cannot be brought back")]).toEqual([0, 1]);
  });

  it("keeps it in a summary item, which needs no archive", async () => {
    const { t, a } = await started(dialect, { retention_days: 0 });
    await keepItemOnly(a.grow(12).add(...read(STUB)));
    await a.add(...read(STUB)).send();
    expect([count(last(t).raw, TEXT), count(last(t).raw, NOTE)]).toEqual([1, 1]);
  });

  it("brings an image back with it", async () => {
    const { t, a } = await started(dialect);
    const data = "aW1hZ2Ugb2YgYSBmZXJyeQ==";
    const url = `data:image/png;base64,${data}`;
    const result = itemsOf(a.body).at(-1);
    if (dialect === "chat") result.content = [{ type: "image_url", image_url: { url } }];
    else if (dialect === "responses") result.output = [{ type: "input_image", image_url: url }];
    else result.content[0].content = [{ type: "image", source: { type: "base64", media_type: "image/png", data } }];
    await a
      .grow(12)
      .add(...read(STUB))
      .send();
    expect([count(last(t).raw, data), t.upstream.rejections]).toEqual([1, []]);
  });

  it.each([0, 1, 2])("is not a failure that says to look above, behind %i summary items", async (items) => {
    const { t, a } = await started(dialect);
    const failure = "The suite failed. See above for more details.";
    a.add(...claude.run("npm test", "38 passing")).grow(12);
    for (let made = 0; made < items; made++) await keepItemOnly(a.grow(22));
    await a.add(...claude.run("npm test", failure)).send();
    expect([newest(t), count(last(t).raw, NOTE), count(last(t).raw, "<foldgate_checkpoint")]).toEqual([failure, 0, 1]);
  });
});

describe("a pointer", () => {
  async function sent(early: Entry[], late: Entry[], sender: Sender = "claude") {
    const { t, a } = await started("chat", {}, sender);
    const { checkpoint } = await a
      .add(...early)
      .grow(12)
      .add(...late)
      .send();
    expect(checkpoint).toMatch(/^cmp_/);
    return newest(t);
  }
  const textOf = ([, result]: Entry[]) => (result.role === "tool" ? result.results[0].text : "");

  it.each([
    "File unchanged since last read. The content from the earlier Read tool_result holds.",
    "<system-reminder>This file is already in your context.</system-reminder>",
    `${STUB}\n\n<system-reminder>\n<total_tokens>9 tokens left</total_tokens>\n</system-reminder>`,
  ])("of Claude Code's may say %j", async (words) => {
    expect(await sent([], read(words))).toContain(page(TEXT));
  });

  it.each(['{"status": "unchanged", "dedup": true}', '{"error": "BLOCKED: You have read this exact part before."}'])(
    "of Hermes's may say %s",
    async (words) => {
      const early = hermes.read("times.txt", TEXT);
      expect(await sent(early, step("read_file", { path: "./times.txt", limit: 500 }, words), "hermes")).toContain(
        textOf(early),
      );
    },
  );

  const failure = "1 failed, same as before. See above.";
  it.each<[string, Sender, Entry[], Entry[]]>([
    ["is in other words", "claude", [], read("304 Not Modified: contents were shown above.")],
    ["is only a part of a result", "claude", [], read(`1\t${STUB}`)],
    ["is followed by other lines", "claude", [], read(`${STUB}\n1\tThe ferry is late.`)],
    ["is another tool's output", "claude", claude.run("cat log", "9 passed"), claude.run("cat log", STUB)],
    ["is another client's", "claude", [], read('{"status": "unchanged", "dedup": true}')],
    ["comes from another client", "codex", [], read(STUB)],
    ["comes from an unknown agent", "unknown", [], read(STUB)],
    ["is a failure of Codex's", "codex", codex.run("make test", "9 passed"), codex.run("make test", failure, 1)],
    ["is a failure of Hermes's", "hermes", hermes.run("make test", "9 passed"), hermes.run("make test", failure, 1)],
    ["is a failure of pi's", "pi", pi.run("make test", "9 通过"), pi.run("make test", "失败，见上文。", 1)],
    ["repeats no call", "claude", [], read(STUB, { file_path: "/work/other.txt" })],
    ["points at what the model sees", "claude", [], [...read("1\tnew"), ...read(STUB)]],
  ])("is left alone where it %s", async (_, sender, early, late) => {
    expect(await sent(early, late, sender)).toBe(textOf(late.slice(-2)));
  });

  it("is left alone in a thread that was not folded", async () => {
    const { t, a } = await started("chat");
    await a.add(...read(STUB)).send();
    expect(last(t).raw).toBe(JSON.stringify(a.body));
  });

  it("is matched by its call, with the defaults filled in, and not by the file alone", async () => {
    const result = await sent(read(page("the second page"), { offset: 200 }), read(STUB, { offset: 1 }));
    expect([count(result, TEXT), count(result, "the second page")]).toEqual([1, 0]);
  });

  it("gets the newest result", async () => {
    const result = await sent(read(page("the ferry is cancelled")), read(STUB));
    expect([count(result, TEXT), count(result, "the ferry is cancelled")]).toEqual([0, 1]);
  });

  it.each([
    [`The file ${PATH} has been updated.`, 0],
    ["<tool_use_error>No match.</tool_use_error>", 1],
  ])("says that the file was edited since, if it was: %s", async (answer, copies) => {
    const result = await sent(step("Edit", { file_path: PATH, old_string: "a", new_string: "b" }, answer), read(STUB));
    expect([count(result, TEXT), count(result, "was edited since")]).toEqual([copies, 1 - copies]);
  });

  it("is told when there is no room for more", async () => {
    const files = [1, 2, 3].map((n) => ({ file_path: `/big-${n}.txt` }));
    const early = files.flatMap((args) => read(numbered(filler(2_800), "\t"), args));
    const t = await setUp({ ...TRIGGER, tail_tokens: 300 });
    await agentOf(t, "claude", "chat")
      .add(...early, ...files.flatMap((args) => read(STUB, args)))
      .send();
    expect([count(last(t).raw, "That result follows"), count(last(t).raw, "no room")]).toEqual([2, 1]);
  });
});
