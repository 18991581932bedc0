import { asString } from "../../base/json.ts";
import { matches } from "../../base/patterns.ts";
import { folds, limitsFor } from "../../compaction/decide/limits.ts";
import type { Policy } from "../../policy/schema.ts";
import { BASELINES, type Baseline } from "../../tenants/usage/baseline.ts";
import type { Recording } from "../logs/recording.ts";
import { billModelled, billRecorded } from "./baseline.ts";
import { Bill, type Client, FIXED_TOKENS, type Prices, SUMMARY_TOKENS } from "./cost.ts";
import { judgeSwap } from "./judge.ts";
import { largestSize } from "./requests.ts";
import type { KeptCount } from "./retention.ts";
import { simulate } from "./simulate.ts";
import { assumeSummary, type Model, writeSummary } from "./summaries.ts";
import { readThread, type Thread } from "./thread.ts";

export interface Settings {
  policy: Policy;
  prices: Prices;
  /** Default: what the log's usage shows, or what is usual for the baseline's client. */
  fixedTokens?: number;
  /** Default: that of the client that wrote the log, or Codex's. */
  baseline?: Client;
  baselineTrigger?: number;
  judge?: Model;
}

/** The figures that add up over threads. */
export interface Figures {
  requests: number;
  tokens: number;
  compactions: number;
  baseline_compactions: number;
  rereads: number;
  baseline_rereads: number;
  cost_usd: number;
  baseline_cost_usd: number;
  names: KeptCount;
  user_messages: KeptCount;
  edits: KeptCount;
  answers?: KeptCount;
}

export interface Replayed extends Figures {
  file: string;
  format: Recording["format"];
  trigger_tokens: number | "off";
  peak_tokens: number;
  baseline_peak_tokens: number;
  fixed_tokens: number;
  /** Where it is `recorded`, the client compacts where it did in the log, and not at `trigger`. */
  baseline: Baseline & { recorded: boolean };
  /** The log's own usage at the same prices, and the provider's tokens for each estimated one. */
  recorded?: { peak_tokens: number; cost_usd: number; scale: number };
  notes: string[];
}

export function addTallies(tallies: KeptCount[]): KeptCount {
  return tallies.reduce((all, { kept, of }) => ({ kept: all.kept + kept, of: all.of + of }), { kept: 0, of: 0 });
}

function recordedOf({ readings, sized }: Thread, prices: Prices): Replayed["recorded"] {
  if (readings.length === 0) return undefined;
  const bill = new Bill();
  for (const { input, cached } of readings) bill.request(input, cached);
  return { peak_tokens: bill.peak, cost_usd: bill.usd(prices), scale: Number(sized.scale.toFixed(2)) };
}

/** Why the log's usage is not what its client costs by itself, where it has some. */
function usageDoubt({ usage }: Recording, { readings }: Thread): string | undefined {
  if (usage.size > 0 && readings.length === 0) return "Its usage is far below its text, and is not used.";
  const shrinks = readings.some(
    ({ continues, compactions }, at) => !continues && compactions === readings[at - 1]?.compactions,
  );
  return shrinks
    ? "Its requests shrink where the client did not compact, as behind a gateway. The baseline is assumed."
    : undefined;
}

export async function replayRecording(
  file: string,
  recording: Recording,
  settings: Settings,
  onProgress: (share: number) => void,
): Promise<Replayed> {
  const { policy, prices, judge } = settings;
  const { format, notes } = recording;
  const model = asString(recording.request.model);
  const window = policy.models?.find((rule) => rule.window_tokens && matches(rule.match, model))?.window_tokens;
  const limits = limitsFor(policy, model, window);
  const folding = folds({ ...policy, mode: "on" }, model);
  const assumedTokens = judge ? 0 : Math.min(SUMMARY_TOKENS, limits.summary);
  const answers: KeptCount[] = [];
  const own = format === "claude-code" || format === "pi" ? format : "codex";
  const client = settings.baseline ?? own;
  const thread = readThread(recording, FIXED_TOKENS[client], settings.fixedTokens);
  const { views, sized } = thread;
  const { bill, retention } = await simulate(thread, {
    limits,
    folds: folding,
    policy,
    assumedTokens,
    onProgress,
    summarize: async (draft, brief) =>
      judge ? writeSummary(judge, draft, brief) : assumeSummary(draft, brief, assumedTokens),
    async onSwap(folded, context) {
      if (judge) answers.push(await judgeSwap(judge, folded, context));
    },
  });
  const recorded = recordedOf(thread, prices);
  const doubt = usageDoubt(recording, thread);
  const baseline = {
    ...BASELINES[client],
    trigger: settings.baselineTrigger ?? BASELINES[client].trigger,
    recorded: !!recorded && !doubt && client === own && settings.baselineTrigger === undefined,
  };
  const theirs = (baseline.recorded ? billRecorded : billModelled)(views, sized, baseline);
  // Where the gateway does not fold, the client compacts as it always did.
  const ours = folding ? bill : theirs;
  return {
    file,
    format,
    trigger_tokens: folding ? limits.trigger : "off",
    requests: sized.requests.length,
    tokens: Math.round(largestSize(sized)),
    fixed_tokens: sized.fixed,
    peak_tokens: Math.round(ours.peak),
    baseline_peak_tokens: Math.round(theirs.peak),
    compactions: bill.compactions,
    baseline_compactions: theirs.compactions,
    rereads: ours.rereads,
    baseline_rereads: theirs.rereads,
    cost_usd: ours.usd(prices),
    baseline_cost_usd: theirs.usd(prices),
    names: retention.names,
    user_messages: retention.messages,
    edits: retention.edits,
    answers: judge && addTallies(answers),
    baseline,
    recorded,
    notes: doubt ? [...notes, doubt] : notes,
  };
}
