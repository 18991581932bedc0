// What the console says of threads, against what went upstream.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { short } from "../../src/console/format.ts";
import { json, until } from "../support/process.ts";
import { append, type Entry, filler, longThread, reply, requestBody, toolStep, user } from "../support/threads.ts";
import { SUMMARY, SUMMARY_FAULTS } from "../support/upstream/index.ts";
import { agent, ask, follow, gateway, hold, open, press, printing, sees, stat } from "./support.ts";

const ROOMY = { trigger_tokens: 50_000, tail_tokens: 600 };
const SOON = { timeout: 60_000 };

test("a trace is about the last request, and the checkpoints table about each swap", async () => {
  const tenant = await gateway.setUp(ROOMY);
  const body = requestBody("chat", [...longThread(1), ...printing("The kettle is out of bounds.")]);
  const work = async (steps: number, ...first: Entry[]) => {
    append("chat", body, ...first);
    for (let step = 0; step < steps; step++)
      append("chat", body, ...toolStep(`w${body.messages.length}`, [filler(500)]));
    await json(tenant.post("chat", body, { "x-foldgate-thread": "rules" }));
    const shown = async () => (await (await tenant.admin("GET", "/threads/rules")).json()) as any;
    await until(async () => (await shown()).requests === tenant.upstream.requests.length);
  };
  const sizes = [];
  for (let fold = 0; fold < 2; fold++) {
    await work(12);
    await json(tenant.admin("POST", "/threads/rules/compact"));
    await work(1);
    sizes.unshift(
      tenant.upstream.requests
        .slice(-2)
        .map(({ tokens }) => short(tokens))
        .join(" → "),
    );
  }
  const page = await open(`${tenant.name}/threads/rules`);
  await expect.poll(() => page.locator("td").filter({ hasText: "→" }).allInnerTexts(), SOON).toEqual(sizes);

  const dialog = await ask(page, "Trace a phrase", { Phrase: "coding agent", Reason: "It forgot" });
  await sees(dialog, "The model sees it, in the system prompt.");
  expect(await dialog.locator(".fates li").count()).toBe(0);
  await dialog.getByLabel("Phrase").fill("kettle is out");
  await press(dialog, "Trace");
  await sees(dialog, "These words were lost at Checkpoint 1");
  await work(1, reply("Done."), user("Again: the kettle is out of bounds."));
  await press(dialog, "Trace");
  await sees(dialog, "The model sees it, in the recent messages.");

  // The verdict on one phrase must not stand under another.
  await dialog.getByLabel("Phrase").fill(" ");
  await press(dialog, "Trace");
  await dialog.getByRole("alert").waitFor();
  expect(await dialog.innerText()).not.toContain("The model sees it");
});

test("a phrase that a prepared checkpoint leaves out is still seen, until the swap", async () => {
  const tenant = await gateway.setUp(ROOMY);
  const work = agent(tenant, "prepared", ...printing("The kettle is out of bounds."));
  const recorded = () =>
    until(
      async () => (await json(tenant.admin("GET", "/threads/prepared"))).requests === tenant.upstream.requests.length,
    );
  await work(12);
  await recorded();
  await json(tenant.admin("POST", "/threads/prepared/compact"));
  const page = await open(`${tenant.name}/threads/prepared`);
  const dialog = await ask(page, "Trace a phrase", { Phrase: "kettle is out", Reason: "It forgot" });
  await sees(dialog, /The model sees it.*Checkpoint 1 is prepared and leaves it out/);

  await work(1);
  await recorded();
  expect(tenant.upstream.requests.at(-1)?.raw).not.toContain("kettle");
  await press(dialog, "Trace");
  await sees(dialog, "These words were lost at Checkpoint 1");
});

test("a person's thread is found among 100 by its subject and day, with an audit entry", async () => {
  const tenant = await gateway.setUp();
  const ann = await tenant.newKey("ann");
  for (let index = 0; index < 100; index++) {
    const asked = index === 3 ? "Fix the <b>rounding</b> of invoices." : `Tidy module ${index}.`;
    const body = requestBody("chat", [
      user(asked),
      reply("Done."),
      user(index === 5 ? "Now the invoices, and their rounding." : "Thanks."),
    ]);
    await json((index % 2 ? ann : tenant).post("chat", body, { "x-foldgate-thread": `session-${index}` }));
  }
  await until(async () => (await json(tenant.admin("GET", "/overview"))).totals.requests === 100);
  const day = (await json(tenant.admin("GET", "/threads/session-3"))).used_at.slice(0, 10);
  const page = await open(`${tenant.name}/threads`, undefined, { timezoneId: "UTC" });
  await page.getByLabel("Owner", { exact: true }).selectOption("ann");
  await page.getByLabel("Time").selectOption("Between dates");
  for (const label of ["First day", "Last day"]) await page.getByLabel(label).fill(day);
  await sees(page, "session-");
  expect(await page.content()).not.toContain("Tidy module");
  const listed = page.waitForRequest(/threads\?.*active_until/);
  await page.getByRole("searchbox").fill("invoices rounding");
  await listed;
  await sees(page, "No thread matches");
  await ask(page, "Search by subject", { Reason: "Ann's ticket" });
  await sees(page, "Fix the <b>rounding</b> of invoices.");
  expect(await page.locator("tbody tr").count()).toBe(2);
  await follow(page, "Fix the");
  await page.getByRole("heading", { name: "session-3" }).waitFor();
  await page.goBack();
  await sees(page, "Now the invoices");
  expect(page.url() + JSON.stringify(await page.evaluate("history.state"))).not.toContain("ticket");
  await press(page, "Hide");
  await expect.poll(() => page.content(), SOON).not.toContain("Now the");
  const { data } = await json(tenant.admin("GET", "/audit?action=thread.searched"));
  expect(data[0]).toMatchObject({ reason: "Ann's ticket", details: { owner: "ann", read: 50 } });
});

test("a summarizer's rate limit and its silence are told in words, with the threads that they hit", async () => {
  const tenant = await gateway.setUp(ROOMY);
  for (const thread of ["limited", "hanging", "untouched"]) await agent(tenant, thread)(6);
  tenant.upstream.summarize(() => new Response("Slow down", { status: 429 }), SUMMARY_FAULTS.hang);
  await tenant.admin("POST", "/threads/limited/compact");
  const hanging = json(tenant.admin("POST", "/threads/hanging/compact"));
  const page = await open(`${tenant.name}/overview`);
  const card = page.getByRole("region", { name: "Summarizer failures" });
  await sees(card.getByRole("row", { name: "limited" }), "rate limit or quota was reached");
  await sees(card.getByRole("row", { name: "hanging" }), /not answering.* after [\d.]+ s/);
  expect(await card.innerText()).not.toContain("untouched");
  await follow(card, "hanging");
  const notice = page.getByRole("status").filter({ hasText: "not answering" });
  await notice.waitFor();
  tenant.upstream.release();
  await hanging;
  await notice.waitFor({ state: "detached" });

  await page.goBack();
  await follow(card, "limited");
  await sees(page.getByRole("status"), "rate limit or quota was reached");
});

test("shadow mode's saving comes with a warning when the summarizer has no price", async () => {
  const models = [{ match: "main", price: { input: 100, output: 100 } }];
  const tenant = await gateway.setUp({ mode: "shadow", trigger_tokens: 2_000, models });
  await agent(tenant, "watched")(10);
  const page = await open(`${tenant.name}/overview`);
  await sees(page, /Shadow mode watched .* That amount is unreliable/);
  await sees(page, "which have no price: cheap.");
});

test("with no summarizer, nothing is shown as a failure", async () => {
  const models = [{ match: "*", price: { input: 0, output: 0 } }];
  const tenant = await gateway.setUp({ trigger_tokens: 2_000, summarizers: [], models });
  await agent(tenant, "plain")(10);
  const page = await open(`${tenant.name}/overview`);
  await expect.poll(() => stat(page, "Ledger-only").innerText(), SOON).toMatch(/[1-9]/);
  expect(await page.locator("main :is(.warn, .bad)").count()).toBe(0);
  await follow(page, "dev");
  await follow(page, "plain");
  await sees(page.getByRole("region", { name: "Checkpoints" }), "Ledger-only");
  expect(await page.locator("main :is(.warn, .bad)").count()).toBe(0);
});

test("the overview of one owner has that owner's figures, caps, errors and CSV", async () => {
  const models = [{ match: "*", price: { input: 100, output: 100 } }];
  const tenant = await gateway.setUp({ ...ROOMY, models, summarizer_daily_usd: 50, daily_usd: 100 });
  const ann = { ...tenant, ...(await tenant.newKey("Zoë")) };
  for (const thread of ["one", "two"]) await agent(tenant, thread)(6);
  await json(tenant.admin("POST", "/threads/one/compact"));
  await agent(ann, "hers")(2);
  tenant.upstream.reply(SUMMARY_FAULTS.serverError);
  await (await ann.post("chat", requestBody("chat", [user("Hello.")]))).text();
  await json(tenant.admin("PATCH", `/policy?owner=${encodeURIComponent("Zoë")}`, { monthly_usd: 0.01 }));
  const page = await open(`${tenant.name}/overview`);
  const today = page.locator('dt:text-is("Summarizer today") + dd');
  await sees(page, "3 threads kept");
  await expect.poll(() => today.innerText(), SOON).toMatch(/^\$0\.[1-9]\d of \$50/);

  await page.getByLabel("Owner", { exact: true }).selectOption("Zoë");
  await sees(page, "1 thread kept");
  expect(await today.innerText()).toBe("$0.00");
  await expect.poll(() => stat(page, "Errors").innerText(), SOON).toBe("1");
  await sees(page.getByRole("alert"), "Zoë's monthly cap of $0.01 is reached");
  await sees(page.getByRole("region", { name: "Spending caps" }), "The tenant's daily cap");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "CSV")]);
  const csv = readFileSync(await download.path(), "utf8");
  expect([csv[0], csv.includes("Zoë"), /\bdev\b/.test(csv)]).toEqual(["\ufeff", true, false]);
});

test.each(["is on its way", "is being summarized", "has just been done"])(
  "cancelling Compact now leaves the thread as it was, when it %s",
  async (stage) => {
    const isSlow = stage === "is being summarized";
    const tenant = await gateway.setUp(ROOMY, { summary: isSlow ? SUMMARY_FAULTS.hang : SUMMARY });
    const work = agent(tenant, "calm");
    await work(6);
    const page = await open(`${tenant.name}/threads/calm`);
    const held = isSlow
      ? undefined
      : await hold(page, "POST", "**/compact", stage.includes("way") ? "request" : "reply");
    const dialog = await ask(page, "Compact now");
    await (held?.held ?? until(() => tenant.upstream.summaryRequests.length));
    await press(dialog, "Cancel");
    await dialog.waitFor({ state: "detached" });
    tenant.upstream.release();
    await held?.release();
    await work(1);
    expect(tenant.upstream.requests.at(-1)?.raw).not.toContain("foldgate_checkpoint");
    expect(await json(tenant.admin("GET", "/threads/calm"))).toMatchObject({ checkpoints: [], compacting: false });
    await sees(page, "Not folded yet");
  },
);

test("invisible characters in revealed text are marked, and erasing warns of a running client", async () => {
  const said = "Run gnp.\u202eexe\u202c\u200f now\u{e0041}, שלום 👩\u200d💻";
  const shown = "Run gnp.U+202EexeU+202CU+200F nowU+E0041, שלום 👩\u200d💻";
  const tenant = await gateway.setUp(ROOMY, { summary: `${SUMMARY} ${said}` });
  await agent(tenant, "hidden", reply("Done."), user(said), reply("Done."), user("Go on."))(6);
  await json(tenant.admin("POST", "/threads/hidden/pins", { text: said }));
  const { checkpoint } = await json(tenant.admin("POST", "/threads/hidden/compact"));
  const page = await open(`${tenant.name}/threads/hidden/${checkpoint.id}`);
  await ask(page, "Reveal", { Reason: "A look" });
  await sees(page, "Revealed");
  await ask(page, "Read pins");
  for (const name of ["Summary", "Ledger", "Folded items", "Pins"])
    await sees(page.getByRole("region", { name }), shown);
  await sees(await ask(page, "Trace a phrase", { Phrase: "gnp" }), shown);
  expect(await page.content()).not.toMatch(/[\u202e\u200f\u{e0041}]/u);
  await page.keyboard.press("Escape");

  await follow(page, "hidden");
  await press(page, "Erase");
  await sees(page.getByRole("dialog"), /may still be running.*will send it again/);
});
