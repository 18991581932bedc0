// Step 5: tells the thread what a request added and used. It outlives the request's body, so it keeps none of it.

import { Buffer } from "node:buffer";
import type { Json } from "../../base/json.ts";
import { log } from "../../base/log.ts";
import { weigh } from "../../compaction/decide/cut.ts";
import type { Amendment, Dialect, Usage } from "../../dialects/dialect.ts";
import { usageOfWhole } from "../../dialects/written.ts";
import type { Item } from "../../items/item.ts";
import { noteInput } from "../../providers/truncation.ts";
import type { Upstream } from "../../providers/upstream.ts";
import { NOT_SAVED, Saver } from "../../responses/saver.ts";
import { callThread, type ThreadStub } from "../../threads/access.ts";
import type { NewSegment } from "../../threads/db/archive.ts";
import type { NewTurn } from "../../threads/db/turns.ts";
import type { Plan } from "../../threads/folding/plan.ts";
import { OwnerIndex } from "../../threads/owner-index.ts";
import type { Reservation } from "../memory.ts";
import type { ModelRequest } from "./read.ts";
import type { Attempt } from "./retry-rules.ts";
import type { ThreadClient } from "./thread-client.ts";

const BYTES_PER_TOKEN = 4;

/** The tokens that no server leaves out or counts cheaply: none of an item that may hold reasoning or an image. */
function textTokens({ outline, history }: ModelRequest["transcript"], plan: Plan): number {
  const tokens = outline.tokens.map((estimate, index) => {
    const bySize = (outline.bytes[index] ?? 0) / BYTES_PER_TOKEN;
    return history[index]?.facts.role === "model" || bySize > 2 * estimate ? 0 : Math.min(estimate, bySize);
  });
  return weigh({ ...outline, tokens }, plan.checkpoint?.fold).tokens;
}

export class Recorder {
  readonly #thread: ThreadClient;
  readonly #dialect: Dialect;
  readonly #memory: Reservation;
  readonly #saver: Saver | undefined;
  #upstream: Upstream | undefined;
  #sent: Omit<NewTurn, keyof Usage | "reported" | "size"> | undefined;
  #segments: Promise<NewSegment[]> | undefined;
  #restored: Item[] = [];
  #text = 0;
  #recorded = false;

  constructor({ caller, access, stored, transcript, memory }: ModelRequest, thread: ThreadClient) {
    this.#thread = thread;
    this.#dialect = transcript.scope.dialect;
    this.#memory = memory;
    this.#saver =
      stored?.store || stored?.conversation
        ? new Saver(caller, access.key, stored, transcript, thread.replacedItems(transcript))
        : undefined;
  }

  /** For a reply that is to be stored: its fields, and the hook that stores it before the client has all of it. */
  get amendment(): Pick<Amendment, "fields" | "finish"> {
    return this.#saver ? { fields: this.#saver.fields, finish: (reply) => this.#save(reply) } : {};
  }

  /** Notes how the request went upstream. */
  sent(
    { caller, sender, target, transcript, compaction, log: { waitedMs = 0 } }: ModelRequest,
    { plan, checkpoint, restored }: Attempt,
  ): void {
    this.#restored = restored;
    const { outline, history } = transcript;
    const { checkpoint: returned, tokens = 0 } = history[outline.head]?.facts ?? {};
    this.#upstream = target.upstream;
    this.#text = textTokens(transcript, plan);
    this.#sent = {
      model: target.model,
      upstream: target.upstream?.name ?? null,
      mode: caller.policy.mode,
      trigger: compaction.limits.trigger,
      window: target.window ?? 0,
      checkpoint,
      waitedMs,
      // A sub-agent that names its parent has a thread of its own.
      aside: sender.task === "title" || (sender.task === "subagent" && !sender.parent),
      estimate: weigh(outline, plan.checkpoint?.fold).tokens,
      unfolded: weigh(outline).tokens + (returned ? returned.folded - returned.carrierTokens - tokens : 0),
    };
  }

  /** Archives or copies what is new, and lets the body go. If that fails, the next request brings the same items again. */
  release(): Promise<NewSegment[]> {
    this.#segments ??= this.#thread
      .detach(this.#restored)
      .catch(() => [])
      .finally(() => this.#memory.resize(this.#saver?.bytes ?? 0));
    return this.#segments;
  }

  /** The reply does not depend on this. `usage` is absent where no upstream was called. */
  async record(usage?: Usage): Promise<void> {
    if (!this.#recorded) await this.#record(usage);
    await this.#thread.trackRewrites();
  }

  async #record(usage?: Usage): Promise<void> {
    const { facts, known } = this.#thread;
    const turn = this.#turn(usage);
    // Where the thread's object shares a process with the Worker, the reply goes out first. But a quick record that
    // decides how the next request is treated must not be overtaken by it.
    if (known?.archived && (turn?.size ?? 0) < facts.limits.prepare) await scheduler.wait(1);
    const segments = await this.release();
    const { access, planRequest: request, prompt, hasThread } = this.#thread;
    const record = (thread: ThreadStub): Promise<void> =>
      thread.recordTurn(access, { request, segments, turn, prompt });
    const count = (): Promise<void> => new OwnerIndex(access).count({ turn });
    // A thread that was out all along has stored nothing. One that fails only now may have, and must not count twice.
    const countIfOut = (): unknown => turn && !known && count();
    await (hasThread ? callThread(access, record).catch(countIfOut) : count()).catch(() => undefined);
  }

  /** A reply that has been paid for goes out whether or not it could be stored, and says which. */
  async #save(reply: Json): Promise<Json> {
    const segments = await this.release();
    const { access, planRequest: request, prompt } = this.#thread;
    const turn = this.#turn(usageOfWhole(this.#dialect, Buffer.from(JSON.stringify(reply))));
    const record = { request, segments, prompt, turn };
    this.#recorded = await (this.#saver as Saver).save(access, record, reply).then(
      () => true,
      () => false,
    );
    return this.#recorded ? {} : NOT_SAVED;
  }

  #turn(usage: Usage | undefined): NewTurn | undefined {
    const sent = this.#sent;
    if (!sent || !usage) return undefined;
    const { summed, input, ...counts } = usage;
    const isSize = input > 0 && !summed;
    const { tenant, key: thread } = this.#thread.access;
    const reading = { thread, reported: input, sent: sent.estimate, text: this.#text };
    const read = isSize && this.#upstream ? noteInput(this.#upstream, sent.model, reading) : "whole";
    if (read === "dropped")
      log("input_dropped", { tenant, thread, model: sent.model, sent: sent.estimate, read: input });
    const reported = isSize && read === "whole";
    return { ...sent, ...counts, input: input || sent.estimate, size: reported ? input : sent.estimate, reported };
  }
}
