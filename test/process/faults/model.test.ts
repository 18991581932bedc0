import { expect, it } from "vitest";
import { bundleModel, runModel } from "../../model/run.ts";

it("keeps the seven promises through random threads", { timeout: 600_000 }, async () => {
  const { counts, failure } = await runModel(await bundleModel(), { seed: 1, steps: 1_000 });
  expect(failure && `${failure.promise}: ${failure.message}\n${failure.evidence}`).toBeUndefined();
  const reached = [
    "summarized checkpoints",
    "ledger-only checkpoints",
    "sealed items",
    "plaintext items",
    "items sent back",
  ];
  expect(Object.keys(counts)).toEqual(expect.arrayContaining([...reached, "second attempts", "upstream faults"]));
});
