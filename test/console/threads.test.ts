import { expect, test } from "vitest";
import { ADMIN_TOKEN, json, until } from "../support/process.ts";
import { reply, user } from "../support/threads.ts";
import { SUMMARY, SUMMARY_FAULTS } from "../support/upstream/index.ts";
import { agent, ask, follow, gateway, open, press, printing, sees, stat } from "./support.ts";

const MARKUP = `<script>window.ran = true</script><img src=x onerror="window.ran = true"> 日本語 🙂`;

test("sign in, edit the policy, watch a thread fold, reveal its checkpoint and find the audit entry", async () => {
  const tenant = await gateway.setUp({}, { summary: `${SUMMARY} The page holds <b>bold</b> text.` });
  const page = await open(`${tenant.name}/policy`, null);
  await page.getByLabel("Admin token").fill(ADMIN_TOKEN);
  await press(page, "Sign in");

  await page.getByLabel("Trigger", { exact: true }).fill("6,000");
  await press(page, "Save");
  await sees(page, "Saved as version 2");
  expect((await json(tenant.admin("GET", "/policy"))).effective.trigger_tokens).toBe(6_000);

  await follow(page, "Threads");
  await sees(page, "No threads yet");
  const work = agent(tenant, "<b>checkout</b>", reply("Noted."), user(MARKUP), reply("Noted."), user("Go on."));
  await work(2);
  await follow(page, "<b>checkout</b>");
  await sees(page, "Not folded yet");
  await work(26);
  await sees(page, "In use");

  const { series, checkpoints } = await until(async () => {
    const facts = await json(tenant.admin("GET", `/threads/${encodeURIComponent("<b>checkout</b>")}`));
    return facts.requests === 28 && facts;
  });
  await expect.poll(() => stat(page, "Requests").innerText(), { timeout: 60_000 }).toBe("28");
  const swap = series.find((point) => point.swap);
  await page.getByRole("application").press("Home");
  for (let request = 1; request < swap.request; request++) {
    await sees(page.locator(".tooltip"), new RegExp(`^Request ${request}$`));
    await page.keyboard.press("ArrowRight");
  }
  await sees(page, /Checkpoint \d+ was swapped in/);
  expect(await page.locator(".tooltip").innerText()).toContain(swap.tokens.toLocaleString("en-US"));

  const { x, y, width } = await until(() => page.locator(".u-over").boundingBox());
  await page.mouse.move(x + width / 2, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width - 5, y + 20, { steps: 3 });
  await page.mouse.up();
  await page.getByRole("application").press("Home");
  await sees(page.locator(".tooltip"), /^Request 1[45]$/);
  await press(page, "Reset zoom");
  await page.getByRole("application").press("Home");
  await sees(page.locator(".tooltip"), /^Request 1$/);

  await follow(page, "Checkpoint 1");
  await sees(page, "This checkpoint is sealed");
  expect(await stat(page, "Policy").innerText()).toBe("v2");
  expect(await page.content()).not.toContain("window.ran");
  await ask(page, "Reveal", { Reason: "Checking <i>the</i> fold" });
  await sees(page.getByRole("region", { name: "Summary" }), "The page holds <b>bold</b> text.");
  await sees(page.getByRole("region", { name: "Ledger" }), MARKUP);
  await sees(page.getByRole("region", { name: "Folded items" }), MARKUP);
  expect(await page.locator("main :is(script, img), pre b").count()).toBe(0);
  expect(await page.evaluate("window.ran")).toBeUndefined();

  await follow(page, "Audit log");
  await sees(page, "Verified.");
  await page.getByLabel("Action").selectOption("Reveals");
  await expect.poll(() => page.locator("tbody tr").count(), { timeout: 60_000 }).toBe(1);
  const entry = await page.locator("tbody tr").innerText();
  expect(entry).toContain("Checking <i>the</i> fold");
  expect(entry).toContain(checkpoints[0].id);
  expect(gateway.logs.join("\n")).not.toContain(ADMIN_TOKEN);
});

test("trace a lost phrase, pin it, rebuild, and erase the thread", async () => {
  const tenant = await gateway.setUp({ trigger_tokens: 50_000, tail_tokens: 600 });
  await agent(tenant, "rules", ...printing("The kettle (left) is out of bounds."))(30);
  const page = await open(`${tenant.name}/threads/rules`);
  await ask(page, "Compact now");
  await page.getByRole("heading", { name: "Checkpoint 1" }).waitFor();
  await sees(page, "Prepared");

  const traced = await ask(page, "Trace a phrase", { Phrase: "KETTLE  (left)", Reason: "It forgot" });
  await sees(traced, /The model sees it.* Checkpoint 1 is prepared and leaves it out/);
  expect(await traced.locator("mark").innerText()).toBe("kettle (left)");
  await page.keyboard.press("Escape");

  await ask(page, "Pin text", { Text: "Leave the kettle (left) alone." });
  await sees(page, /Sealed, \d+ tokens/);
  await ask(page, "Rebuild");
  await page.getByRole("heading", { name: "Checkpoint 2" }).waitFor();
  await sees(await ask(page, "Trace a phrase", { Phrase: "kettle (left)" }), "in a pin");
  await page.keyboard.press("Escape");

  await ask(page, "Reveal");
  await sees(page, "50 shown");
  await press(page, "Reveal more");
  await sees(page, "Item 55");
  await ask(page, "Read pins");
  await sees(page.getByRole("region", { name: "Pins" }), "Leave the kettle (left) alone.");
  await ask(page, "Remove");
  await page.getByRole("region", { name: "Pins" }).waitFor({ state: "detached" });

  await follow(page, "rules");
  await ask(page, "Erase");
  await sees(page, "No threads yet");
  expect((await tenant.admin("GET", "/threads/rules")).status).toBe(404);
});

test("the overview turns from set-up to figures, and shows a summarizer's failures", async () => {
  const models = [{ match: "*", price: { input: 100, output: 100 } }];
  const tenant = await gateway.setUp({ trigger_tokens: 2_000, models }, { summary: SUMMARY_FAULTS.empty });
  const page = await open(`${tenant.name}/overview`);
  await sees(page, `base_url = "${gateway.url}/v1"`);
  await agent(tenant, "failing")(12);
  const figures = async () => {
    const { totals } = await json(tenant.admin("GET", "/overview"));
    const shown = await Promise.all(
      ["Net saving", "Ledger-only", "Summarizer failures"].map((label) => stat(page, label).innerText()),
    );
    const wanted = [
      totals.net_saving_usd.toLocaleString("en-US", { style: "currency", currency: "USD" }),
      totals.ledger_only,
      totals.summarizer_failures,
    ];
    return totals.requests === 12 && totals.ledger_only > 0 && shown.join() === wanted.join();
  };
  await until(figures);

  await follow(page, "dev");
  await follow(page, "failing");
  await sees(page.getByRole("region", { name: "Checkpoints" }), "Ledger-only");
  await sees(page.getByRole("region", { name: "Summarizer failures" }), "cheap");
});

test("threads are paged, and found by id, owner and time", async () => {
  const tenant = await gateway.setUp();
  const other = { ...tenant, ...(await tenant.newKey("équipe & 東京")) };
  await Promise.all(Array.from({ length: 26 }, (_, index) => agent(tenant, `task-${index}`)(1)));
  await agent(other, "theirs")(1);
  const page = await open(`${tenant.name}/threads`);
  const rows = (count: number) => expect.poll(() => page.locator("tbody tr").count(), { timeout: 60_000 }).toBe(count);
  await rows(25);
  await press(page, "Next");
  await rows(2);
  await page.getByRole("searchbox").fill("task-2");
  await rows(7);
  await page.getByLabel("Owner", { exact: true }).selectOption("équipe & 東京");
  await follow(page, "Clear the filters");
  await rows(25);
  await page.getByLabel("Owner", { exact: true }).selectOption("équipe & 東京");
  await page.getByLabel("Time").selectOption("Last hour");
  await page.reload();
  await rows(1);
  await page.getByLabel("Time").selectOption("Between dates");
  await page.getByLabel("Last day").fill("2020-01-01");
  await sees(page, "No thread matches");
});
