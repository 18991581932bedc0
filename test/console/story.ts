// A made-up team's day, played through a real gateway: the data behind the screenshot.
import { callerOf, type Gateway, json, startUpstream, UPSTREAM_KEY, until } from "../support/process.ts";
import { append, type Entry, filler, reply, requestBody, system, user } from "../support/threads.ts";

const TENANT = "example";
const CHEAP = "deepseek/deepseek-v4-flash";
const PRICES = {
  "claude-opus-5-5": { input: 5, output: 25, cache_read: 0.5 },
  "gpt-5.6-sol": { input: 4, output: 20, cache_read: 0.4 },
  [CHEAP]: { input: 0.14, output: 0.28 },
};
const THREADS = [
  ["fix-flaky-checkout-test", "ci-agent", "gpt-5.6-sol", 12],
  ["tidy-translation-files", "web-team", "claude-opus-5-5", 7],
  ["upgrade-router-and-remove-the-legacy-redirect-table", "web-team", "gpt-5.6-sol", 55],
  ["review-rate-limiter", "platform-team", "claude-opus-5-5", 20],
  ["migrate-billing-to-postgres", "platform-team", "claude-opus-5-5", 170],
] as const;
const REQUESTS = [
  "Move the billing tables to Postgres. Never touch the production database.",
  "Keep amounts as integer cents, and leave the public API as it is.",
  "Now backfill the old invoices in batches of 500.",
  "Run the whole suite and fix what fails.",
];
const SUMMARY = `Goal: move the billing tables from SQLite to Postgres without changing the public API.

Finished: the schema is ported, with amounts as integer cents. Invoices, refunds and credit notes now read and write through the new pool, and their tests pass.

Open: the backfill of old invoices stops on rows whose currency is null. The agent was about to give those the account's currency.

Waiting for approval: dropping the old tables. The user said never to touch the production database.`;
const FILES = ["invoices", "refunds", "credit-notes", "tax", "accounts", "backfill", "pool"];

function step(index: number): Entry[] {
  const file = `src/billing/${FILES[index % FILES.length]}.ts`;
  const cmd = index % 4 === 3 ? `npm test -- ${file}` : `cat ${file}`;
  const id = `call_${index}`;
  const tokens = index % 13 === 6 ? 7_000 : 500 + ((index * 7_919) % 2_300);
  const asked = index % 9 === 8 ? [reply(filler(260, "done")), user(REQUESTS[1 + ((index % 4) % 3)])] : [];
  return [
    {
      role: "assistant",
      text: `Next is ${file}.`,
      reasoning: filler(180, "plan"),
      calls: [{ id, name: "shell", args: { cmd } }],
    },
    { role: "tool", results: [{ id, text: filler(tokens, file) }] },
    ...asked,
  ];
}

/** Returns the console's address for the longest thread. */
export async function playStory(gateway: Gateway) {
  const upstream = await startUpstream({
    record: false,
    reply: ({ body }) => (body.model === CHEAP ? SUMMARY : "Done."),
  });
  const admin = (method: string, path: string, body?: unknown) =>
    json(gateway.admin(method, `/tenants/${TENANT}${path}`, body));
  const models = Object.entries(PRICES).map(([match, price]) => ({ match, price, window_tokens: 1_000_000 }));
  await admin("PUT", "", {
    upstreams: [{ name: "main", url: upstream.url, key: UPSTREAM_KEY }],
    policy: { preset: "economy", summarizers: [{ upstream: "main", model: CHEAP }], models },
  });
  await admin("PATCH", "/policy", { preset: "balanced", reminder: "Ask before changing a database." });
  await admin("POST", "/keys", { name: "on-call", role: "admin" });
  const keys: Record<string, string> = {};
  for (const [name, owner, model, steps] of THREADS) {
    keys[owner] ??= (await admin("POST", "/keys", { name: owner })).key;
    const body = requestBody("chat", [system(filler(7_000, "rule")), user(REQUESTS[0])], { model });
    for (let index = 0; index < steps; index++) {
      await json(callerOf(gateway.send, keys[owner]).post("chat", body, { "x-foldgate-thread": name }));
      append("chat", body, ...step(index));
    }
  }
  const requests = THREADS.reduce((sum, [, , , steps]) => sum + steps, 0);
  await until(async () => (await admin("GET", "/overview")).totals.requests === requests);
  await admin("POST", `/threads/${THREADS[4][0]}/pins`, { text: "Never touch the production database." });
  upstream.close();
  return `${TENANT}/threads/${THREADS[4][0]}`;
}
