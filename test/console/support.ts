import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { ADMIN_TOKEN, type Gateway, json, startGateway, type TestTenant, until } from "../support/process.ts";
import { append, type Entry, filler, longThread, requestBody, toolStep } from "../support/threads.ts";
import { launchBrowser } from "./browser.ts";

export let gateway: Gateway;
let browser: Browser;

beforeAll(async () => {
  [gateway, browser] = await Promise.all([startGateway(), launchBrowser()]);
});
afterAll(() => Promise.all([browser?.close(), gateway?.close()]));

/**
 * Opens `#/ADDRESS` from a sign-in link. The test fails if the page throws, breaks its content security policy, calls
 * another host or puts the token in a URL.
 */
export async function open(
  address: string,
  token: string | null = ADMIN_TOKEN,
  { baseURL = gateway.url, ...options }: BrowserContextOptions = {},
) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, ...options });
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
  });
  page.on("request", (request) => {
    const [url] = request.url().split("#");
    if (!url.startsWith(`${baseURL}/`) || url.includes(token ?? ADMIN_TOKEN)) faults.push(url);
  });
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${baseURL}/console#/${address}${token ? `?token=${token}` : ""}`);
  return page;
}

export const press = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true }).click();
export const follow = (within: Page | Locator, name: string) => within.getByRole("link", { name }).first().click();
export const sees = (within: Page | Locator, text: string | RegExp) => within.getByText(text).first().waitFor();
export const stat = (page: Page, label: string) => page.locator(`dt:text-is("${label}") + .value`);

/** Opens a dialog by its button, fills it by label and submits it. */
export async function ask(page: Page, button: string, fields: Record<string, string> = {}) {
  await press(page, button);
  const dialog = page.getByRole("dialog");
  for (const [label, text] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(text);
  await dialog.locator("[type=submit]").click();
  return dialog;
}

/** Holds up the page's next such request, on its way to the gateway or on its way back, until `release` is called. */
export async function hold(page: Page, method: string, url: string, leg: "request" | "reply") {
  const [held, released, status] = [
    Promise.withResolvers<void>(),
    Promise.withResolvers<void>(),
    Promise.withResolvers<number>(),
  ];
  let isTaken = false;
  await page.route(url, async (route) => {
    const request = route.request();
    if (isTaken || request.method() !== method) return route.fallback();
    isTaken = true;
    // Sent from here, so that it arrives even if the page has given up on it.
    const send = () =>
      fetch(request.url(), {
        method,
        headers: { authorization: request.headers().authorization },
        body: request.postData(),
      });
    const early = leg === "reply" ? await send() : undefined;
    held.resolve();
    await released.promise;
    const response = early ?? (await send());
    await route.fulfill({ status: response.status, json: await response.json() });
    status.resolve(response.status);
  });
  return {
    held: held.promise,
    /** Gives the gateway's status. */
    release() {
      released.resolve();
      return status.promise;
    },
  };
}

/** An agent at work on one thread. Each call of the result sends `steps` requests, and waits until they are listed. */
export function agent(tenant: TestTenant, thread: string, ...opening: Entry[]) {
  const body = requestBody("chat", [...longThread(1, 100), ...opening]);
  let sent = 0;
  return async (steps: number) => {
    for (const last = sent + steps; sent < last; sent++) {
      append("chat", body, ...toolStep(`${sent}_more`, [filler(500, `work ${sent}`)]));
      await json(tenant.post("chat", body, { "x-foldgate-thread": thread }));
    }
    await until(async () => (await tenant.admin("GET", `/threads/${encodeURIComponent(thread)}`)).ok);
  };
}

/** A step with `text` deep in a command's output, which no ledger keeps. A file's text would be kept in the working set. */
export const printing = (text: string): Entry[] => [
  { role: "assistant", calls: [{ id: "call_log", name: "shell", args: { cmd: "git log" } }] },
  { role: "tool", results: [{ id: "call_log", text: `${filler(400, "above")}\n${text}\n${filler(400, "below")}` }] },
];
