import { DurableObject } from "cloudflare:workers";
import { restartIfAhead } from "../base/clock.ts";
import { Refusal } from "../base/errors.ts";
import { decide, type MachineEvent } from "../compaction/decide/machine.ts";
import type { State } from "../compaction/decide/state.ts";
import type { ShownResult } from "../compaction/ledger/schema.ts";
import type { AuditEvent } from "../tenants/types.ts";
import { type Access, callThread, type ReadStamp } from "./access.ts";
import { onAlarm } from "./alarm.ts";
import { append, type NewSegment } from "./db/archive.ts";
import { findPrepared, pinnedText, removeSwap } from "./db/checkpoints.ts";
import type { Database } from "./db/database.ts";
import { addJobRow, backOffRefused, endJob, findJob } from "./db/jobs.ts";
import { type PromptDigests, promptDigests } from "./db/prompt.ts";
import { addCompaction, addTurn, type Counts, type NewCompaction } from "./db/turns.ts";
import { type Inheritance, inherit, inheritanceFor } from "./folding/forks.ts";
import { carryOut, onlyReads, type Plan, type PlanRequest, waitForPlan } from "./folding/plan.ts";
import { isOutdated, prepareRenewal, renewReturned } from "./folding/returned.ts";
import { readState } from "./folding/state.ts";
import { History } from "./history/history.ts";
import { type Compare, match, type SentItems } from "./history/match.ts";
import { countRewrites, mayBeRewrite, type Rewrites } from "./history/rewrites.ts";
import { Lifecycle } from "./lifecycle.ts";
import { Operator } from "./operator/index.ts";
import { OwnerIndex } from "./owner-index.ts";
import { type RecallReply, type RecallRequest, recall, shownOutput } from "./recall/recall.ts";
import { recordTurn, type TurnRecord } from "./record.ts";
import { type ServedTurn, servedTurns } from "./served.ts";
import { type Tally, tally } from "./tally.ts";

/** A plan, or word that the request must `wait`. Where no text may be stored, the Worker goes on from `state` itself. */
export type Decided = ({ type: "plan"; plan: Plan } | { type: "wait"; state?: State<never>; pins?: string }) & {
  /** How many of the history's items the thread has. */
  archived: number;
  /** What it has goes on in another way than this history. */
  forks: boolean;
  /** The client may keep rewriting the history. Its owner's index can tell. */
  suspect: boolean;
  /** The history's digests as the thread knows them, where those are others. Later calls must bring these. */
  digests: string | undefined;
  /** What the thread has of a system prompt and tools. */
  prompt: PromptDigests | undefined;
  /** For a request that has fallbacks. */
  served: ServedTurn[] | undefined;
  seen: ReadStamp;
};

/** What became of a compaction that is the client's to hold. `handed`: it got the item, or was prompted. */
export type Handover = { outcome: string; retryAfter?: number; compaction?: NewCompaction };

/**
 * One thread's archive and checkpoints. For minutes after a deploy, Workers and objects of two releases meet. So a
 * method whose meaning changes gets a new name: the call then fails, which every caller allows for.
 */
export class Thread extends DurableObject<Cloudflare.Env> {
  protected readonly lifecycle = new Lifecycle(this.ctx);

  /** Before the upstream call: which checkpoint? After a `compare`, it is called again with those items. */
  async choosePlan(
    access: Access,
    request: PlanRequest,
    event: MachineEvent,
    items?: SentItems,
  ): Promise<Decided | Compare> {
    if (request.parent && event.type !== "count")
      await this.#inherit(access, new History(request.outline), request, event);
    return this.#decide(access, request, event, items);
  }

  /** `choosePlan` for a request whose key is still being checked. Undefined where that would store anything. */
  previewPlan(access: Access, request: PlanRequest, event: MachineEvent): Decided | undefined {
    const db = this.lifecycle.find(access)?.db;
    if (request.parent && this.#mayInherit(access, request)) return undefined;
    if (db && access.name && !db.identity.name) return undefined;
    const matched = match(db, request, { named: !!access.name, save: false });
    if (matched.type === "compare") return undefined;
    const state = readState(db, matched.history, request);
    const decision = decide(state, event);
    if (!onlyReads(matched.history, state, decision) || (db && isOutdated(db, state, decision))) return undefined;
    return this.#decide(access, request, event) as Decided;
  }

  #decide(access: Access, request: PlanRequest, event: MachineEvent, items?: SentItems): Decided | Compare {
    const save = event.type !== "count";
    const db = this.lifecycle.find(access)?.db;
    const matched = match(db, request, { named: !!access.name, save, items });
    // A request shows its items once, so a checkpoint that came back is asked for along with any others.
    const returned = request.returned ? [request.outline.head] : [];
    if (matched.type === "compare") return { ...matched, indexes: [...matched.indexes, ...returned] };
    const { history, archived, forks } = matched;
    let state = readState(db, history, request);
    let decision = decide(state, event);
    if (db && save && isOutdated(db, state, decision)) {
      if (!items) return { type: "compare", indexes: returned };
      const item = items.get(request.outline.head);
      if (item) renewReturned(db, history, request, item);
      state = readState(db, history, request);
      decision = decide(state, event);
    }
    const mayLeaveAlone = request.holder === "gateway" && !request.takesItem && event.type !== "ask";
    const suspect = mayLeaveAlone && mayBeRewrite(db, history, request.limits, archived);
    const about = {
      archived,
      forks,
      suspect,
      served: db && request.models && servedTurns(db, history, state.active?.at),
      digests: history.outline === request.outline ? undefined : history.outline.digests,
      prompt: db && promptDigests(db),
    };
    const open = (): Database => this.lifecycle.open(access).db;
    if (decision.type !== "wait" && decision.type !== "fallback") {
      const plan = carryOut(open, history, state, event, decision);
      return { type: "plan", plan, ...about, seen: this.lifecycle.readStamp() };
    }
    // A history that is being rewritten is never stored.
    if (!suspect) open();
    const rest = request.holder === "client" ? (state as State<never>) : undefined;
    return { type: "wait", state: rest, pins: db && pinnedText(db), ...about, seen: this.lifecycle.readStamp() };
  }

  /** After a `wait`, with the rest of the history. */
  awaitPlan(
    access: Access,
    request: PlanRequest,
    event: MachineEvent,
    seconds: number,
    segments: NewSegment[],
  ): Promise<Plan> {
    const thread = this.lifecycle.use(access);
    append(thread.db, segments);
    return waitForPlan(thread, new History(request.outline), request, event, seconds);
  }

  /** Takes back a swap that was only tried. Where the upstream `refused` it too, the history is not tried again at once. */
  withdraw(access: Access, request: PlanRequest, checkpoint: string, refused: boolean): void {
    const { db } = this.lifecycle.open(access);
    const history = new History(request.outline);
    removeSwap(db, history, checkpoint);
    if (refused) backOffRefused(db, history);
  }

  /** For what is too large to come with the next call. */
  appendSegments(access: Access, segments: NewSegment[]): ReadStamp {
    append(this.lifecycle.open(access).db, segments);
    return this.lifecycle.readStamp();
  }

  /** After the reply. A turn whose thread was deleted meanwhile leaves nothing but its counts. */
  async recordTurn(access: Access, record: TurnRecord): Promise<void> {
    if (this.lifecycle.wasDeleted(access)) return new OwnerIndex(access).count({ turn: record.turn });
    recordTurn(this.lifecycle, access, record);
  }

  /** Its cost is reported at once, so that the next compaction's budget knows of it. */
  async recordHandover(access: Access, request: PlanRequest, handover: Handover): Promise<void> {
    const { outcome, retryAfter, compaction } = handover;
    if (this.lifecycle.wasDeleted(access)) return new OwnerIndex(access).count({ compaction });
    const { db } = this.lifecycle.use(access);
    const history = new History(request.outline);
    const wasHanded = findJob(db, history)?.state === "handed";
    if (outcome === "handed") addJobRow(db, history, "handed");
    // A fallback leaves the back-off of the failure before it. And whoever has ignored an item still gets no other.
    else if (outcome !== "ledger_only" && !wasHanded)
      endJob(db, addJobRow(db, history, "pending"), outcome, retryAfter);
    if (!compaction) return;
    addCompaction(db, compaction);
    await this.lifecycle.report(db);
  }

  /** On an owner's index: counts what belongs to no thread. */
  count(access: Access, { turn, compaction }: Counts): void {
    const { db } = this.lifecycle.use(access);
    if (turn) addTurn(db, turn);
    if (compaction) addCompaction(db, compaction);
  }

  /** On an owner's index. */
  countRewrites(access: Access, { outline, limits }: PlanRequest): Rewrites {
    return countRewrites(this.lifecycle.use(access).db, new History(outline), limits);
  }

  /** A fork calls this on its parent. */
  bequest(access: Access, request: PlanRequest): Inheritance | undefined {
    const db = this.lifecycle.find(access)?.db;
    return db && inheritanceFor(db, new History(request.outline), request);
  }

  recall(access: Access, request: RecallRequest): RecallReply {
    return recall(this.lifecycle.find(access)?.db, request);
  }

  /** The output, as JSON text, of a result that a pointer points at. It goes only upstream, so it is not audited. */
  shownOutput(access: Access, shown: ShownResult): string | undefined {
    return shownOutput(this.lifecycle.find(access)?.db, shown);
  }

  tally(access: Access, since: number): Promise<Tally> {
    return tally(this.lifecycle, access, since);
  }

  openOperator(access: Access): Operator {
    const thread = this.lifecycle.find(access);
    if (!thread) throw new Refusal(404, "thread_not_found", "There is no such thread. It may have expired.");
    return new Operator(thread);
  }

  delete(access: Access, entry?: AuditEvent): Promise<void> {
    return this.lifecycle.delete(access, entry);
  }

  /** For a tenant that is gone, and has nothing to be told. */
  erase(): Promise<void> {
    return this.lifecycle.erase();
  }

  restartIfAhead(now: number): void {
    restartIfAhead(this.ctx, now);
  }

  override alarm(): Promise<void> {
    return onAlarm(this.lifecycle);
  }

  #mayInherit(access: Access, request: PlanRequest): boolean {
    return !readState(this.lifecycle.find(access)?.db, new History(request.outline), request).sent;
  }

  /** A fork goes on without a parent that cannot be reached. */
  async #inherit(access: Access, history: History, request: PlanRequest, event: MachineEvent): Promise<void> {
    if (!this.#mayInherit(access, request)) return;
    const parent = { ...access, key: request.parent as string };
    const asked = callThread(parent, async (thread) => thread.bequest(parent, request));
    const inheritance = (await asked.catch(() => undefined)) as unknown as Inheritance | undefined;
    if (!inheritance) return;
    const { db } = this.lifecycle.open(access);
    inherit(db, history, inheritance);
    if (inheritance.renewal && event.type === "request" && !findPrepared(db, history))
      prepareRenewal(db, history, request, inheritance.renewal);
  }
}
