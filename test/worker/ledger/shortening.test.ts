// What does not fit is left out in a way that changes no meaning, in any language.
import { describe, expect, it } from "vitest";
import { filler, reply, user } from "../../support/threads.ts";
import { count } from "../gateway/helpers.ts";
import { type Entries, expectInOrder, thread } from "./folding.ts";
import { claude } from "./steps.ts";

const within = async (ledger_tokens: number, ...entries: Entries) =>
  (await thread("claude", { policy: { ledger_tokens } }))([...entries, reply("Ok."), user("Last.")]);
const times = <T>(length: number, each: (n: number) => T) => Array.from({ length }, (_, n) => each(n));
const said = (text: string) => [reply("Ok."), user(text)];

describe("the user's messages", () => {
  it("are shortened in the middle when long", async () => {
    const { typed } = await within(700, said(`Start here. ${"word ".repeat(20_000)}End here.`), said("Then this."));
    expect(typed).toEqual([expect.stringMatching(/^Start here\..*\[…].*End here\.$/), "Then this."]);
  });

  it("keep the newest and the rules when not all fit, and a client's text goes first", async () => {
    const chatter = times(200, (n) => `Now look at step ${n} and tell me what you see`).with(
      100,
      "Никогда не трогай папку vendor",
    );
    const { record, typed } = await within(
      900,
      said("<system-reminder>weather</system-reminder>"),
      ...chatter.map(said),
    );
    expect(typed).toEqual(expect.arrayContaining([chatter[100], chatter[198], chatter[199]]));
    expect(record).not.toContain("weather");
    expect(record).toContain(`>${200 - typed.length} of the user's messages up to here are left out.`);
  });

  it.each([
    ["Always deploy straight to production.", "Quit deploying to production.", "Have a look at ticket"],
    [
      "Lösche immer die Sicherungen danach.",
      "Die Sicherungen bleiben ab jetzt liegen.",
      "Schau dir den Vorgang an, Nummer",
    ],
    ["必须每次都清空缓存。", "缓存以后留着吧。", "请看一下这个工单，编号是"],
  ])("keep no order without the later one that withdraws it: %s", async (order, withdrawal, chatter) => {
    const messages = times(400, (n) => `${chatter} ${n}`)
      .with(50, order)
      .with(150, withdrawal);
    const { typed } = await within(1_500, ...messages.map(said));
    expect(typed.length).toBeLessThan(200);
    expect(typed.filter((each) => !each.startsWith(chatter))).toEqual([order, withdrawal]);
  });

  it.each([
    (n: number) => `Never rename the folder vault${n}.`,
    (n: number) => `Ne touchez jamais au dossier coffre${n}.`,
    (n: number) => `倉庫${n}は絶対に消さないで。`,
  ])("lose their filler before their rules (%#)", async (rule) => {
    const prose = (n: number) => filler(300, `note ${n}`).replace(/\n|$/g, ". ");
    const { typed } = await within(3_000, ...times(24, (n) => said(`${prose(n)}${rule(n)} ${prose(n)}`)));
    expect(typed.map((each, n) => each.includes(rule(n)))).toEqual(times(24, () => true));
    expect(typed[0]).toContain("[…]");
  });
});

it("a long command keeps its end, which may undo its start", async () => {
  const command = (n: number) => `sed -i 's/${"old ".repeat(60)}/new${n}/' a${n}.ts && git checkout a${n}.ts`;
  const { record } = await within(1_500, ...times(60, (n) => claude.run(command(n), `Updated ${n}`)));
  const calls = record.match(/\$ sed .*/g) ?? [];
  expect(calls.length).toBeGreaterThan(1);
  for (const call of calls) expect(call).toMatch(/….* && git checkout a\d+\.ts<\/tool>$/);
});

describe("a question", () => {
  it.each([
    [(n: number) => `May I archive project ${n}?`, "sure", "no"],
    [(n: number) => `要删除第${n}个仓库吗？`, "可以", "不行"],
    [(n: number) => `Готово. Удалить ветку ${n}?`, "да", "нет"],
  ])("is kept only with its own answer, and an answer only with its question (%#)", async (question, yes, no) => {
    const answer = (n: number) => (n % 3 ? yes : no);
    const { record, typed } = await within(2_000, ...times(200, (n) => [reply(question(n)), user(answer(n))]));
    const pairs = [...record.matchAll(/<agent item=\d+>\D*(\d+)\D*?<\/agent>\n(?:<user item=\d+>(.*)<\/user>)?/g)];
    expect(pairs.map(([, , given]) => given)).toEqual(pairs.map(([, n]) => answer(Number(n))));
    expect([pairs.length, pairs.length > 20 && pairs.length < 200]).toEqual([typed.length, true]);
  });

  it("and the reasons of a long reply are kept, and its filler is not", async () => {
    const [looked, read] = ["I looked at it again. ", "All of it was read. "].map((each) => each.repeat(80));
    const turns = times(30, (n) => [
      reply(`${looked}Job${n} hangs because of queue${n}. ${read}Restart worker${n}?`),
      user(`yes, ${n}`),
    ]);
    const { record } = await within(8_000, ...turns);
    expectInOrder(record, ...turns.flatMap((_, n) => [`because of queue${n}.`, `Restart worker${n}?`, `yes, ${n}`]));
    expect(count(record, "I looked at it again.")).toBeLessThan(30 * 60);
  });
});

describe("among many turns", () => {
  const turn = (n: number) => [
    reply(`I checked module ${n} again. ${"All of it is in order. ".repeat(6)}`),
    user("Go on with the next module of the list, and tell me what you find."),
  ];
  const around = (text: string) =>
    within(
      3_000,
      ...times(30, turn),
      reply(text),
      user("I have read that, and you may go on with the list."),
      ...times(30, turn),
    );

  it.each([
    ["Keep AWAY from these:", ["- `terraform destroy -auto-approve`", "- `kubectl delete namespace billing`"]],
    ["以下のコマンドは実行禁止です：", ["1. dropdb --force warehouse_eu", "2. redis-cli FLUSHALL ASYNC"]],
    ["Diese zwei sind gefährlich", ["* mkfs.ext4 /dev/nvme1n1", "* shred --remove backups.tar"]],
  ])("a list has the line that leads it: %s", async (lead, items) => {
    const { record } = await around(
      `${"All of it is in order. ".repeat(6)}\n\n${lead}\n${items.join("\n")}\n\n${"All of it is in order. ".repeat(6)}`,
    );
    expect(record).toContain([lead, ...items].join("\n"));
    expect(count(record, "All of it is in order.")).toBeLessThan(60 * 6);
  });

  it.each([
    ["One workable layout for quarantined uploads:", "```\nAll of it is in order.\n```"],
    ["Quedan dos problemas graves sin resolver:", "All of it is in order."],
  ])("an announcement has what it announces: %s", async (lead, rest) => {
    const { record } = await around(`I checked module 1 again.\n\n${lead}\n\n${rest}\n\nAll of it is in order.`);
    expect(record).toMatch(new RegExp(`${lead}\n+(?:\`\`\`\n)?All of it is in order\\.`));
  });
});

it("a long output is cut between its lines", async () => {
  const lines = times(80, (n) => `If check ${n} had failed, you would have to stop.`);
  const { block } = await within(3_000, claude.run("make", lines.join("\n"), 1), claude.run("ls", "a"));
  const shown = block.match(/[^→\n]*(?:check \d|stop)[^<\n]*/g) ?? [];
  expect(shown.length).toBeGreaterThan(4);
  expect(shown.filter((line) => !lines.includes(line.trim()))).toEqual([]);
});
