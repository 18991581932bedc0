// Replays real transcripts through the built gateway and checks every request that reaches the upstream.
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command, Option } from "commander";
import { type Gateway, startGateway } from "../support/process.ts";
import { DIALECTS } from "../support/threads.ts";
import { type Dialect, extendsRequest } from "../support/upstream/index.ts";
import { replay, type Turn } from "./driver.ts";

function* problemsOf(turn: Turn, previous: Turn | undefined, trigger: number) {
  const { seen, checkpoint, newestRequest } = turn;
  if (seen.tokens > 2 * trigger) yield `${seen.tokens} tokens are above the ceiling`;
  if (!seen.raw.includes(JSON.stringify(newestRequest).slice(1, -1)))
    yield "the newest user request is not there whole";
  if (previous?.checkpoint && !checkpoint) yield "the checkpoint was dropped";
  if (previous?.checkpoint === checkpoint && !extendsRequest(previous.seen, seen)) {
    yield "the request does not extend the one before it";
  }
}

async function check(gateway: Gateway, messages: any[], dialect: Dialect, trigger: number) {
  const tenant = await gateway.setUp({ trigger_tokens: trigger }, { record: false });
  const result = { requests: 0, swaps: 0, peak: 0, problems: [] as string[] };
  let previous: Turn | undefined;
  await replay(tenant, messages, dialect, (turn) => {
    result.requests++;
    result.peak = Math.max(result.peak, turn.seen.tokens);
    if (turn.checkpoint !== (previous?.checkpoint ?? null)) result.swaps++;
    for (const problem of problemsOf(turn, previous, trigger)) result.problems.push(`Message ${turn.at}: ${problem}`);
    previous = turn;
  }).catch((error) => result.problems.push(error.message));
  result.problems.push(...tenant.upstream.rejections.map((reason) => `The upstream refused a request: ${reason}`));
  await tenant.admin("DELETE");
  return result;
}

function row(...cells: (string | number)[]) {
  const widths = [32, 10, 8, 9, 6, 12];
  console.log(cells.map((cell, i) => String(cell)[i < 2 ? "padEnd" : "padStart"](widths[i] ?? 7)).join(""));
}

const command = new Command("npm run test:transcripts --")
  .argument("<folder>", "JSON files, each with `messages` in the Chat Completions format")
  .option("--files <parts...>", "only files whose names hold one of these", [""])
  .addOption(new Option("--dialects <names...>").choices(DIALECTS).default(DIALECTS))
  .option("--triggers <tokens...>", "triggers to replay at", ["30000", "100000"])
  .parse();
const { files, dialects, triggers } = command.opts<{ files: string[]; dialects: Dialect[]; triggers: string[] }>();
const folder = resolve(process.env.INIT_CWD ?? ".", command.args[0]);
const names = readdirSync(folder).filter((name) => name.endsWith(".json") && files.some((part) => name.includes(part)));
if (names.length === 0) command.error(`No transcript in ${folder} matches.`);

const gateway = await startGateway();
const counts = { passed: 0, failed: 0 };
row("file", "dialect", "trigger", "requests", "swaps", "peak tokens", "result");
try {
  for (const name of names) {
    const { messages } = JSON.parse(readFileSync(join(folder, name), "utf8"));
    for (const [dialect, trigger] of dialects.flatMap((one) => triggers.map((at) => [one, Number(at)] as const))) {
      const { requests, swaps, peak, problems } = await check(gateway, messages, dialect, trigger);
      counts[problems.length ? "failed" : "passed"]++;
      row(name, dialect, trigger, requests, swaps, peak, problems.length ? "FAIL" : "ok");
      for (const problem of problems.slice(0, 3)) console.log(`    ${problem.slice(0, 300)}`);
    }
  }
} finally {
  await gateway.close();
}
console.log(`${counts.passed} passed, ${counts.failed} failed`);
process.exitCode = counts.failed ? 1 : 0;
