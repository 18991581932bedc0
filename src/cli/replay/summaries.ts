import { invalid } from "../../base/errors.ts";
import type { Brief, Summarized } from "../../compaction/checkpoint/compact.ts";
import type { Draft } from "../../compaction/checkpoint/draft.ts";
import { estimateTokens } from "../../compaction/tokens.ts";
import { SUMMARIZER_TIMEOUT_SECONDS } from "../../policy/defaults.ts";
import { resolvePolicy } from "../../policy/schema.ts";
import { type Completed, complete } from "../../providers/complete.ts";
import { PROVIDER_PRESETS, presetUrl, providerOf } from "../../providers/index.ts";
import type { Upstream } from "../../providers/upstream.ts";
import { Summarizer } from "../../summarizer/chain.ts";
import { summaryPrompt, transcribeAll } from "../../summarizer/prompt.ts";
import { variable } from "../home.ts";

/** The model that writes the summaries and judges them. */
export interface Model {
  upstream: Upstream;
  name: string;
}

/** From the variables that `foldgate serve` reads. */
export function modelFromVariables(): Model {
  const [target = "", key, named] = ["UPSTREAM", "UPSTREAM_KEY", "SUMMARY_MODEL"].map((name) =>
    variable(`FOLDGATE_${name}`),
  );
  const url = presetUrl(target) ?? target.replace(/\/+$/, "");
  if (!/^https?:/.test(url) || !URL.canParse(url)) {
    throw invalid(`--judge needs a model: set FOLDGATE_UPSTREAM to ${PROVIDER_PRESETS.join(", ")} or a base URL.`);
  }
  const provider = providerOf({ url });
  const name = named || provider?.preset?.cheapModel;
  if (!name) throw invalid("--judge needs a model: set FOLDGATE_SUMMARY_MODEL.");
  if (provider && !key) throw invalid("--judge needs a key: set FOLDGATE_UPSTREAM_KEY.");
  return { upstream: { name: "main", url, key }, name };
}

type Reply = Extract<Completed, { text: string }>;

export async function ask(model: Model, system: string, user: string, maxTokens: number): Promise<Reply> {
  const reply = await complete(
    model.upstream,
    model.name,
    { system, user: user.toWellFormed(), maxTokens },
    SUMMARIZER_TIMEOUT_SECONDS,
  );
  if ("failure" in reply) throw invalid(`The call to ${model.name} failed: ${reply.failure}.`);
  return reply;
}

/** A summary that holds no facts, counted as if a model had read the transcript and written `tokens`. */
export function assumeSummary(draft: Draft, brief: Brief, tokens: number): Summarized {
  const blocks = [...transcribeAll(draft.unsummarized(), new Map())];
  const { system, user } = summaryPrompt(brief, "", blocks);
  const input = estimateTokens(system) + estimateTokens(user) + (draft.checkpoint.summarized > 0 ? tokens : 0);
  return { summary: "", calls: [{ upstream: "", model: "", input, cached: 0, output: tokens }] };
}

/** The gateway would go on without a summary, but the scores would then not be this model's. */
export async function writeSummary({ upstream, name }: Model, draft: Draft, brief: Brief): Promise<Summarized> {
  const policy = resolvePolicy({ summarizers: [{ model: name }] });
  const summarizer = new Summarizer({ id: "", upstreams: [upstream] }, policy, async () => undefined);
  const written = await summarizer.summarize(draft, brief);
  if (written.summary === undefined) throw invalid(`The summary by ${name} failed: ${written.calls.at(-1)?.failure}.`);
  return written;
}
