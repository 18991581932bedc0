import * as fc from "fast-check";
import { expect, test } from "vitest";
import { csv } from "../../../src/routes/admin/csv.ts";
import { admin, json, setUp, type TestTenant } from "../../support/worker.ts";
import { refusal, reportThread, threadKey, turn } from "./support.ts";

const models = [{ match: "big", price: { input: 1, output: 0 } }];
let threads = 0;
const spend = (t: TestTenant, time: string, usd: number, owner = "dev", model = "big") =>
  reportThread(t, {
    key: threadKey(++threads),
    owner,
    turns: [turn(1, { at: Date.parse(time), input: usd * 1e6, model })],
  });
const fileOf = async (response: Response) =>
  new TextDecoder("utf-8", { ignoreBOM: true, fatal: true }).decode(await response.arrayBuffer());

test("usage goes by whole calendar months", async () => {
  const t = await setUp({ models });
  await spend(t, "2023-03-31T23:59:59Z", 16);
  await spend(t, "2023-04-01T00:00:00Z", 1);
  await spend(t, "2024-02-01T00:00:00Z", 2);
  await spend(t, "2024-02-29T23:59:59Z", 4);
  await spend(t, "2024-03-01T00:00:00Z", 8);
  const usage = (query: string) => t.admin("GET", `/usage?${query}`);
  expect((await json(usage("by=month&to=2024-03-31"))).data).toMatchObject([
    { month: "2023-04", day: null, cost_usd: 1 },
    { month: "2024-02", cost_usd: 6 },
    { month: "2024-03", cost_usd: 8 },
  ]);
  expect(await json(usage("month=2024-02"))).toMatchObject({ to: "2024-02-29", totals: { cost_usd: 6 } });
  for (const query of ["month=2024-13", "month=2024-02&to=2024-02-03", "by=tenant", "by=", "by=day,"])
    await refusal(usage(query), 400);
});

test("the operator sums over tenants, and sees each", async () => {
  const [a, b] = (await Promise.all([setUp({ models }), setUp({ models })])).sort((x, y) => (x.name < y.name ? -1 : 1));
  if (!a || !b) throw new Error("No tenants");
  await spend(a, "2021-05-02", 1);
  await spend(b, "2021-05-03", 2);
  await spend(b, "2021-05-03", 2, "ann", "home-made");
  const usage = (query: string) => json(admin("GET", `/usage?month=2021-05&${query}`));
  expect(await usage("limit=1")).toMatchObject({
    data: [{ tenant: a.name, cost_usd: 1 }],
    totals: { requests: 3, cost_usd: 3 },
    unpriced_models: ["home-made"],
    next_cursor: "1",
  });
  expect(await usage("cursor=1")).toMatchObject({ data: [{ tenant: b.name, requests: 2 }], next_cursor: null });
  expect((await usage("by=owner")).data).toMatchObject([
    { tenant: null, owner: "ann", requests: 1 },
    { tenant: null, owner: "dev", cost_usd: 3 },
  ]);
  const file = await fileOf(await admin("GET", "/usage/export?month=2021-05&by=month,tenant&model=big"));
  expect(file).toMatch(
    new RegExp(`^\ufefftenant,month,requests,.*\n${a.name},2021-05,1,.*\n${b.name},2021-05,1,.*\n$`),
  );
});

test("each CSV file is marked as UTF-8, and holds a name as text", async () => {
  const t = await setUp({ models });
  await spend(t, "2022-01-05", 1, "Zoë;=1+1");
  await json(t.admin("POST", "/plaintext", { reason: "Zoë;=1+1" }));
  for (const path of ["/usage/export?month=2022-01", "/audit/export?format=csv"]) {
    const file = await fileOf(await t.admin("GET", path));
    expect(file.lastIndexOf("\ufeff")).toBe(0);
    expect(file).toContain(`,"Zoë;'=1+1",`);
  }
  expect(await fileOf(await t.admin("GET", "/usage/export?month=2020-01"))).toMatch(/^\ufeffday,owner,model,.*\n$/);
});

test("amounts stay plain numbers", () => {
  const rows = [-0.25, 0, 100, 0.1 + 0.2, 1.5e-7, -1e-12].map((usd) => ({ usd }));
  expect(csv(rows, ["usd"], false)).toBe("-0.25\n0\n100\n0.3\n0.00000015\n0\n");
});

test("no cell begins a formula, whichever separator a spreadsheet splits at", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."=+-@＝;,\"'\t\r\n a") });
  const holds = (name: string) => {
    const line = csv([{ n: 1, name, details: { name } }], ["n", "name", "details"], false);
    const atCommas = line.match(/"(?:[^"]|"")*"|[^,\n]+/g) ?? [];
    for (const cell of [...atCommas, ...line.split(/[;\t\r\n]/)]) expect(cell).not.toMatch(/^[\s"]*[=+\-@＝]/);
  };
  await fc.assert(fc.property(text, holds), { seed: 1, numRuns: 2_000 });
});

test("shadow mode leaves out a summarizer with no price, as the net saving does, and names it", async () => {
  const turns = Array.from({ length: 12 }, (_, index) =>
    turn(index + 1, { mode: "shadow", input: (index + 1) * 10_000, added: 10_000 }),
  );
  const foretell = async (rules: object[]) => {
    const t = await setUp({ models: rules });
    await reportThread(t, { turns });
    return json(t.admin("GET", "/usage"));
  };
  const unpriced = await foretell(models);
  const free = await foretell([...models, { match: "cheap", price: { input: 0, output: 0 } }]);
  expect(unpriced.totals.shadow_saving_usd).toBe(free.totals.shadow_saving_usd);
  expect(free.totals.shadow_saving_usd).toBeGreaterThan(0);
  expect([unpriced.unpriced_models, free.unpriced_models]).toEqual([["cheap"], []]);
});
