import { expect, test } from "vitest";
import { authenticate } from "../../../src/tenants/access.ts";
import { json, setUp } from "../../support/worker.ts";
import { refusal } from "./support.ts";

test("PATCH merges, null unsets, and each change is a version", async () => {
  const t = await setUp({ trigger_tokens: 5_000, auxiliary: { title: "a", vision: "b" } });
  const patch = { trigger_tokens: null, mode: "shadow", auxiliary: { title: null, subagent: "c" } };
  const changed = await json(t.admin("PATCH", "/policy", patch));
  expect(changed).toMatchObject({ version: 2, effective: { trigger_tokens: 100_000, mode: "shadow" } });
  expect(changed.policy.auxiliary).toEqual({ vision: "b", subagent: "c" });
  expect(changed.policy.summarizers).toHaveLength(1);
  expect((await json(t.admin("PATCH", "/policy", patch))).version).toBe(2);
  expect((await authenticate(t.key)).tenant.policyVersion).toBe(2);

  const newest = await json(t.admin("GET", "/policy/history?limit=1"));
  const older = await json(t.admin("GET", `/policy/history?cursor=${newest.next_cursor}`));
  expect(older).toMatchObject({ data: [{ version: 1, policy: { trigger_tokens: 5_000 } }], next_cursor: null });
});

test("choosing a preset replaces a trigger that was set before", async () => {
  const t = await setUp({ trigger_tokens: 5_000 });
  expect((await json(t.admin("PATCH", "/policy", { preset: "roomy" }))).effective.trigger_tokens).toBe(450_000);
});

test("an override holds for every key of its name, until it is emptied", async () => {
  const t = await setUp({ trigger_tokens: 5_000, max_wait_seconds: 7 });
  const [again, other] = [await t.newKey("dev"), await t.newKey("constructor")];
  await json(t.admin("PATCH", "/policy?owner=dev", { trigger_tokens: 9_000 }));
  expect((await authenticate(again.key)).policy).toMatchObject({ trigger_tokens: 9_000, max_wait_seconds: 7 });
  expect((await authenticate(other.key)).policy.trigger_tokens).toBe(5_000);
  expect((await json(t.admin("PUT", "/policy?owner=dev", {}))).overrides).toEqual([]);
  expect((await authenticate(t.key)).policy.trigger_tokens).toBe(5_000);
});

test.each([
  ["", { retention_dais: 3 }, "retention_dais"],
  ["", { retention_dais: null }, "retention_dais"],
  ["", { mode: "loud" }, "mode"],
  ["", { summarizers: [{ upstream: "ghost", model: "m" }] }, "summarizers.0.upstream"],
  ["", { min_trigger_tokens: 9_000, max_trigger_tokens: 2_000 }, "min_trigger_tokens"],
  ["", [], "expected"],
  ["", `${'{"auxiliary":'.repeat(20_000)}1${"}".repeat(20_000)}`, "auxiliary"],
  ["?owner=dev", { summarizer_daily_usd: 1 }, "whole tenant's"],
  ["?onwer=dev", { mode: "off" }, "onwer"],
])("bad PATCH %# names the cause and changes nothing", async (query, patch, cause) => {
  const t = await setUp();
  expect((await refusal(t.admin("PATCH", `/policy${query}`, patch), 400)).message).toContain(cause);
  expect((await json(t.admin("GET", "/policy"))).version).toBe(1);
});
