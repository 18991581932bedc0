// The Worker's side of a thread, for one request. It keeps track of how much of the history the thread lacks.

import { Buffer } from "node:buffer";
import type { Limits } from "../../compaction/decide/limits.ts";
import type { MachineEvent } from "../../compaction/decide/machine.ts";
import { sum } from "../../compaction/decide/outline.ts";
import { arrayOf, bytesOf, type Item, parseItem } from "../../items/item.ts";
import type { Transcript } from "../../items/transcript.ts";
import { fallbacksOf } from "../../providers/fallbacks.ts";
import { type Access, callThread, type ReadStamp, type ThreadStub } from "../../threads/access.ts";
import type { NewSegment } from "../../threads/db/archive.ts";
import type { SentPrompt } from "../../threads/db/prompt.ts";
import type { Plan, PlanRequest } from "../../threads/folding/plan.ts";
import { History } from "../../threads/history/history.ts";
import type { Compare, SentItems } from "../../threads/history/match.ts";
import { TURN_ITEMS } from "../../threads/history/rewrites.ts";
import { ownKeyIn, threadKey } from "../../threads/ids.ts";
import { OwnerIndex } from "../../threads/owner-index.ts";
import type { Decided, Handover } from "../../threads/thread.ts";
import { copyPrompt } from "./prompt-copy.ts";
import type { ModelRequest } from "./read.ts";

/** From this body size on, a client that can compact is made to, well before the limit. */
const LARGE_BODY_BYTES = 20 * 2 ** 20;
const SEGMENT_BYTES = 2 ** 20;
/** What one call carries of a long history while the request waits. Otherwise it carries a segment, to spare memory. */
const CALL_BYTES = 4 * 2 ** 20;

function factsOf({ caller, sender, body, stored, transcript, target, compaction, access }: ModelRequest): PlanRequest {
  const { scope, history, outline, staleThinking } = transcript;
  const { enabled, limits, params } = compaction;
  const holder = enabled && caller.policy.retention_days > 0 ? "gateway" : "client";
  const own = sender.client?.compaction?.dialect === scope.dialect.name ? sender.client.compaction : undefined;
  const atTrigger = own?.promptsAtTrigger(caller.policy) ? "instead" : undefined;
  const returned = history[outline.head]?.facts.checkpoint?.id;
  const parent = sender.parent ? threadKey(caller, sender.parent) : returned && ownKeyIn(caller, returned);
  const models = fallbacksOf(caller.policy, target.model).map(({ model = target.model }) => model);
  return {
    dialect: scope.dialect.name,
    outline,
    limits,
    holder,
    prompt: own && body.bytes.length + (stored?.thread?.bytes ?? 0) >= LARGE_BODY_BYTES ? "also" : atTrigger,
    takesItem: !!params.threshold,
    staleThinking,
    instructions: params.instructions,
    parent: holder === "gateway" && parent !== access.key ? parent : undefined,
    returned,
    exact: holder === "client",
    models: models.length > 0 ? [target.model, ...models] : undefined,
  };
}

/** `previewed` is the thread's answer to the request's first question, where that was asked ahead. */
export type PreviewedRequest = ModelRequest & { previewed?: Decided };

export class ThreadClient {
  /** What the request says of itself. */
  readonly facts: Readonly<PlanRequest>;
  readonly #access: Readonly<Access>;
  readonly #index: OwnerIndex;
  /** The outline under the thread's own digests, once the thread has been asked. */
  #outline: PlanRequest["outline"] | undefined;
  /** The index's answer, once it has been asked. */
  #isRewritten: boolean | undefined;
  #seen: ReadStamp | undefined;
  /** What the thread last said of this history. Undefined until then, and after a call has failed. */
  #known: Decided | undefined;
  #previewed: Decided | undefined;
  /** What the request held beside its history, once that has been let go. */
  prompt: SentPrompt | undefined;
  /** Held until then, where the thread keeps text. */
  #request: Pick<ModelRequest, "body" | "transcript"> | undefined;
  /** Empty where none of it is archived, and once it has been let go. */
  #history: Item[];
  /** A stored response needs its history, whatever becomes of it. */
  readonly #stores: boolean;

  constructor(request: PreviewedRequest) {
    this.#previewed = request.previewed;
    this.facts = factsOf(request);
    this.#access = request.access;
    this.#index = new OwnerIndex(request.access);
    this.#stores = !!request.stored?.store;
    const archives = this.access.listed && (this.facts.holder === "gateway" || this.#stores);
    this.#history = archives ? request.transcript.history : [];
    this.#request = archives ? request : undefined;
  }

  get known(): Decided | undefined {
    return this.#known;
  }

  get access(): Access {
    return { ...this.#access, seen: this.#seen };
  }

  /** The facts as a call to the thread brings them: with what the thread and the index have said so far. */
  get planRequest(): PlanRequest {
    return {
      ...this.facts,
      ...(this.#outline && { outline: this.#outline, exact: true }),
      rewritten: this.#isRewritten,
    };
  }

  get isRewritten(): boolean {
    return !!this.#isRewritten;
  }

  /** False for a lone request, and for a history that keeps being rewritten and would start another thread on every turn. */
  get hasThread(): boolean {
    return this.#access.listed && (!this.#isRewritten || this.#stores || this.#seen?.createdAt !== undefined);
  }

  /** What `decide` would answer, if that would store nothing. */
  preview(event: MachineEvent): Promise<Decided | undefined> {
    const asked = this.#call<Decided | undefined>((thread) => thread.previewPlan(this.access, this.facts, event));
    return asked.catch(() => undefined);
  }

  async decide(event: MachineEvent, limits = this.facts.limits): Promise<Decided> {
    const request = { ...this.planRequest, limits };
    // The first answer settles what the history's digests are. If none comes, they stay as the client sent them.
    const outline = request.outline;
    this.#outline = outline;
    const ask = (items?: SentItems): Promise<Decided | Compare> =>
      this.#call<Decided | Compare>((thread) => thread.choosePlan(this.access, request, event, items));
    // A copy, since a view would take the whole body with it.
    const copy = (index: number): Uint8Array => new Uint8Array(bytesOf(this.#history[index] as Item));
    const first = this.#previewed ?? (await ask());
    this.#previewed = undefined;
    const decided = (
      first.type === "compare" ? await ask(new Map(first.indexes.map((index) => [index, copy(index)]))) : first
    ) as Decided;
    if (decided.digests) this.#outline = { ...outline, digests: decided.digests, sent: outline.digests };
    this.#seen ??= decided.seen;
    this.#known = decided;
    return decided;
  }

  /** The items that the thread has archived in another form, as a JSON array of pairs: index and item. */
  replacedItems({ history }: Transcript): Buffer | undefined {
    const pairs = new History(this.planRequest.outline).replaced.map(({ index }) => [
      index,
      parseItem(history[index] as Item),
    ]);
    return pairs.length > 0 ? Buffer.from(JSON.stringify(pairs)) : undefined;
  }

  /** Asks the owner's index whether the history keeps being rewritten, where that question arises. Such a history is not archived. */
  async trackRewrites(): Promise<void> {
    if (this.#known?.suspect) this.#isRewritten ??= await this.#index.keepsRewriting(this.planRequest);
    if (this.#isRewritten && !this.#stores) this.#history = [];
  }

  async wait(event: MachineEvent, limits: Limits, seconds: number): Promise<Plan> {
    const segments = await this.#upload(CALL_BYTES);
    const request = { ...this.planRequest, limits };
    const plan = await this.#call<Plan>((thread) => thread.awaitPlan(this.access, request, event, seconds, segments));
    this.#known &&= { ...this.#known, archived: this.#history.length };
    return plan;
  }

  async withdraw(checkpoint: string, refused: boolean): Promise<void> {
    if (this.#isRewritten) return;
    await this.#call((thread) => thread.withdraw(this.access, this.planRequest, checkpoint, refused));
  }

  /** The request goes on whether or not this is stored. */
  async recordHandover(handover: Handover): Promise<void> {
    await this.#call((thread) => thread.recordHandover(this.access, this.planRequest, handover)).catch(() => undefined);
  }

  /** Lets go of the request's items. What the thread lacks is sent now, but for a small copy that the record carries. */
  async detach(restored: Item[]): Promise<NewSegment[]> {
    this.#copyPrompt(restored);
    try {
      // Otherwise the index is asked after the record, which the next request must not overtake.
      if (this.#known?.suspect && this.#index.hasRewrittenLately) await this.trackRewrites();
      if (sum(this.facts.outline.bytes, this.#known?.archived) <= SEGMENT_BYTES)
        return await this.#upload(SEGMENT_BYTES);
      // Where the thread's object shares a process with the Worker, the reply goes out first.
      await scheduler.wait(1);
      await this.#append(await this.#upload(SEGMENT_BYTES));
      return [];
    } finally {
      this.#history = [];
    }
  }

  #copyPrompt(restored: Item[]): void {
    if (!this.#request) return;
    const { body, transcript } = this.#request;
    const source = { fields: body.promptFields, lead: transcript.lead, restored };
    this.prompt = copyPrompt(source, this.#known?.prompt);
    this.#request = undefined;
  }

  /** Sends all of the history that the thread lacks, but for a last batch, which is returned. */
  async #upload(callBytes: number): Promise<NewSegment[]> {
    const history = this.#history;
    if (history.length === 0) return [];
    const { bytes: sizes } = this.facts.outline;
    const positions = new History(this.planRequest.outline);
    let { archived: start, forks } = this.#known ?? (await this.decide({ type: "count" }));
    // Where no earlier request is continued, the client may move a note along its end. That gets a segment of its own.
    const split = (forks || start === 0) && history.length - start > TURN_ITEMS ? history.length - 2 : 0;
    let batch: NewSegment[] = [];
    for (let end = start; start < history.length; start = end) {
      let bytes = 0;
      do bytes += sizes[end++] ?? 0;
      while (end < history.length && end !== split && bytes + (sizes[end] ?? 0) <= SEGMENT_BYTES);
      if (batch[0] && sum(sizes, batch[0].start, end) > callBytes) batch = await this.#append(batch).then(() => []);
      batch.push({
        ...positions.at(end),
        start,
        parent: positions.at(start).hash,
        items: arrayOf(history.slice(start, end)),
      });
    }
    return batch;
  }

  async #append(segments: NewSegment[]): Promise<void> {
    if (segments[0]) this.#seen = await this.#call((thread) => thread.appendSegments(this.access, segments));
  }

  #call<T>(call: (thread: ThreadStub) => Promise<T>): Promise<T> {
    return callThread(this.access, call).catch((error: unknown) => {
      this.#known = undefined;
      throw error;
    });
  }
}
