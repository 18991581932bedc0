// The one compaction, for a thread's alarm, a request, an operator's command and replay alike.

import type { Policy } from "../../policy/schema.ts";
import type { Job } from "../decide/machine.ts";
import { escapeTags } from "../escape.ts";
import type { View } from "../view.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { type Draft, draftCheckpoint, type Source, withSummary } from "./draft.ts";

/** One call to a cheap model, in counts. `failure` is a code. */
export interface ModelCall {
  upstream: string;
  model: string;
  input: number;
  cached: number;
  output: number;
  failure?: string;
}

/** What the summarizer is told beside the transcript. */
export interface Brief {
  /** Replaces the prompt. */
  instructions?: string;
  /** What the person who asked for the compaction wants kept. */
  focus?: string;
  tokens: number;
  head: View[];
}

export interface Summarized {
  /** Undefined when every model failed. */
  summary: string | undefined;
  calls: ModelCall[];
  /** Seconds that a model asked to be left alone for. */
  retryAfter?: number;
}

export interface Compacted extends Omit<Summarized, "summary"> {
  outcome: "summarized" | "ledger_only" | "failed" | "vetoed";
  /** Absent when it failed or was vetoed. */
  checkpoint?: Checkpoint;
  durationMs: number;
}

/** What a checkpoint is made from. */
export interface Material {
  /** The id that it is to have. */
  id: string;
  source: Source;
  /** What the job's `base` names. */
  base?: Checkpoint;
  policy: Policy;
  pins?: string;
}

/** A compaction's dealings with the outside. */
export interface Services {
  /** The webhook, which may veto the job or add text to its checkpoint. */
  before(job: Job): Promise<{ veto: boolean; text?: string }>;
  /** Undefined with no summarizer, or no budget left for one: the ledger alone is then the result, and no failure. */
  summarize(draft: Draft, brief: Brief): Promise<Summarized | undefined>;
  /** Gets every result, to keep it and to count what it cost. */
  account(result: Compacted): Promise<void>;
}

function draftFor(
  { span, limits, most, rebuild }: Job,
  { id, source, base, policy, pins }: Material,
  webhook?: string,
): Draft {
  const notes = { pins, reminder: policy.reminder, webhook };
  return draftCheckpoint(source, span, { id, limits, most, base: rebuild ? "none" : base, notes });
}

async function attempt(job: Job, material: Material, services: Services): Promise<Omit<Compacted, "durationMs">> {
  const { veto, text } = await services.before(job);
  if (veto) return { outcome: "vetoed", calls: [] };
  const draft = draftFor(job, material, text && escapeTags(text));
  const { instructions = material.policy.instructions, focus, limits } = job;
  const summarized = await services.summarize(draft, { instructions, focus, tokens: limits.summary, head: draft.head });
  if (!summarized) return { outcome: "ledger_only", checkpoint: draft.checkpoint, calls: [] };
  const { summary, ...cost } = summarized;
  if (summary === undefined) return { outcome: "failed", ...cost };
  return { outcome: "summarized", checkpoint: withSummary(draft, summary), ...cost };
}

/** A `fallback` awaits nothing before it is accounted for, so two requests that need one cannot both make one. */
export async function compact(job: Job, material: Material, services: Services, fallback = false): Promise<Compacted> {
  const began = Date.now();
  const made = fallback
    ? { outcome: "ledger_only" as const, checkpoint: draftFor(job, material).checkpoint, calls: [] }
    : await attempt(job, material, services);
  const result = { ...made, durationMs: Date.now() - began };
  await services.account(result);
  return result;
}
