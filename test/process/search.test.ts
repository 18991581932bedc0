import { expect, it } from "vitest";
import { Search } from "../../src/recall/search.ts";

function search(query: string, texts: string[], limit = 5) {
  const search = new Search(query);
  for (const [item, text] of texts.entries()) search.add({ item, source: "tool result", text });
  return search.results(limit);
}

const lines = (count: number, words: string) => Array.from({ length: count }, (_, n) => `${words} ${n}`).join("\n");

it.each([
  ["a long paragraph under a heading", `## Root cause\n\n${"It went like this. ".repeat(40)}The key line.`],
  ["the end of a function's body", `func rootCause() {\n${lines(30, "\tstep")}\n\tThe key line.\n}`],
  ["what leads up to an error", `The key line.\n${lines(10, "  at frame")}\nroot cause: unknown`],
])("shows %s", (_, text) => {
  const [found] = search("root cause", [`${lines(900, "before")}\n${text}\n${lines(900, "after")}`]);
  expect(found.text).toContain(text);
  expect(found.text).toMatch(/^…\nbefore \d+\n.*\nafter \d+\n…$/s);
});

it("shows a short passage whole", () => {
  const text = `${lines(40, "before")}\nneedle\n${lines(40, "after")}`;
  expect(search("needle", [text])).toMatchObject([{ text }]);
});

it.each(["plain", "日本語の行", '\t"quoted"\\'])(
  "keeps results of %j lines under 10 kB, and gives the best most",
  (words) => {
    const texts = Array.from({ length: 20 }, (_, n) => `${lines(900, words)}\nneedle ${n}\n${lines(900, words)}`);
    for (const limit of [5, 20]) {
      const results = search("needle", texts, limit);
      expect(results).toHaveLength(limit);
      expect(Buffer.byteLength(JSON.stringify({ results }))).toBeLessThan(10_000);
      expect(results[0].text.length).toBeGreaterThan(results[limit - 1].text.length);
    }
  },
);
