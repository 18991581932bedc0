import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { getEncoding } from "js-tiktoken";
import { expect, it } from "vitest";
import { countTokens } from "../../src/cli/inspect/count.ts";
import { estimateTokens } from "../../src/compaction/tokens.ts";

const digest = (n: number) => createHash("sha512").update(String(n)).digest();
const lines = (line: (n: number) => string) => Array.from({ length: 2000 }, (_, n) => line(n));

const SAMPLES = {
  Russian:
    "Сборка упала после обновления зависимостей. Посмотри, пожалуйста, журнал и объясни, почему тесты не проходят. ",
  Chinese: "升级依赖之后构建失败了。请查看日志，解释为什么测试没有通过，然后给出一个最小的修复方案。",
  Arabic: "فشل البناء بعد تحديث المكتبات. يرجى مراجعة السجل وشرح سبب عدم نجاح الاختبارات ثم اقتراح أصغر إصلاح ممكن. ",
  emoji: "🚀🎉 ✅🔥😅 🧩📌👀 🙌🐞💥 ",
  logs: lines(
    (n) => `2026-03-01 12:${n % 60}:07,${n} WARN pool-${n % 7} retry ${digest(n).toString("hex", 0, 8)}\n`,
  ).join(""),
  base64: Buffer.concat(Array.from({ length: 2000 }, (_, n) => digest(n))).toString("base64"),
  code: readFileSync(new URL("../../src/recall/search.ts", import.meta.url), "utf8"),
};

it.each(Object.entries(SAMPLES))("estimates %s within a fifth, read whole and sampled", (_, sample) => {
  for (const text of [sample.slice(0, 2000), sample.repeat(Math.ceil(100_000 / sample.length))]) {
    expect(Math.abs(estimateTokens(text) / countTokens(text) - 1)).toBeLessThan(0.2);
  }
});

it("counts as js-tiktoken does, long words included", async () => {
  const library = getEncoding("o200k_base");
  const unit = fc.constantFrom("a", "b", "E", " ", "\n", "=", "中", "я", "😀", "the", "<|endoftext|>");
  const run = fc.tuple(unit, fc.integer({ min: 1, max: 40 })).map(([text, times]) => text.repeat(times));
  await fc.assert(
    fc.property(fc.array(run, { maxLength: 6 }), (runs) => {
      expect(countTokens(runs.join(""))).toBe(library.encode(runs.join(""), [], []).length);
    }),
    { seed: 4, numRuns: 100 },
  );
});

it("counts a run that would take js-tiktoken an hour", () => {
  expect(countTokens("a".repeat(200_000))).toBe(25_000);
});
