// Properties of the splitter and of the fitters, for any text and any room.
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { Conversation } from "../../../src/compaction/ledger/fit/conversation.ts";
import { fitMessages } from "../../../src/compaction/ledger/fit/messages.ts";
import { joinPieces, piecesOf, withNeeds } from "../../../src/compaction/ledger/fit/pieces.ts";
import { fitSteps } from "../../../src/compaction/ledger/fit/steps.ts";
import { total, wholeLine } from "../../../src/compaction/ledger/render/lines.ts";
import { emptyLedger, type Line } from "../../../src/compaction/ledger/schema.ts";
import { runs } from "../faults/runs.ts";

const SIGNS = [
  "\n",
  "\n\n",
  "\r\n",
  " ",
  ". ",
  "。",
  "? ",
  ":",
  "- ",
  "1. ",
  "# ",
  "```",
  "…",
  "😀",
  "Word",
  "x".repeat(300),
];
const anyText = fc.array(fc.constantFrom(...SIGNS), { maxLength: 60, size: "max" }).map((all) => all.join(""));
const prose = fc.oneof(
  fc.lorem({ maxCount: 4, mode: "sentences" }),
  fc.constantFrom("これは説明です。続きもあります。", "Это пояснение. Никогда не спеши.", "Never hurry."),
);

it("splits any text into whole characters that join to that text", async () => {
  await fc.assert(
    fc.property(anyText, (text) => {
      const pieces = piecesOf(text);
      expect(pieces.map((piece) => piece.text).join("")).toBe(text);
      expect(pieces.filter((piece) => !piece.text.isWellFormed())).toEqual([]);
    }),
    runs(300),
  );
});

it("marks each place at which pieces are left out", async () => {
  await fc.assert(
    fc.property(fc.array(fc.boolean(), { minLength: 1, maxLength: 12 }), (kept) => {
      const pieces = piecesOf(kept.map((_, at) => `Line${at} ends.\n`).join(""));
      const joined = joinPieces(pieces, new Set(pieces.filter((_, at) => kept[at])), "[…]");
      const expected = kept.flatMap((isKept, at) => (isKept ? `Line${at}` : (kept[at - 1] ?? true) ? "[…]" : []));
      expect(joined.match(/Line\d+|\[…]/g)).toEqual(expected);
    }),
    runs(100),
  );
});

/** Lists among prose. Each lead and each item has a word of its own, which names its list. */
const lists = fc.array(
  fc.record({
    before: prose,
    lead: fc.constantFrom("Avoid LEAD:", "LEAD 禁止：", "## LEAD", "**LEAD:**", "All of LEAD is off limits", "LEAD:\n"),
    bullet: fc.constantFrom("- ", "* ", "1. ", "• ", "a) ", "  - "),
    items: fc.array(prose, { minLength: 1, maxLength: 4 }),
  }),
  { minLength: 2, maxLength: 6 },
);

it.each([
  ["a user's message", "user", fitMessages],
  ["a reply", "reply", fitSteps],
] as const)("keeps no list item of %s without its lead, also when it is shortened twice", async (_, kind, fit) => {
  let shortened = 0;
  await fc.assert(
    fc.property(lists, fc.integer({ min: 20, max: 95 }), (all, percent) => {
      const paragraphs = all.flatMap(({ before, lead, bullet, items }, list) => [
        before,
        [lead.replace("LEAD", `lead${list}x`), ...items.map((item, at) => `${bullet}item${list}x${at} ${item}`)].join(
          "\n",
        ),
      ]);
      let lines: Line[] = [{ item: 1, kind, text: paragraphs.join("\n\n") }];
      for (let round = 0; round < 2; round++) {
        const room = Math.floor((total(lines, wholeLine) * percent) / 100);
        lines = fit(lines, room).flatMap((line) => line ?? []);
        expect(total(lines, wholeLine)).toBeLessThanOrEqual(room);
        const text = lines[0]?.text ?? "";
        for (const { 1: list, index } of text.matchAll(/item(\d)x/g)) {
          expect(
            text
              .slice(0, index)
              .match(/(?<=lead)\d(?=x)/g)
              ?.at(-1),
            text,
          ).toBe(list);
          shortened++;
        }
      }
    }),
    runs(150),
  );
  expect(shortened).toBeGreaterThan(100);
});

it("keeps a question and its short answer together, or neither", async () => {
  const turn = fc.record({
    before: prose,
    mark: fc.constantFrom("?", "？", "?**"),
    answer: fc.constantFrom("yes", "no", "2", "不要"),
  });
  const room = fc.integer({ min: 0, max: 600 });
  let pairs = 0;
  await fc.assert(
    fc.property(fc.array(turn, { minLength: 3, maxLength: 25, size: "max" }), room, room, (turns, typed, steps) => {
      const conversation = turns.flatMap(({ before, mark, answer }, n): Line[] => [
        { item: 2 * n, kind: "reply", text: `${before} Drop table${n}${mark}` },
        { item: 2 * n + 1, kind: "user", text: answer },
      ]);
      const rooms = { typed, steps, relayed: 0, instructions: 0, notices: 0 };
      const fitted = new Conversation({ ...emptyLedger(), conversation }).fit(rooms);
      const questions = fitted.conversation.flatMap(({ text }) => text.match(/(?<=Drop table)\d+/g) ?? []).map(Number);
      const answers = fitted.conversation.flatMap(({ kind, item }) => (kind === "user" ? (item - 1) / 2 : []));
      expect(questions).toEqual(answers);
      expect(answers.length + (fitted.omitted?.count ?? 0)).toBe(turns.length);
      pairs += answers.length;
    }),
    runs(100),
  );
  expect(pairs).toBeGreaterThan(100);
});

it.each([
  ["1. First\n- a\n2. Second\n- b\n- c\n", "- c", "[…]\n2. Second\n[…]\n- c"],
  ["```\nsrc/\n├── a/\n│   └── x.ts\n└── b/\n    └── y.ts\n```\n", "y.ts", "```\nsrc/\n[…]\n└── b/\n    └── y.ts\n```"],
])("keeps a line with those that it stands under (%#)", (text, sought, expected) => {
  const pieces = piecesOf(text);
  const chosen = pieces.filter((piece) => piece.text.includes(sought)).flatMap((piece) => withNeeds(piece, new Set()));
  expect(joinPieces(pieces, new Set(chosen), "[…]")).toBe(expected);
});
