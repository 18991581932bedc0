import { expect, it } from "vitest";
import { bundleModel, runModel } from "../../model/run.ts";

it("keeps the promises through random threads", { timeout: 600_000 }, async () => {
  const { counts, failure } = await runModel(await bundleModel(), { seed: 1, steps: 1_000 });
  expect(failure && `${failure.promise}: ${failure.message}\n${failure.evidence}`).toBeUndefined();
  const reached = [
    "summarized checkpoints",
    "ledger-only checkpoints",
    "sealed items",
    "plaintext items",
    "items sent back",
    "folds with nothing stored",
    "conversations",
    "checkpoints with pins",
    "deletions",
    "deletions under a turn",
  ];
  expect(Object.keys(counts)).toEqual(
    expect.arrayContaining([...reached, "retries for overflow", "retries for unexplained", "upstream faults"]),
  );
});
