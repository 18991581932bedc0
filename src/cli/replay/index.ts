import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Command, Option } from "commander";
import * as z from "zod";
import { check, invalid, isRefusal } from "../../base/errors.ts";
import { PRESET_NAMES } from "../../policy/defaults.ts";
import { policySchema, resolvePolicy } from "../../policy/schema.ts";
import { BASELINES } from "../../tenants/usage/baseline.ts";
import { readRecording } from "../logs/index.ts";
import type { Recording } from "../logs/recording.ts";
import { inert, note, show } from "../output.ts";
import { readPolicyFile } from "../policy-file.ts";
import { DEFAULT_PRICES, type Prices } from "./cost.ts";
import { describe, type Report, reportOf } from "./report.ts";
import { type Replayed, replayRecording, type Settings } from "./run.ts";
import { modelFromVariables } from "./summaries.ts";

interface Options {
  policy?: string;
  preset?: string;
  trigger?: string;
  baseline?: Settings["baseline"];
  baselineTrigger?: string;
  prices?: string;
  fixedTokens?: string;
  judge?: boolean;
  json?: boolean;
}

function tokens(option: string, text: string): number {
  const [, digits, thousands] = /^(\d+|\d{1,3}(?:[,_]\d{3})+)(k?)$/i.exec(text.trim()) ?? [];
  if (!digits) throw invalid(`${option}: expected a number of tokens, such as 64000 or 64k, not "${text}".`);
  return Number(digits.replace(/\D/g, "")) * (thousands ? 1_000 : 1);
}

function pricesOf(text: string | undefined): Prices {
  const kinds = Object.keys(DEFAULT_PRICES);
  const schema = z.array(z.number("expected a number").min(0)).max(kinds.length);
  const given = check(schema, text?.split(",").map((price) => Number(price || Number.NaN)) ?? [], ["--prices"]);
  return { ...DEFAULT_PRICES, ...Object.fromEntries(given.map((price, at) => [kinds[at], price])) };
}

function settingsOf(options: Options): Settings {
  const { preset, trigger, baselineTrigger, fixedTokens } = options;
  const flags = { ...(preset && { preset }), ...(trigger && { trigger_tokens: tokens("--trigger", trigger) }) };
  return {
    policy: resolvePolicy(options.policy ? readPolicyFile(options.policy) : {}, check(policySchema, flags)),
    prices: pricesOf(options.prices),
    fixedTokens: fixedTokens === undefined ? undefined : tokens("--fixed-tokens", fixedTokens),
    baseline: options.baseline,
    baselineTrigger: baselineTrigger ? tokens("--baseline-trigger", baselineTrigger) : undefined,
    judge: options.judge ? modelFromVariables() : undefined,
  };
}

function filesAt(path: string): string[] {
  if (path === "-" || !statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: "utf8" }).filter((name) =>
    /\.(?:jsonl?|ndjson)(?:\.zst)?$/i.test(name),
  );
  if (names.length === 0) throw invalid(`${path} holds no .json or .jsonl file.`);
  return names.sort().map((name) => join(path, name));
}

/** On a terminal, one line that is rewritten. Elsewhere, a line for each file. */
function showProgress(label: string): (share: number) => void {
  const { stderr } = process;
  let shown = -1;
  if (!stderr.isTTY) note(label);
  return (share) => {
    const percent = Math.floor(share * 100);
    if (!stderr.isTTY || percent === shown) return;
    shown = percent;
    stderr.write(`\r\x1b[K${percent < 100 ? `${percent}% ${inert(label)}`.slice(0, stderr.columns - 1) : ""}`);
  };
}

async function replay(paths: string[], options: Options): Promise<void> {
  const settings = settingsOf(options);
  const files = paths.flatMap(filesAt);
  const threads: Replayed[] = [];
  const skipped: Report["skipped"] = [];
  for (const [index, file] of files.entries()) {
    const progress = showProgress(`Replaying ${index + 1} of ${files.length}: ${file}`);
    let recording: Recording;
    try {
      recording = readRecording(file);
    } catch (error) {
      // A client's folder holds other JSON too, but a file that was named must be read.
      if (!isRefusal(error) || paths.includes(file)) throw error;
      skipped.push({ file, reason: error.message });
      continue;
    }
    threads.push(await replayRecording(file, recording, settings, progress).finally(() => progress(1)));
  }
  if (threads.length === 0) throw invalid(`Found no thread to replay. ${skipped[0]?.reason}`);
  show(options, reportOf(threads, skipped, settings), describe);
}

export const replayCommand = new Command("replay")
  .description("Run compaction over recorded threads, and show what it costs and what it keeps")
  .argument("<paths...>", "Codex, Claude Code or pi logs, request bodies or message lists, or folders of them")
  .option("--policy <file>", "a policy as JSON or TOML")
  .addOption(new Option("--preset <name>", "laid over the policy").choices(PRESET_NAMES))
  .option("--trigger <tokens>", "laid over the policy")
  .addOption(new Option("--baseline <client>", "default: the log's own, or codex").choices(Object.keys(BASELINES)))
  .option("--baseline-trigger <tokens>", "where that client compacts")
  .option(
    "--prices <usd>",
    `per million: cached,to cache,out,summarizer in,out (default: ${Object.values(DEFAULT_PRICES)})`,
  )
  .option("--fixed-tokens <tokens>", "the least that system prompt and tools count for (default: from the log's usage)")
  .option("--judge", "send the threads to the model of FOLDGATE_UPSTREAM, which summarizes them and is quizzed")
  .option("--json", "print JSON")
  .action(replay);
