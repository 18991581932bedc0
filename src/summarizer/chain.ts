import type { Brief, ModelCall, Summarized } from "../compaction/checkpoint/compact.ts";
import type { Draft } from "../compaction/checkpoint/draft.ts";
import { MAX_BACK_OFF_MS } from "../compaction/decide/machine.ts";
import { estimateTokens } from "../compaction/tokens.ts";
import type { Prompt } from "../dialects/completion.ts";
import { SUMMARIZER_TIMEOUT_SECONDS } from "../policy/defaults.ts";
import type { CheapModel, Policy } from "../policy/schema.ts";
import { priceTierOf } from "../providers/catalogue.ts";
import { complete } from "../providers/complete.ts";
import { Cooldowns } from "../providers/cooldowns.ts";
import { cheapModelsOf } from "../providers/index.ts";
import { type Upstream, upstreamFor, withOwnKey } from "../providers/upstream.ts";
import { checkSummary, OVERSHOOT } from "./check-summary.ts";
import { extendSummary, keepsBoth } from "./extend-summary.ts";

const ASSUMED_WINDOW = 128_000;
/** Whatever a model's window, its summary of more than this gets thin. */
const MAX_PART = 250_000;
const READ_AHEAD_CHARACTERS = 8 * MAX_PART;
const MIN_PART = 250;
/** A call is estimated to fill this much of the cheapest price tier. A model's own count can be half as much again. */
const TIER_SHARE = 2 / 3;
const PROMPT_TOKENS = 500;
/** Notes of more than this many times their budget are merged. */
const MERGE_FROM = 1.25;
const MAX_IMAGES = 20;
const IMAGE_TOKENS = 400;

interface Link extends Omit<CheapModel, "upstream"> {
  upstream: Upstream;
}

type Ask = (notes: string, part: string[]) => Promise<string | undefined>;
type WindowOf = (upstream: Upstream, model: string) => Promise<number | undefined>;

/** The models that have sent `Retry-After`. */
const cooldowns = new Cooldowns(MAX_BACK_OFF_MS);

function link(upstreams: Upstream[], model: CheapModel): Link[] {
  const named = upstreams.find(({ name }) => name === model.upstream);
  const upstream = withOwnKey(model.upstream ? named : upstreamFor(upstreams, model.model));
  return upstream ? [{ ...model, upstream }] : [];
}

/** The policy's summarizers, or else the cheap models of the first upstream that is a preset. */
export function summarizersOf(upstreams: Upstream[], policy: Policy): Link[] {
  const defaults = upstreams.map((upstream) =>
    cheapModelsOf(upstream).flatMap((model) => link(upstreams, { upstream: upstream.name, model })),
  );
  return (
    policy.summarizers?.flatMap((model) => link(upstreams, model)) ?? defaults.find((chain) => chain.length > 0) ?? []
  );
}

/** Adds enough to `blocks` for the largest part. All of a long span's text would fill the isolate. */
function readAhead(blocks: string[], unread: Iterator<string>): string[] {
  let characters = blocks.reduce((all, block) => all + block.length, 0);
  while (characters < READ_AHEAD_CHARACTERS) {
    const next = unread.next();
    if (next.done) break;
    blocks.push(next.value);
    characters += next.value.length;
  }
  return blocks;
}

/** The summarizers of one tenant, tried in order for one checkpoint. */
export class Summarizer {
  readonly calls: ModelCall[] = [];
  /** When the last of those ended. */
  endedAt = 0;
  /** The call under way, and when it began or last brought text. */
  waiting: { model: string; since: number } | undefined;
  /** Seconds until the first of the resting models may be called again. */
  #retryAfter: number | undefined;
  readonly #tenantId: string;
  readonly #windowOf: WindowOf;
  readonly #chain: Link[];
  readonly #vision: Link | undefined;

  constructor({ id, upstreams }: { id: string; upstreams: Upstream[] }, policy: Policy, windowOf: WindowOf) {
    this.#tenantId = id;
    this.#windowOf = windowOf;
    this.#chain = summarizersOf(upstreams, policy);
    this.#vision = policy.auxiliary?.vision ? link(upstreams, { model: policy.auxiliary.vision })[0] : undefined;
  }

  get isConfigured(): boolean {
    return this.#chain.length > 0;
  }

  async summarize(draft: Draft, brief: Brief): Promise<Summarized> {
    return { summary: await this.#write(draft, brief), calls: this.calls, retryAfter: this.#retryAfter };
  }

  /** The draft's summary, or undefined when every model failed. A long span is read in parts, each adding to the last. */
  async #write(draft: Draft, brief: Brief): Promise<string | undefined> {
    // The rules for masking would add a quarter to the Worker's start.
    const { IMAGE_PROMPT, summaryPrompt, takePart, transcribeAll } = await import("./prompt.ts");
    const images = await this.#describeImages(draft, IMAGE_PROMPT);
    const unread = transcribeAll(draft.unsummarized(), images);
    let blocks = readAhead([], unread);
    let notes = draft.checkpoint.summary;
    for (const model of this.#chain) {
      const window = model.window_tokens ?? (await this.#windowOf(model.upstream, model.model)) ?? ASSUMED_WINDOW;
      const tokens = Math.min(brief.tokens, Math.round(window / 20));
      const capacity = Math.min(window * 0.9, (await priceTierOf(model.upstream, model.model)) * TIER_SHARE);
      let largest = MAX_PART;
      for (;;) {
        // Beside the part go the prompt, the opening request, the notes and the reply. And its estimate can be low.
        const beside = PROMPT_TOKENS + estimateTokens(notes) + tokens * (OVERSHOOT + 1);
        const room = Math.max(MIN_PART, Math.min(largest, capacity - beside));
        const rest = [...blocks];
        const part = takePart(rest, room);
        const ask: Ask = (earlier, blocks) => {
          const prompt = summaryPrompt({ ...brief, tokens }, earlier, blocks);
          return this.#ask(model, { ...prompt, maxTokens: tokens * OVERSHOOT }, brief.tokens);
        };
        const summary = await this.#extend(ask, notes, part, brief.tokens);
        if (summary !== undefined) {
          [notes, blocks] = [summary, readAhead(rest, unread)];
          if (blocks.length === 0) return summary;
        } else if (this.calls.at(-1)?.failure !== "overflow" || room <= MIN_PART) break;
        else largest = Math.min(room, estimateTokens(part.join(""))) / 2;
      }
    }
    return undefined;
  }

  /** The notes with `part` added. Where replies have had to be kept one after the other, the model then merges them. */
  async #extend(ask: Ask, notes: string, part: string[], budget: number): Promise<string | undefined> {
    const reply = await ask(notes, part);
    if (reply === undefined) return undefined;
    const both = extendSummary(notes, reply, part.join(""));
    if (both === undefined) return this.#reject();
    if (both === reply || estimateTokens(both) <= budget * MERGE_FROM) return both;
    const merged = await ask(both, []);
    if (merged !== undefined && keepsBoth(merged, notes, reply)) return merged;
    if (merged !== undefined) this.#reject();
    return estimateTokens(both) <= budget * OVERSHOOT ? both : undefined;
  }

  #reject(): undefined {
    (this.calls.at(-1) as ModelCall).failure = "forgetful";
  }

  async #describeImages(draft: Draft, system: string): Promise<Map<string, string>> {
    const model = this.#vision;
    const images = new Map<string, string>();
    if (!model) return images;
    let urls: string[] = [];
    for (const { view } of draft.unsummarized()) {
      const shown = view.parts.flatMap((part) => (part.type === "media" && part.kind === "image" ? [part.url] : []));
      if (shown.length > 0) urls = [...new Set([...urls, ...shown])].filter(Boolean).slice(-MAX_IMAGES);
    }
    const prompt = { system, user: "The image:", maxTokens: IMAGE_TOKENS };
    const describe = async (image: string): Promise<void> => {
      const text = await this.#ask(model, { ...prompt, image }, IMAGE_TOKENS);
      if (text) images.set(image, text);
    };
    await Promise.all(urls.map(describe));
    return images;
  }

  async #ask({ upstream, model, timeout_seconds }: Link, prompt: Prompt, budget: number): Promise<string | undefined> {
    const key = JSON.stringify([this.#tenantId, upstream.name, model]);
    const call: ModelCall = { upstream: upstream.name, model, input: 0, cached: 0, output: 0 };
    const left = cooldowns.secondsLeft(key);
    const heard = (): void => {
      this.waiting = { model, since: Date.now() };
    };
    heard();
    const reply =
      left > 0
        ? { failure: "resting", retryAfter: left }
        : await complete(upstream, model, prompt, timeout_seconds ?? SUMMARIZER_TIMEOUT_SECONDS, heard);
    this.waiting = undefined;
    this.endedAt = Date.now();
    this.calls.push(call);
    if ("failure" in reply) {
      call.failure = reply.failure;
      if (!reply.retryAfter) return undefined;
      if (left === 0) cooldowns.start(key, reply.retryAfter);
      this.#retryAfter = Math.min(this.#retryAfter ?? Infinity, reply.retryAfter);
      return undefined;
    }
    call.input = reply.usage.input || estimateTokens(prompt.system + prompt.user);
    call.cached = reply.usage.cached;
    call.output = reply.usage.output || estimateTokens(reply.text);
    const verdict = reply.refused ? { rejected: "refusal" } : checkSummary(reply.text, reply.finished, budget);
    if ("summary" in verdict) return verdict.summary;
    call.failure = verdict.rejected;
    return undefined;
  }
}
