// What the model still has of what was said and done.
import { describe, expect, it } from "vitest";
import { DIALECTS, filler, reply, system, user } from "../../support/threads.ts";
import { count } from "../gateway/helpers.ts";
import { ALL_SENDERS, expectInOrder, folded, thread } from "./folding.ts";
import { claude, codex, step, told } from "./steps.ts";

describe("the user's words", () => {
  it("are verbatim and in order", async () => {
    const messages = [
      'Never use "any".\n\n```ts\nlet a: Array<string>\n```',
      "不要修改数据库",
      "yes",
      "Ещё раз 🙏",
      "yes",
    ];
    const { typed } = await folded("claude", ...[...messages, "Last."].map((text) => [reply("Ok."), user(text)]));
    expect(typed).toEqual(messages);
  });

  it("are not cut while there is room", async () => {
    const pastes = [1_400, 2_000, 2_600, 3_300, 4_100, 5_200].map(
      (length) => `Log ${length}: ${"line of it ".repeat(length / 11)}end`,
    );
    const { typed } = await folded("claude", ...pastes.map((paste) => [reply("Send more."), user(paste)]), told("So?"));
    expect(typed).toEqual([...pastes, "So?"]);
  });

  it("keep the request whole behind a yes, where older ones are shortened", async () => {
    const long = (name: string) => `${name}: ${filler(1_500, name)} End of ${name}.`;
    const names = ["one", "two", "three", "four", "five", "six", "seven", "eight"];
    const asked = names.flatMap((name) => [reply("Next?"), user(long(name))]);
    const { text } = await folded("claude", asked, reply("Start?"), user("yes"));
    expect([text.includes(long("one")), text.includes(long("eight"))]).toEqual([false, true]);
  });

  it.each(ALL_SENDERS)("may begin as a tool's output does, in a thread of %s", async (sender) => {
    const messages = [
      "Observation:\nthe export stalls at night. Leave cron.yaml alone.",
      "<tool_response>is printed raw</tool_response> in the chat window",
      "Tool result: 结果是空的，请不要重试。",
    ];
    const { typed, spoken } = await folded(
      sender,
      ...[...messages, messages[0]].map((text) => [reply("Ok."), user(text)]),
    );
    expect([typed, count(spoken, messages[0])]).toEqual([messages, 2]);
  });
});

describe.each(DIALECTS)("in %s", (dialect) => {
  it("each answer follows its question, fold after fold", async () => {
    const offer = "Two things are open.\n\n1. Shall I drop the old index?\n2. Shall I rename `fetchRows`?";
    const fold = await thread("claude", { dialect });
    const remark = step("Bash", { command: "ls" }, "a", "The lock is held twice, because init runs again.");
    await fold([reply(offer), user("1: yes, 2: no"), remark, reply("Dropped. Deploy now?"), user("Not yet.")]);
    const { record } = await fold([reply("Waiting."), user("Go on.")]);
    expectInOrder(record, offer, "1: yes, 2: no", "held twice", "Deploy now?", "Not yet.");
  });

  it("a correction follows the request that it corrects", async () => {
    const fold = await thread("claude", { dialect });
    const asked = claude.ask("Is port 80 right?", "No, take 8443");
    const { text } = await fold([reply("Ready."), user("Serve it on port 80."), asked]);
    expectInOrder(text, "Ready.", "Serve it on port 80.", "Is port 80 right?", "No, take 8443");
    expect([count(text, "Serve it on port 80."), count(text, "take 8443")]).toEqual([1, 1]);
    const later = await fold([reply("Up."), user("Now the docs.")]);
    expectInOrder(later.text, "Serve it on port 80.", "take 8443", "Now the docs.");
  });
});

it("keeps an early instruction whole among later, longer ones", async () => {
  const instruction = `Deploy to staging only. ${"Production is frozen. ".repeat(12)}`.trim();
  const later = Array.from({ length: 60 }, (_, n) => system(`Environment ${n}: ${"setting ".repeat(200)}`));
  const fold = await thread("unknown", { policy: { ledger_tokens: 1_200 } });
  const { record } = await fold([reply("Ready."), system(instruction), later, user("Go on.")]);
  expect(record).toContain(`<system item=3>${instruction}</system>`);
  expect(record).toContain("Environment 59");
});

describe("a call", () => {
  it("stands as it was written", async () => {
    const script = "cat > run.sh <<'EOF'\nsort <in | uniq\nEOF";
    expect((await folded("claude", claude.run(script))).record).toContain(`<tool item=3>$ ${script}</tool>`);
  });

  it("has its latest outcome, and its output under its number", async () => {
    const { record, block } = await folded(
      "codex",
      codex.run("npm run docs", "no theme", 1),
      step("shell", { command: ["make"] }, { output: "cc a.c\na.c:3: error: no type\n", metadata: { exit_code: 2 } }),
      codex.run("npm run docs", "9 pages"),
    );
    expect(record.match(/<tool .*/g)).toEqual([
      "<tool item=5 failed>$ make</tool>",
      "<tool item=7>$ npm run docs</tool>",
    ]);
    expect(block.match(/<tool .*?<\/tool>/gs)).toEqual([
      "<tool item=5>→ cc a.c\na.c:3: error: no type</tool>",
      "<tool item=7>→ 9 pages</tool>",
    ]);
  });

  it("is kept apart from one that only starts or ends alike, fold after fold", async () => {
    const fold = await thread();
    await fold(
      ["one", "two"].map((name) => claude.run(`python3 - <<EOF\n${"x = 1\n".repeat(300)}${name}\nEOF`, `Saw ${name}.`)),
    );
    expect((await fold()).block.match(/Saw \w+/g)).toEqual(["Saw one", "Saw two"]);
  });

  it.each(["claude", "hermes", "unknown"] as const)(
    "is quoted whatever its tool's name holds, for %s",
    async (sender) => {
      const names = [
        "mcp__airplane__cancel_flight",
        "todoist_delete_project",
        "ecs_stop_task",
        "ask_wiki",
        "read_skill",
      ];
      const { record, block } = await folded(sender, ...names.map((name, id) => step(name, { id }, `Did ${id}.`)));
      expect(record.match(/(?<=<tool item=\d+>).*(?=<\/tool>)/g)).toEqual(
        names.map((name, id) => `${name} {"id":${id}}`),
      );
      expect(block.match(/Did \d/g)).toEqual(names.map((_, id) => `Did ${id}`));
    },
  );
});

describe("names", () => {
  const others = (block: string) => /### Other names seen\n(.*)/s.exec(block)?.[1].split(/\s+/).slice(0, -1).sort();

  it("are listed, but not those that the model still sees", async () => {
    const found = `调用parseHeader失败 in retry_policy at 3fa9c1e, see notes.md by t.Fatalf ${"and ".repeat(200)}`;
    const { block } = await (await thread("unknown"))([step("search", {}, found)], [reply("It is retry_policy.")]);
    expect(others(block)).toEqual(["3fa9c1e", "notes.md", "parseHeader"]);
  });

  it("are listed by the file that defines them, with no library's members", async () => {
    const source = Array.from({ length: 1_990 }, (_, n) =>
      n === 1_500 ? "func parseRefSpec() {" : '\tt.Fatalf("no")',
    );
    const { block } = await folded("claude", claude.read("/p/git/refs.go", source.join("\n")));
    expect(block).toContain("- p/git/refs.go defines: parseRefSpec");
    expect(others(block)?.join()).not.toContain("Fatalf");
  });

  it("are not said to be defined by a file that an edit took them out of", async () => {
    const { block } = await folded(
      "claude",
      claude.read("/p/a.ts", "function loadRows() {}"),
      claude.edit("/p/a.ts", "function loadRows", "function fetchRows"),
    );
    expect([block.includes("function fetchRows() {}"), block.includes("defines: loadRows")]).toEqual([true, false]);
  });

  it("come without colour codes, as outputs do", async () => {
    const coloured = (name: string) => `\x1b[32m${name}\x1b[0m \x1b[1;31mready\x1b[0m`;
    const { checkpoint, block } = await folded(
      "claude",
      claude.run("npm start", coloured("RouteTable")),
      claude.run("npm run serve", `${coloured("QueueWorker")} ${"and ".repeat(200)}`),
      claude.run("npm test", coloured("3 passed")),
    );
    expectInOrder(block, "→ RouteTable ready</tool>", "→ 3 passed ready</tool>");
    expect([others(block), checkpoint.match(/\[\d+m|32m/)]).toEqual([["QueueWorker"], null]);
  });
});

it("speaks of recall only to an agent that has the tool", async () => {
  const tools = [{ type: "function", function: { name: "mcp__foldgate__recall", parameters: { type: "object" } } }];
  const instructions = "You are powered by foldgate/small.\nProvider: foldgate";
  const speaks = async (options: object) =>
    /recall/i.test((await (await thread("unknown", options))([told(filler(30_000))])).text);
  const all = [{}, { dialect: "responses", fields: { instructions } }, { fields: { tools } }];
  expect(await Promise.all(all.map(speaks))).toEqual([false, false, true]);
});
