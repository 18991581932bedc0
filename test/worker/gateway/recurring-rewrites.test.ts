// Rewrites of old items, beside the other habits of clients.
import { describe, expect, it } from "vitest";
import { type Entry, filler, reply, requestBody, system, toolStep, user } from "../../support/threads.ts";
import { SUMMARY } from "../../support/upstream/index.ts";
import { json, setUp, type TestTenant, until } from "../../support/worker.ts";
import { CHECKPOINT, last, rows, TRIGGER } from "./helpers.ts";

const CLEARED = "[Old tool result content cleared]";
const NAMED = { "x-foldgate-thread": "work" };
const POLICY = { ...TRIGGER, ledger_tokens: 800 };

type Result = (step: number) => string | undefined;
const steps = (label: string, from: number, to: number, result?: Result) =>
  Array.from({ length: to - from }, (_, i) =>
    toolStep(`${label}${from + i}`, [result?.(from + i) ?? filler(400, `${label} step ${from + i}`)]),
  ).flat();
const opening = (task = "Fix the build.") => [system("You are a coding agent."), user(task)];

/** `send` returns the checkpoint, once the turn is on record and any job has ended. */
async function client(policy: object = POLICY, options: object = {}) {
  const t = await setUp(policy, options);
  let turns = 0;
  const post = async (body: object, dialect: any = "chat") => {
    const response = await t.post(dialect, body, NAMED);
    await json(response);
    turns++;
    return response.headers.get("x-foldgate-checkpoint");
  };
  const settle = () =>
    until(async () => (await rows(t, "turns")) >= turns && (await rows(t, "jobs WHERE state = 'pending'")) === 0);
  const sendBody = async (body: object, dialect?: string) => {
    const checkpoint = await post(body, dialect);
    await settle();
    return checkpoint;
  };
  const send = (entries: Entry[], fields = {}) => sendBody(requestBody("chat", entries, fields));
  const cost = async () => ({
    summaries: t.upstream.summaryRequests.length,
    waited: await rows(t, "turns WHERE waitedMs > 0"),
  });
  return { t, post, settle, send, sendBody, cost };
}

describe("edits that are no placeholders", () => {
  it.each([
    ["[default]\naws_key = AKIA1234567890", "[default]\naws_key = XXXX"],
    ["<result>FAIL: 3 tests</result>", "<result>PASS: 3 tests</result>"],
    ["removed 'prod.db'", "removed 'test.db'"],
    ["Jane Roe, 123-45-6789", "<PERSON>, <US_SSN>"],
  ])("%j to %j voids the checkpoint", async (was, is) => {
    const { send } = await client();
    const at = (n: number, text: string) => [...opening(), ...steps("a", 0, n, (s) => (s === 1 ? text : undefined))];
    const before = await send(at(12, was));
    expect(await send(at(13, is))).not.toBe(before);
  });
});

it("a call that is run again, and gives a short result, is no prune", async () => {
  const { t, send } = await client({ ...POLICY, strategy: "handoff" });
  const at = (n: number, text?: string) => [...opening(), ...steps("a", 0, n, (s) => (s === 11 ? text : undefined))];
  const before = await send(at(12));
  expect(before).toMatch(/^cmp_/);
  expect(await send(at(13, "All tests pass."))).not.toBe(before);
  expect(t.upstream.summaryRequests.at(-1)?.raw).toContain("All tests pass.");
});

it("nor is it one when the user then says the same again", async () => {
  const { t, send } = await client({ ...POLICY, strategy: "handoff" });
  const at = (text?: string) => [
    ...opening(),
    ...steps("a", 0, 12, (s) => (s === 11 ? text : undefined)),
    user("Go on."),
  ];
  const before = await send(at());
  expect(before).toMatch(/^cmp_/);
  expect(await send([...at("All tests pass."), ...steps("b", 12, 13)])).not.toBe(before);
  expect(t.upstream.summaryRequests.at(-1)?.raw).toContain("All tests pass.");
});

describe("a prune keeps the checkpoint", () => {
  const pruned: Result = (step) => (step === 1 || step === 6 ? CLEARED : undefined);
  it("after three sub-agents ran under the same id", async () => {
    const { send } = await client();
    const before = await send([...opening(), ...steps("a", 0, 12)]);
    for (const name of ["x", "y", "z"]) await send([...opening(`Explore ${name}`), ...steps(name, 0, 13, () => "ok")]);
    expect(await send([...opening(), ...steps("a", 0, 13, pruned)])).toBe(before);
  });

  it.each([false, true])("after an undo: %s", async (undoes) => {
    const { send, cost } = await client();
    const common = (result?: Result) => [...opening(), ...steps("a", 0, 3, result)];
    await send(common());
    if (undoes) await send([...common(), ...steps("undone", 3, 17, () => "ok")]);
    let before = null;
    for (let n = 4; n <= 16; n++) before = await send([...common(), ...steps("b", 3, n)]);
    expect(before).toMatch(/^cmp_/);
    expect(await send([...common(pruned), ...steps("b", 3, 17, pruned)])).toMatch(/^cmp_/);
    expect((await cost()).waited).toBe(0);
  });

  it("when the last message is a reminder that moves", async () => {
    const { send } = await client();
    const reminder = user("<system-reminder>Keep your todo list current.</system-reminder>");
    const before = await send([...opening(), ...steps("a", 0, 12), reminder]);
    expect(await send([...opening(), ...steps("a", 0, 13), reminder])).toBe(before);
    expect(await send([...opening(), ...steps("a", 0, 14, pruned), reminder]), "pruned").toBe(before);
  });

  it("when only a result's image is dropped", async () => {
    const { sendBody } = await client();
    const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "iVBORw0KGgo=" } };
    const at = (n: number, kept: boolean) => {
      const body = requestBody("messages", [...opening(), ...steps("a", 0, n)]);
      body.messages[4].content[0].content = [{ type: "text", text: "Clicked." }, ...(kept ? [image] : [])];
      return body;
    };
    const before = await sendBody(at(12, true), "messages");
    expect(await sendBody(at(13, false), "messages")).toBe(before);
  });
});

it("two conversations under one id that open alike are each summarized with their own head", async () => {
  const { t, post, settle, send } = await client();
  const at = (name: string, n: number) => [
    ...opening(`Task of ${name}.`),
    reply("Ok."),
    user("Go."),
    ...steps(name, 0, n),
  ];
  await send(at("alpha", 0));
  await send(at("beta", 0));
  for (let n = 1; n <= 10; n++) {
    await Promise.all(["alpha", "beta"].map((name) => post(requestBody("chat", at(name, n)))));
    await settle();
  }
  const seen = t.upstream.summaryRequests.map(({ raw }) => [
    /(alpha|beta) step 1 /.exec(raw)?.[1],
    /Task of (\w+)/.exec(raw)?.[1],
  ]);
  expect(seen.length).toBeGreaterThan(1);
  expect(seen.filter(([whose, head]) => whose !== head)).toEqual([]);
}, 60_000);

it("a pointer at a pruned result is not told that the placeholder is the result", async () => {
  const { t, send } = await client();
  const read = (id: string, text: string): Entry[] => [
    { role: "assistant", calls: [{ id, name: "read_file", args: { path: "src/a.ts" } }] },
    { role: "tool", results: [{ id, text }] },
  ];
  await send([...opening(), ...read("r1", filler(200, "the file")), ...steps("a", 0, 12)]);
  await send([
    ...opening(),
    ...read("r1", CLEARED),
    ...steps("a", 0, 12),
    ...read("r2", "File unchanged since last read."),
  ]);
  expect(last(t).body.messages.at(-1).content).not.toContain(CLEARED);
});

describe("recurring rewrites", () => {
  it("keep the operator's pins", async () => {
    const { t, send } = await client();
    const at = (n: number) => [...opening(), ...steps("a", n - 30, n)];
    await send(at(30));
    await json(t.admin("POST", "/threads/work/pins", { text: "Never push on a Friday." }));
    const has = [];
    for (let n = 31; n < 37; n++) {
      await send(at(n));
      has.push(last(t).raw.includes(CHECKPOINT) && last(t).raw.includes("Friday"));
    }
    expect(has).not.toContain(false);
  }, 60_000);

  it("are bounded behind a checkpoint that still applies", async () => {
    const play = async (cuts: boolean) => {
      const { t, send, cost } = await client();
      for (let n = 12; n < 42; n++) {
        const short: Result = (s) =>
          cuts && s >= 12 && s < n - 3 ? filler(400, `a step ${s}`).slice(0, 900) : undefined;
        await send([...opening(), ...steps("a", 0, n, short)]);
      }
      const read = t.upstream.summaryRequests.reduce((all, seen) => all + seen.tokens, 0);
      const told = (await json(await t.admin("GET", "/audit"))).data.some((e: any) => e.action === "thread.rewritten");
      return { ...(await cost()), read, told };
    };
    const [plain, cut] = [await play(false), await play(true)];
    expect(cut.told || cut.read <= 2 * plain.read, JSON.stringify({ plain, cut })).toBe(true);
  }, 60_000);

  it.each([
    ["a window of five large messages", (n: number) => chat(n - 2, n, 2_500)],
    [
      "a window with two notes that move",
      (n: number) => [...chat(n - 12, n, 400), system(`Now: ${n}`), user("Be brief.")],
    ],
    [
      "a window whose last question carries retrieved text",
      (n: number) => [...chat(n - 12, n, 400).slice(0, -1), system(`Found: ${n}`), user(`Q${n}`)],
    ],
  ])(
    "are bounded in %s",
    async (_, at) => {
      const { send, cost } = await client();
      for (let n = 20; n < 32; n++) await send([system("Chat."), ...at(n)]);
      const spent = await cost();
      expect(spent.waited, JSON.stringify(spent)).toBeLessThanOrEqual(4);
    },
    60_000,
  );
});

function chat(from: number, to: number, tokens: number): Entry[] {
  const said = Array.from({ length: to - from }, (_, i) => [
    user(filler(tokens / 2, `question ${from + i}`)),
    reply(filler(tokens / 2, `answer ${from + i}`)),
  ]);
  return [...said.flat(), user(filler(tokens / 2, `question ${to}`))];
}

describe("side requests", () => {
  it("one that appends a question to the history leaves the thread's model alone", async () => {
    const { t, send } = await client();
    const history = [...opening(), ...steps("a", 0, 3)];
    await send(history);
    await send([...history, reply("Done."), user("Give this conversation a title.")], { model: "cheap" });
    expect(await rows(t, "turns WHERE side = 1")).toBe(1);
    await until(async () => (await json(t.admin("GET", "/threads"))).data[0]?.requests === 2);
    expect((await json(t.admin("GET", "/threads/work"))).model).toBe("main");
  }, 40_000);

  it("a smaller new conversation with a moving reminder becomes the thread's own", async () => {
    const { t, send } = await client({});
    await send([...opening("Old task."), ...steps("old", 0, 30)]);
    for (let n = 1; n <= 10; n++)
      await send([...opening("New task."), ...steps("new", 0, n), user("<reminder>Go on.</reminder>")]);
    expect(await exported(t)).toContain("New task.");
    expect(await rows(t, "turns WHERE side = 1")).toBe(1);
  });
});

async function exported(t: TestTenant) {
  const response = await t.admin("POST", "/threads/work/export", { reason: "A review of the thread" });
  expect(response.status).toBe(200);
  return response.text();
}

it("an export has the head that the newest history had", async () => {
  const { t, send } = await client();
  const at = (task: string, n: number) => [...opening(task), ...steps("a", 0, n)];
  await send(at("Fix the build for Zebulon.", 2));
  await send(at("Fix the build, and never push.", 3));
  expect(await exported(t)).toContain("never push");
});

it.each(["alone", "with a moving reminder"])(
  "a clock %s, in streams sent back to back, is summarized as usual",
  async (how) => {
    const t = await setUp(POLICY);
    const end = how !== "with a moving reminder" ? [] : [user("<reminder>Go on.</reminder>")];
    for (let n = 1; n <= 40; n++) {
      const body = requestBody("chat", [...opening(`10:${n}. Fix it.`), ...steps("a", 0, n), ...end], { stream: true });
      await (await t.post("chat", body, NAMED)).text();
    }
    expect(last(t).raw).toContain(SUMMARY);
    expect(t.upstream.summaryRequests.length).toBeLessThanOrEqual(8);
  },
  60_000,
);
