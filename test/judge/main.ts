// Runs the judge, and fails if a checkpoint has said anything false.
import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Command } from "commander";
import { CLI } from "../support/command.ts";
import { judgeFold, runSessions } from "./judge.ts";
import { type Fold, serveBuild } from "./send.ts";
import { describe, Tally } from "./tally.ts";

const options = new Command("npm run test:judge --")
  .option("--sessions <count>", "how many sessions to play", Number, 200)
  .option("--seed <number>", "the first session's seed; each further session has the next", Number, 1)
  .option("--command <path>", "the dist/cli.js of the build to judge", CLI)
  .option("--examples <count>", "how many findings to print for each fault", Number, 3)
  .option("--save <folder>", "write each folded request there, with the history before it")
  .parse()
  .opts();
const given = (path: string) => resolve(process.env.INIT_CWD ?? ".", path);

function save({ history, length }: Fold, texts: { role: string; text: string }[]) {
  const items = history.items.slice(0, length).map(({ role, words, notice, calls = [] }, at) => {
    const made = calls.map(({ name, args, result }) => (role === "tool" ? result : `${name} ${JSON.stringify(args)}`));
    return `===== ${at + 1} ${role}\n${[words, notice, ...made].filter(Boolean).join("\n")}`;
  });
  const name = `${given(options.save)}/${history.seed}-${length}`;
  mkdirSync(given(options.save), { recursive: true });
  writeFileSync(`${name}-history.txt`, items.join("\n"));
  writeFileSync(`${name}-request.txt`, texts.map(({ role, text }) => `===== ${role}\n${text}`).join("\n"));
}

const tally = new Tally();
const started = Date.now();
let broken = 0;
await using gateway = await serveBuild(given(options.command));
await runSessions(
  gateway.send,
  Array.from({ length: options.sessions }, (_, i) => options.seed + i),
  (folds) => {
    for (const hearing of folds.map(judgeFold)) {
      if (options.save) save(hearing.fold, hearing.layout.texts);
      for (const finding of tally.add(hearing, options.examples)) console.log(describe(finding, hearing));
    }
  },
  (error, seed) => {
    broken++;
    console.log(`Seed ${seed} broke off: ${error.stack}`);
  },
);
const seconds = Math.round((Date.now() - started) / 1000);
console.log(
  `\n${tally.table()}\n\n${options.sessions} sessions (${broken} broke off), ${tally.folds} folds, ${seconds} s`,
);
if (broken > 0 || tally.faults.size > 0 || tally.folds === 0) {
  console.log("To see one session alone: npm run test:judge -- --sessions 1 --seed SEED --save FOLDER");
  process.exitCode = 1;
}
