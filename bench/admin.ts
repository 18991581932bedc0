// Times the admin API on a long thread and on a tenant of many threads, both made through the gateway.
// Usage: node scripts/node.mjs bench/admin.ts [REQUESTS] [THREADS]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json, startGateway, until } from "../test/support/process.ts";
import { append, filler, longThread, requestBody, toolStep } from "../test/support/threads.ts";

const [requests = 5_000, threads = 10_000] = process.argv.slice(2).map(Number);
const folder = mkdtempSync(join(tmpdir(), "foldgate-bench-"));
const gateway = await startGateway({ folder });

async function time(label: string, call: () => Promise<Response>, runs = 5) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const began = performance.now();
    const response = await call();
    const text = await response.text();
    if (!response.ok) throw new Error(`${label}: ${text}`);
    times.push(Math.round(performance.now() - began));
  }
  console.log(`${label}: first ${times[0]} ms, median ${times.sort((a, b) => a - b)[runs >> 1]} ms`);
}

async function longOne() {
  const t = await gateway.setUp({ trigger_tokens: 10_000 }, { record: false });
  const body = requestBody("chat", longThread(1));
  for (let step = 1; step <= requests; step++) {
    append("chat", body, ...toolStep(step, [`${filler(60, `step ${step}`)} проверка 构建`]));
    await json(t.post("chat", body, { "x-foldgate-thread": "long" }));
  }
  await gateway.restart();
  const post = (path: string, fields = {}) => t.admin("POST", `/threads/long${path}`, { reason: "bench", ...fields });
  await time("show", () => t.admin("GET", "/threads/long"));
  const { checkpoints, items } = await json(t.admin("GET", "/threads/long"));
  console.log(`(${requests} requests, ${items} items, ${checkpoints.length} checkpoints)`);
  await time("reveal", () => post(`/checkpoints/${checkpoints.at(-1).id}/reveal`));
  await time("why, a rare phrase", () => post("/why", { phrase: "step 7 1:" }));
  await time("why, a phrase in every step", () => post("/why", { phrase: "ПРОВЕРКА" }));
  await time("export", () => post("/export"));
}

async function many() {
  const t = await gateway.setUp({}, { record: false });
  const body = requestBody("chat", longThread(1, 20));
  const count = async () => (await json(t.admin("GET", "/overview"))).threads;
  for (let made = 1; made <= threads; made++) {
    await json(t.post("chat", body, { "x-foldgate-thread": `thread-${made}` }));
  }
  await until(async () => (await count()) === threads);
  await gateway.restart();
  console.log(`(${threads} threads)`);
  for (const path of ["/threads", "/threads?search=thread-7x", "/threads/thread-7", "/overview", "/usage"]) {
    await time(path, () => t.admin("GET", path));
  }
  await time("delete the tenant", () => t.admin("DELETE"), 1);
}

try {
  if (requests > 0) await longOne();
  if (threads > 0) await many();
} finally {
  await gateway.close();
  rmSync(folder, { recursive: true });
}
