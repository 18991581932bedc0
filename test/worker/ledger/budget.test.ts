// The ledger keeps to its budget, whatever it is given.
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { claudeCode } from "../../../src/clients/claude-code/index.ts";
import { emptyLedger } from "../../../src/compaction/ledger/index.ts";
import { estimateTokens } from "../../../src/compaction/tokens.ts";
import { chatStep } from "../clients/history.ts";
import { runs } from "../faults/runs.ts";
import { ledgerOf, message, textOf } from "./direct.ts";
import { claude, numbered } from "./steps.ts";

it.each(["a", "a.", "aB ", "<", " ", "\\", "😀", "*** Add File: ", "sed -i "])("takes 10 MB of %j", (unit) => {
  const huge = unit.repeat(10_000_000 / unit.length);
  const ledger = ledgerOf(claudeCode, [
    [message("user", huge), ...chatStep("Bash", { command: huge }, `Exit code 1\n${huge}`)],
  ]);
  expect(JSON.stringify(ledger).length).toBeLessThan(100_000);
});

it("stays within any budget, well formed, and leaves its input alone", async () => {
  const text = fc.oneof(
    fc.string({ unit: "grapheme", maxLength: 900, size: "max" }),
    fc.lorem({ maxCount: 300 }).map((words) => words.replaceAll(" a", "_a")),
  );
  const [two, file_path] = [fc.tuple(text, text), "/p/a.ts"];
  const steps = fc.oneof(
    fc.tuple(fc.constantFrom("user", "assistant", "system"), text).map(([role, words]) => [message(role, words)]),
    text.map((words) => [message("user", `<system-reminder>${words}</system-reminder>`)]),
    text.map((words) => chatStep("Read", { file_path }, numbered(words.replaceAll("e", "\n"), "\t"))),
    two.map(([old_string, new_string]) =>
      chatStep("Edit", { file_path, old_string, new_string }, "The file a has been updated."),
    ),
    text.map((words) => chatStep("Agent", { description: "Look", prompt: "Look" }, words)),
    text.map((plan) => chatStep("ExitPlanMode", { plan }, "User has approved your plan.")),
    two.map(([command, words]) => chatStep("Bash", { command }, claude.rejection(words))),
    fc
      .tuple(text, text, fc.constantFrom("", "Exit code 1\n", "Command running in background with ID: b1. "))
      .map(([command, output, status]) => chatStep("Bash", { command }, status + output)),
    fc
      .tuple(fc.constantFrom("Edit", "TodoWrite", "plan"), fc.json())
      .map(([name, input]) => chatStep(name, input, "ok")),
  );
  await fc.assert(
    fc.property(fc.array(steps, { maxLength: 12 }), fc.integer({ min: 200, max: 3_000 }), (all, budget) => {
      const empty = emptyLedger();
      const rendered = textOf(ledgerOf(claudeCode, [all.flat()], budget, empty), budget);
      // The budget counts each section by itself. A long text is sampled, so the estimate of the whole differs by chance.
      const sections = rendered.trim().split(/\n+(?=### )/);
      expect(sections.reduce((sum, section) => sum + estimateTokens(`${section}\n`), 0)).toBeLessThanOrEqual(budget);
      expect(rendered.isWellFormed()).toBe(true);
      expect(empty).toEqual(emptyLedger());
    }),
    // Shrinking these long texts takes many minutes.
    { ...runs(60), endOnFailure: true },
  );
});
