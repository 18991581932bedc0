import { expect, test } from "vitest";
import { ADMIN_TOKEN, json, until } from "../support/process.ts";
import { agent, follow, gateway, open, press, sees } from "./support.ts";

test("a wrong token is refused, a linked one leaves the address, and signing out forgets it", async () => {
  const tenant = await gateway.setUp();
  const page = await open(`${tenant.name}/keys`, "wrong-token");
  await sees(page, "You were signed out.");
  await page.getByLabel("Admin token").fill(tenant.key);
  await press(page, "Sign in");
  await page.getByRole("alert").waitFor();

  await page.goto(`${gateway.url}/console#token=${ADMIN_TOKEN}`);
  await sees(page, "operator");
  expect(page.url()).not.toContain(ADMIN_TOKEN);
  await press(page, "Sign out");
  await page.getByLabel("Admin token").waitFor();
  expect(await page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")).toBe('[{},{},""]');
});

test("an admin key sees its own tenant only, and is signed out when it is revoked", async () => {
  const [tenant, other] = [await gateway.setUp(), await gateway.setUp()];
  const { key, keyId } = await tenant.newKey("on-call", { role: "admin" });
  const page = await open("", key);
  await sees(page, "admin:on-call");
  expect(await page.getByLabel("Tenant").locator("option").allInnerTexts()).toEqual([tenant.name]);
  await page.goto(`${gateway.url}/console#/${other.name}/threads`);
  await sees(page.getByRole("alert"), `belongs to the tenant ${tenant.name}`);
  await json(tenant.admin("DELETE", `/keys/${keyId}`));
  await sees(page, "You were signed out.");
});

test("a page shows that it is loading, then an error, and recovers", async () => {
  const tenant = await gateway.setUp();
  const page = await open(`${tenant.name}/audit`);
  const { promise: held, resolve: release } = Promise.withResolvers<void>();
  await page.route("**/keys?*", (route) => held.then(() => route.abort()), { times: 1 });
  await follow(page, "Keys");
  await page.getByRole("heading", { name: "Keys" }).waitFor();
  await page.getByRole("status", { name: "Loading" }).waitFor();
  release();
  await sees(page, "The gateway cannot be reached.");
  await press(page, "Try again");
  await page.getByRole("cell", { name: "dev" }).waitFor();
});

test("the keyboard opens a dialog, and gets its place back afterwards", async () => {
  const page = await open(`${(await gateway.setUp()).name}/keys`);
  await sees(page, "Revoke");
  await page.keyboard.press("Tab");
  expect(await page.locator(":focus").innerText()).toBe("New key");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type("typed");
  expect(await page.getByLabel("Name").inputValue()).toBe("typed");
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await page.locator(":focus").innerText()).toBe("New key");
});

test("no page is wider than a phone, even with long names", async () => {
  const tenant = await gateway.setUp({ trigger_tokens: 3_000, reminder: "x".repeat(300) });
  const thread = "long".repeat(40);
  await agent({ ...tenant, ...(await tenant.newKey("名".repeat(100))) }, thread)(14);
  await json(tenant.admin("POST", "/plaintext", { reason: "y".repeat(500) }));
  const { id } = await until(async () => (await json(tenant.admin("GET", `/threads/${thread}`))).checkpoints[0]);
  const page = await open(tenant.name, undefined, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  for (const address of [
    "overview",
    "threads",
    `threads/${thread}`,
    `threads/${thread}/${id}`,
    "policy",
    "policy?view=history",
    "keys",
    "audit",
  ]) {
    await page.goto(`${gateway.url}/console#/${tenant.name}/${address}`);
    await page.reload();
    await page.getByRole("timer").waitFor();
    await page.waitForFunction("!document.querySelector('.skeleton')");
    expect(await page.evaluate("document.documentElement.scrollWidth"), address).toBe(360);
  }
});
