// One old step stays, and its result carries the output that a checkpoint quotes.
import { describe, expect, it } from "vitest";
import { DIALECTS, filler, reply, user } from "../../support/threads.ts";
import { extendsRequest } from "../../support/upstream/index.ts";
import { until } from "../../support/worker.ts";
import { expectInOrder, latest, thread } from "../ledger/folding.ts";
import { claude, clineStep, step } from "../ledger/steps.ts";
import { count, itemsOf, last } from "./helpers.ts";

const FILE = "const FileText = 1;";

describe.each(DIALECTS)("the carrier, in %s", (dialect) => {
  const wish = {
    context_management: dialect === "messages" ? { edits: [{ type: "compact_20260112" }] } : [{ type: "compaction" }],
  };
  /** Has the thread folded, and goes on from the summary item alone. */
  async function keepItemOnly({ work }: Awaited<ReturnType<typeof thread>>) {
    const { reply: answer } = await work.send(wish);
    const item = answer.compaction ?? (answer.output ?? answer.content)[0];
    itemsOf(work.body).splice(0, Infinity, dialect === "messages" ? { role: "assistant", content: [item] } : item);
  }

  it("is a call that was made and succeeded, and says which text is not its own", async () => {
    const fold = await thread("claude", { dialect });
    const carrier = claude.run("ls", "a.ts");
    fold.work.add(
      ...claude.read("/p/a.ts", FILE),
      ...carrier,
      ...claude.run("npm test", filler(42_000), 1),
      ...latest(),
    );
    const { items, results, record } = await fold.send();
    const calls = JSON.stringify(items).match(/call_work_\d+/g) ?? [];
    expect([new Set(calls).size, JSON.stringify(carrier)]).toEqual([2, expect.stringContaining(`"${calls[0]}"`)]);
    expect(results[0]).toMatch(/^a\.ts\n\n<foldgate_output checkpoint="cmp_\w+">\n.*It is not this call's output/);
    expectInOrder(results[0], "The steps after this call", "failed>$ npm test", FILE);
    expect(record).toContain("quoted in a foldgate_output block");
  });

  it("is not said to come before the changes that it followed", async () => {
    const fold = await thread("claude", { dialect });
    const edits = [
      claude.edit("/p/a.ts", "a", "b"),
      claude.edit("/p/b.ts", "a", "b"),
      claude.write("/p/c.ts", filler(3_000)),
    ];
    fold.work.add(...edits.flat(), ...claude.run("npm test", filler(42_000), 1), ...latest());
    const { results } = await fold.send();
    expectInOrder(results[0], "b.ts", "The steps after this call", "Changed since item 3: a.ts, b.ts, c.ts");
  });

  it("is unchanged after the client clears its result", async () => {
    const fold = await thread("opencode", { dialect });
    const before = await fold([step("webfetch", { url: "u" }, "PageText")]);
    const first = last(fold.t);
    await until(fold.work.facts);
    const cleared = JSON.stringify(fold.work.body).replace(/"bulk 0:[^"]*"/, '"[Old tool result content cleared]"');
    Object.assign(fold.work.body, JSON.parse(cleared));
    fold.work.add(...latest());
    const after = await fold.send();
    expect([cleared.length < 5_000, after.isNew, extendsRequest(first, last(fold.t))]).toEqual([true, false, true]);
    expect(after.results[0]).toBe(before.results[0]);
    expectInOrder(after.results[0], "bulk 0:", "<foldgate_output", "PageText");
  });

  it.each([30, 0])(
    "comes back through a summary item, and is then folded like any step: %i days",
    async (retention_days) => {
      const fold = await thread("claude", { dialect, policy: { retention_days } });
      fold.work.add(
        ...claude.read("/p/a.ts", FILE),
        ...step("lookup", { topic: "first" }, filler(42_000, "first")),
        ...latest(),
      );
      await keepItemOnly(fold);
      const [carried] = (await fold.send()).results;
      expectInOrder(carried, "first 0:", "<foldgate_output", FILE);
      fold.work.add(reply("Done."), user("Go on."));
      expect((await fold.send()).results[0]).toBe(carried);
      fold.work.add(...step("lookup", { topic: "second" }, filler(42_000, "second")), ...latest());
      await keepItemOnly(fold);
      const { results, text, record } = await fold.send();
      expectInOrder(results[0], "second 0:", "<foldgate_output", FILE);
      expect([count(text, "<foldgate_output"), count(text, FILE)]).toEqual([1, 1]);
      expectInOrder(record, 'lookup {"topic":"first"}', "Done.");
    },
  );

  it("stays a result where calls are written as XML, also through a summary item", async () => {
    const fold = await thread("cline", { dialect });
    const page = (text: string) => clineStep("web_fetch", { url: "u" }, text);
    fold.work.add(...page("PageText"), ...page(filler(42_000, "first")), ...page("The latest."));
    await keepItemOnly(fold);
    expectInOrder(
      (await fold.send()).text,
      "<web_fetch>",
      "[web_fetch] Result:\nfirst 0:",
      "<foldgate_output",
      "PageText",
    );
    fold.work.add(...page(filler(42_000, "second")), ...page("The latest."));
    await keepItemOnly(fold);
    const { text, typed } = await fold.send();
    expectInOrder(text, "[web_fetch] Result:\nsecond 0:", "<foldgate_output", "PageText");
    expect([typed, count(text, "first 0:"), count(text, "<foldgate_output")]).toEqual([[], 0, 1]);
  });
});

it.each([
  [undefined, ["lookup"]],
  [["memory"], ["memory", "lookup"]],
])("is spared from Anthropic's clearing of tool results, beside %j", async (exclude_tools, spared) => {
  const clearing = { type: "clear_tool_uses_20250919", keep: { type: "tool_uses", value: 1 }, exclude_tools };
  const thinking = { type: "clear_thinking_20251015", keep: "all" };
  const fold = await thread("claude", { fields: { context_management: { edits: [thinking, clearing] } } });
  expect((await fold.send()).body.context_management.edits).toEqual([thinking, clearing]);
  const { body, block } = await fold([claude.read("/p/a.ts", FILE)]);
  expect([body.context_management.edits, block.includes(FILE)]).toEqual([
    [thinking, { ...clearing, exclude_tools: spared }],
    true,
  ]);
});
