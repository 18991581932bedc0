import { describe, expect, test } from "vitest";
import { folds, limitsFor } from "../../../src/compaction/decide/limits.ts";
import { windowOf } from "../../../src/providers/models.ts";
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
  ["", { merge: false }, "only in an override"],
  ["", { models: [{ match: "*", fallbacks: [{ upstream: "ghost" }] }] }, "models.0.fallbacks.0.upstream: there is no"],
  ["?if_version=", { mode: "off" }, "if_version: must be a version's number"],
  ["?onwer=dev", { mode: "off" }, "onwer"],
])("bad PATCH %# names the cause and changes nothing", async (query, patch, cause) => {
  const t = await setUp();
  expect((await refusal(t.admin("PATCH", `/policy${query}`, patch), 400)).message).toContain(cause);
  expect((await json(t.admin("GET", "/policy"))).version).toBe(1);
});

test("of two writes that name one version, the second is refused and changes nothing", async () => {
  const t = await setUp();
  const save = (trigger_tokens: number) => t.admin("PUT", "/policy?if_version=1", { trigger_tokens });
  const replies = await Promise.all([save(5_000), save(6_000)]);
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
  for (const [method, path, body] of [
    ["PATCH", "/policy?if_version=1", { mode: "off" }],
    ["PATCH", "/policy?if_version=3&owner=dev", { mode: "off" }],
    ["PUT", "?if_version=0", { upstreams: [], policy: {} }],
  ] as const) {
    const { code, message } = await refusal(t.admin(method, path, body), 409);
    expect([code, message]).toEqual(["version_conflict", expect.stringContaining("version 2, which operator saved")]);
  }
  for (const path of ["?ifversion=1", "/policy?ifversion=1"])
    expect((await refusal(t.admin("PUT", path, {}), 400)).message).toContain("ifversion");
  const { version, policy, upstreams } = await json(t.admin("GET", ""));
  expect([version, upstreams.length]).toEqual([2, 1]);
  // A write that is sent again after its reply was lost.
  expect((await json(save(policy.trigger_tokens))).version).toBe(2);
});

describe("an override", () => {
  const price = { input: 1, output: 2 };
  const models = [
    { match: "native-*", trigger: "off" },
    { match: "small", trigger: "50%", window_tokens: 20_000 },
    { match: "*", trigger: 50_000, price },
  ];
  async function policyUnder(override: object) {
    const t = await setUp({ models, auxiliary: { title: "a", vision: "b" } });
    const { effective } = await json(t.admin("PUT", "/policy?owner=dev", override));
    const { policy } = await authenticate(t.key);
    expect(effective).toEqual(policy);
    return policy;
  }

  test("adds its rules and side models to the tenant's", async () => {
    const policy = await policyUnder({ models: [{ match: "small", trigger: 3_000 }], auxiliary: { title: "c" } });
    expect(policy.auxiliary).toEqual({ title: "c", vision: "b" });
    expect(["small", "other"].map((model) => limitsFor(policy, model).trigger)).toEqual([3_000, 50_000]);
    expect(await windowOf(policy, undefined, "small")).toBe(20_000);
  });

  test.each([
    [{ trigger_tokens: 9_000 }, 9_000],
    [{ preset: "economy" }, 64_000],
  ])("of %j beats the triggers in the tenant's rules, but not a model's off", async (override, trigger) => {
    const policy = await policyUnder({ ...override, models: [{ match: "mine", trigger: 2_000 }] });
    const triggers = ["other", "small", "mine"].map((model) => limitsFor(policy, model, 1e6).trigger);
    expect(triggers).toEqual([trigger, trigger, 2_000]);
    expect(folds(policy, "native-1")).toBe(false);
    expect(policy.models?.at(-1)?.price).toEqual(price);
  });

  test("with merge: false replaces field by field", async () => {
    const policy = await policyUnder({ merge: false, trigger_tokens: 9_000, auxiliary: { title: "c" } });
    expect([policy.auxiliary, policy.models]).toEqual([{ title: "c" }, models]);
  });
});
