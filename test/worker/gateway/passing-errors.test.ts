// A refusal that gives no reason may be a passing one, or an overflow in words that the gateway does not know.
import { describe, expect, it } from "vitest";
import { DIALECTS, reply, replyItems, requestBody, user } from "../../support/threads.ts";
import { type Dialect, type Seen, SUMMARY } from "../../support/upstream/index.ts";
import { json, setUp, until } from "../../support/worker.ts";
import { agent, CHECKPOINT, itemsOf, last } from "./helpers.ts";

/** Only a checkpoint with the policy's room has all of these whole. */
const REQUIREMENTS = Array.from({ length: 12 }, (_, table) =>
  Array.from({ length: 14 }, (_, n) => `Column ${n} of table ${table} must keep ${n + table} decimals.`).join(" "),
);
const refuse = () => Response.json({ error: { message: "Provider returned error" } }, { status: 400 });
const WISHES = {
  chat: [{ type: "compaction" }],
  responses: [{ type: "compaction" }],
  messages: { edits: [{ type: "compact_20260112" }] },
};

/** A thread of about 5,000 tokens, far below its trigger. A client that `holds` items drops its history for each. */
async function start(dialect: Dialect, holds: boolean, options = {}) {
  const t = await setUp({ trigger_tokens: 40_000 }, options);
  const a = agent(t, dialect, holds ? { context_management: WISHES[dialect] } : {});
  for (const [n, text] of REQUIREMENTS.entries()) a.grow(1, 100).add(reply(`Part ${n} is done.`), user(text));
  let [answered, steps] = [0, 0];
  /** Adds steps and sends them, while the upstream refuses so many calls. */
  async function turn({ refusals = 0, grow = 1, tokens = 20 } = {}) {
    const calls = t.upstream.requests.length;
    t.upstream.reply(...Array(refusals).fill(refuse));
    a.grow(grow, tokens);
    for (const item of itemsOf(a.body)) if (item.id && item.type !== "compaction") item.id = `id_${steps++}`;
    const response = await a.post();
    const answer: any = await response.json();
    const item = answer.compaction ?? (answer.output ?? answer.content)?.find(({ type }: any) => type === "compaction");
    if (item && holds) {
      const own = itemsOf(requestBody(dialect, [user("Go on.")]));
      itemsOf(a.body).splice(
        0,
        Infinity,
        ...(dialect === "chat" ? [item] : []),
        ...replyItems(dialect, answer),
        ...own,
      );
    }
    if (response.ok) answered++;
    await until(async () => (await a.facts())?.requests === answered);
    const { raw } = last(t);
    return {
      status: response.status,
      retry: response.headers.get("x-foldgate-retry"),
      calls: t.upstream.requests.length - calls,
      folded: raw.includes(CHECKPOINT),
      handed: holds && !!item,
      requirements: REQUIREMENTS.filter((text) => raw.includes(text)).length,
    };
  }
  await turn();
  return { t, a, turn };
}

const WHOLE = { status: 200, retry: null, calls: 1, folded: false, handed: false, requirements: 12 };
const PAST_CEILING = { grow: 90, tokens: 1_000 };

describe.each(DIALECTS.flatMap((dialect) => [false, true].map((holds) => ({ dialect, holds }))))(
  "a $dialect client that holds summary items: $holds",
  ({ dialect, holds }) => {
    it("pays nothing for one passing 400", async () => {
      const { t, a, turn } = await start(dialect, holds);
      expect(await turn({ refusals: 1 })).toMatchObject({ ...WHOLE, retry: "unexplained", calls: 2 });
      expect(t.upstream.requests.at(-2)?.raw).toBe(last(t).raw);
      expect(await turn()).toMatchObject(WHOLE);
      expect([t.upstream.summaryRequests, (await a.facts()).checkpoints]).toEqual([[], []]);
    });

    it.each([
      { refusals: 2, outcome: { status: 200, retry: "unexplained, overflow" } },
      { refusals: 3, outcome: { status: 400 } },
    ])("is starved by $refusals in a row for that request only", async ({ refusals, outcome }) => {
      const { t, turn } = await start(dialect, holds);
      t.upstream.summarize(`${SUMMARY} A starved summary.`);
      const starved = await turn({ refusals });
      expect(starved).toMatchObject({ ...outcome, calls: 3, folded: true, handed: false });
      expect(starved.requirements).toBeLessThan(12);
      expect(await turn()).toMatchObject(WHOLE);

      expect(await turn(PAST_CEILING)).toMatchObject({ ...WHOLE, folded: true, handed: holds });
      const read = t.upstream.summaryRequests.slice(1).map(({ raw }) => raw);
      expect(REQUIREMENTS.filter((text) => read.join().includes(text))).toEqual(REQUIREMENTS);
      expect(read.join() + last(t).raw).not.toContain("A starved summary.");
      expect(await turn()).toMatchObject({ ...WHOLE, folded: true });
      expect(t.upstream.rejections).toEqual([]);
    });

    it("does not get the checkpoint that three in a row have left, as it reaches the trigger", async () => {
      const { a, turn } = await start(dialect, holds);
      await turn({ refusals: 3 });
      const turns = [];
      while (!turns.at(-1)?.folded) {
        turns.push(await turn({ grow: 4, tokens: 1_000 }));
        await until(async () => !(await a.facts()).compacting);
      }
      expect(turns.filter(({ requirements }) => requirements < 12)).toEqual([]);
    });

    it("recovers from a real overflow in unknown words, and then is no longer refused", async () => {
      const { t, turn } = await start(dialect, holds, {
        reply: (seen: Seen) => (seen.tokens > 7_000 ? refuse() : "Fine."),
      });
      const recovered = { status: 200, retry: "unexplained, overflow", calls: 3, folded: true };
      expect(await turn({ grow: 5, tokens: 1_000 })).toMatchObject({ ...recovered, handed: false });
      expect(await turn()).toMatchObject({ ...recovered, handed: holds });
      for (let more = 0; more < 3; more++) expect(await turn()).toMatchObject({ status: 200, calls: 1, folded: true });
      expect(t.upstream.summaryRequests).toHaveLength(1);

      // At the next overflow the fold stays at once, since the request before it had a tight one too.
      expect(await turn({ grow: 9, tokens: 1_000 })).toMatchObject({ ...recovered, handed: holds });
      expect(await turn()).toMatchObject({ status: 200, calls: 1, folded: true });

      // Once the upstream takes more, the next fold has all that the tight ones left out.
      t.upstream.options.reply = "Fine.";
      expect(await turn(PAST_CEILING)).toMatchObject({ status: 200, folded: true, requirements: 12 });
      expect(t.upstream.rejections).toEqual([]);
    });
  },
);

it("gives a client that asks for compaction after two in a row a checkpoint with the policy's room", async () => {
  const { t, a, turn } = await start("responses", false);
  await turn({ refusals: 2 });
  const { output } = await json(t.post("/v1/responses/compact", a.body, { "x-foldgate-thread": "work" }));
  a.body.input = output;
  expect(await turn()).toMatchObject({ status: 200, folded: true, requirements: 12 });
});

it("takes the thinking that was signed over a starved request back to the whole history", async () => {
  const { t, a } = await start("messages", false);
  t.upstream.reply(refuse, refuse, { text: "Fine.", reasoning: "A thought over little." });
  const { reply: answer } = await a.grow(1, 20).send();
  a.body.messages.push(...replyItems("messages", answer));
  const response = await a.add(user("Go on.")).post();
  await json(response);
  expect([response.headers.get("x-foldgate-checkpoint"), last(t).raw.includes(REQUIREMENTS[0])]).toEqual([null, true]);
});
