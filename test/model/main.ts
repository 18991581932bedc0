// npm run test:model -- [--steps N] [--seed N] [--plant] [--replay FILE]
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { PLANTS } from "./plants.ts";
import { runModel, startModel } from "./run.ts";

const { values } = parseArgs({
  options: {
    steps: { type: "string", default: "10000" },
    seed: { type: "string", default: "1" },
    shrink: { type: "string", default: "20" },
    plant: { type: "boolean" },
    replay: { type: "string" },
  },
});
const [steps, seed, shrinkSeconds] = [values.steps, values.seed, values.shrink].map(Number);
if (![steps, seed, shrinkSeconds].every(Number.isInteger))
  throw new Error("--steps, --seed and --shrink take integers");

async function replay(file: string) {
  const model = await startModel();
  const { failure } = await model.play(JSON.parse(readFileSync(file, "utf8"))).finally(model.close);
  console.log(
    failure
      ? `Step ${failure.step} breaks "${failure.promise}": ${failure.message}\n${failure.evidence}`
      : "No promise is broken.",
  );
  return !failure;
}

async function catchPlants() {
  let caughtAll = true;
  for (const plant of PLANTS) {
    const { counts, failure } = await runModel({ seed, steps, plant });
    const caught = failure?.promise === plant.promise;
    caughtAll &&= caught;
    console.log(`${caught ? "caught" : "MISSED"} after ${counts.steps} steps (${plant.promise}): ${plant.what}`);
    if (failure) console.log(`  ${failure.promise}: ${failure.message.slice(0, 160)}`);
  }
  return caughtAll;
}

async function explore() {
  const began = Date.now();
  const seconds = () => Math.round((Date.now() - began) / 1000);
  let told = 0;
  const progress = ({ steps }: Record<string, number>) => {
    if (steps - told < 5_000) return;
    told = steps;
    console.log(`${steps} steps in ${seconds()} s`);
  };
  const { counts, failure } = await runModel({ seed, steps, shrinkSeconds, progress });
  console.log(`Seed ${seed}, ${seconds()} s:`, counts);
  if (!failure) return true;
  const file = `.cache/model-${seed}.json`;
  mkdirSync(".cache", { recursive: true });
  writeFileSync(file, JSON.stringify(failure.scenario, null, 2));
  console.log(`Step ${failure.step} breaks "${failure.promise}": ${failure.message}\n${failure.evidence}`);
  console.log(`Again: npm run test:model -- --replay ${file}`);
  return false;
}

const passed = await (values.replay ? replay(values.replay) : values.plant ? catchPlants() : explore());
process.exitCode = passed ? 0 : 1;
