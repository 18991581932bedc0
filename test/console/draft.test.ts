import * as fc from "fast-check";
import { expect, test } from "vitest";
import { draftOf, patchOf } from "../../src/console/pages/policy/draft.ts";
import { rebase } from "../../src/console/pages/policy/rebase.ts";

const some = (fields: Record<string, fc.Arbitrary<unknown>>, ...requiredKeys: string[]) =>
  fc.record(fields, { requiredKeys, noNullPrototype: true });
const name = fc.constantFrom("gpt-*", "1,000", "true", "007", "模型");
const amount = fc.double({ min: 0, max: 1e9, noNaN: true });
const price = some({ input: amount, output: amount, cache_read: amount }, "input", "output");
const trigger = fc.oneof(fc.integer({ min: 1_000 }), fc.constantFrom("off", "50%"));
const fallbacks = fc.array(some({ upstream: name, model: name }, "upstream"));
const policy = some({
  mode: fc.constantFrom("on", "shadow"),
  notify_codex: fc.boolean(),
  retention_days: amount,
  daily_hour: fc.nat(23),
  reminder: fc.string({ unit: "grapheme" }).map((text) => `  - ${text}\n`),
  auxiliary: some({ title: name, vision: name }, "title"),
  summarizers: fc.array(some({ model: name, upstream: name }, "model")),
  models: fc.array(some({ match: name, trigger, price, fallbacks }, "match")),
});

test("a policy comes back from the form's text as it was", async () => {
  await fc.assert(
    fc.property(policy, (fields) => {
      expect(patchOf(draftOf({}), draftOf(fields))).toEqual(fields);
      expect(patchOf(draftOf(fields), draftOf(fields))).toEqual({});
    }),
    { seed: 1 },
  );
});

test("two admins' changes to the rules are merged in an order that keeps both in force", () => {
  const [all, edited] = [{ match: "*", trigger: 9_000 }, (trigger: number) => ({ match: "m", trigger })];
  const base = draftOf({ models: [edited(1_000), { match: "old" }, all] });
  const draft = draftOf({ models: [edited(2_000), { match: "old" }, all] });
  const theirs = draftOf({ models: [edited(3_000), { match: "new" }, all], mode: "off" });
  const merged = rebase({ version: 1, base, draft, conflicts: {} }, 2, theirs);
  expect(Object.keys(merged.conflicts)).toEqual(["models"]);
  const { models, mode }: any = patchOf(draftOf({}), merged.draft);
  expect(models.filter(({ match }: any) => match === "m")).toEqual([edited(2_000), edited(3_000)]);
  expect([models.length, models.at(-1), mode]).toEqual([4, all, "off"]);
});
