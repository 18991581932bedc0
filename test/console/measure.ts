// Times how long the console takes to open a long thread and a large tenant, both made by real requests.
// Making them takes minutes: pass a folder to keep them for the next run.
import { ADMIN_TOKEN, json, startGateway, until } from "../support/process.ts";
import { append, filler, longThread, requestBody, toolStep } from "../support/threads.ts";
import { launchBrowser } from "./browser.ts";

const REQUESTS = 5_000;
const THREADS = 10_000;
const RUNS = 9;

const gateway = await startGateway({ folder: process.argv[2] });

async function fill() {
  const tenant = await gateway.setUp({ trigger_tokens: 10_000 }, { record: false });
  const body = requestBody("chat", longThread(0));
  for (let step = 0; step < REQUESTS; step++) {
    await json(tenant.post("chat", body, { "x-foldgate-thread": "long" }));
    append("chat", body, ...toolStep(step, [filler(30, step)]));
  }
  for (let thread = 1; thread < THREADS; thread++) {
    await json(tenant.post("chat", requestBody("chat", longThread(1, 20)), { "x-foldgate-thread": `short-${thread}` }));
  }
  await until(async () => (await json(tenant.admin("GET", "/overview"))).threads === THREADS);
  return tenant.name;
}

const tenant = (await json(gateway.admin("GET", "/tenants"))).data[0]?.name ?? (await fill());
const { threads } = await json(gateway.admin("GET", `/tenants/${tenant}/overview`));
const { requests, checkpoints } = await json(gateway.admin("GET", `/tenants/${tenant}/threads/long`));
console.log(`${threads} threads; the long one has ${requests} requests and ${checkpoints.length} checkpoints`);

const browser = await launchBrowser();
for (const [name, path, drawn] of [
  ["Long thread", "threads/long?", "canvas"],
  ["Thread list", "threads?", "tbody tr"],
  ["Search that reads every thread", "threads?search=long&", "tbody tr"],
  ["Overview", "overview?", "canvas"],
]) {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    // A new context each time, so that nothing is cached and signing in is counted.
    const page = await browser.newPage();
    await page.goto(`${gateway.url}/console#/${tenant}/${path}token=${ADMIN_TOKEN}`, { waitUntil: "commit" });
    const painted = await page.waitForFunction(
      (selector) => document.querySelector(selector) && performance.now(),
      drawn,
    );
    times.push(Math.round(Number(await painted.jsonValue())));
    await page.close();
  }
  times.sort((a, b) => a - b);
  console.log(`${name}: median ${times[RUNS >> 1]} ms, slowest ${times.at(-1)} ms`);
}
await browser.close();
await gateway.close();
