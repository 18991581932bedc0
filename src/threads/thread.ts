import { DurableObject } from "cloudflare:workers";
import { Refusal } from "../base/errors.ts";
import { asObjects, type Json } from "../base/json.ts";
import { fault, log } from "../base/log.ts";
import { isHeavy } from "../compaction/decide.ts";
import type { Outline } from "../compaction/outline.ts";
import { forgetThread } from "../tenants/access.ts";
import type { Compaction } from "../tenants/types.ts";
import { type Access, threadAt } from "./access.ts";
import { append, type NewSegment } from "./archive.ts";
import { adopt, type Loan, lend } from "./forks.ts";
import { History } from "./history.ts";
import { isDesk } from "./ids.ts";
import { Life } from "./life.ts";
import { Operator } from "./operator/index.ts";
import { currentPlan, type Plan, plan, rebind, type Visit } from "./plan.ts";
import { type RecallReply, type RecallRequest, recall } from "./recall.ts";
import { type Need, prepare, settle } from "./settle.ts";
import { standingOf } from "./standing.ts";
import { type ConversationCall, callConversation } from "./stored/calls.ts";
import { findItems, indexItems } from "./stored/references.ts";
import type { NewResponse } from "./stored/responses.ts";
import { addCompaction, addTurn, latestOf, type NewTurn, setLatest } from "./turns.ts";
import { DAY_MS } from "./upkeep.ts";

/** What a request leaves behind. */
export interface Visited {
  segments: NewSegment[];
  turn?: NewTurn;
  /** One that was made in the request, where no text may be stored. */
  compaction?: Omit<Compaction, "id" | "at">;
  response?: NewResponse;
}

/** One thread's archive and checkpoints. These methods are its whole surface; the work is done in the files beside it. */
export class Thread extends DurableObject<Cloudflare.Env> {
  readonly #life = new Life(this.ctx);

  async plan(access: Access, visit: Visit): Promise<Plan> {
    const history = new History(visit.outline);
    if (visit.parent && visit.folding === "stored" && !standingOf(this.#life.find(access)?.store, history).seen) {
      const parent = { ...access, key: visit.parent };
      const loan = await threadAt(parent)
        .lend(parent, visit.outline)
        .catch((error: unknown) => log("fault", { thread: access.key, during: "fork", fault: fault(error) }));
      if (loan?.checkpoints.length) adopt(this.#life.open(access).store, history, loan as unknown as Loan);
    }
    return plan(this.#life.find(access)?.store, () => this.#life.open(access), history, visit);
  }

  /** The checkpoint in use for a history, for a caller that only counts. */
  peek(access: Access, outline: Outline): Plan {
    const store = this.#life.find(access)?.store;
    const history = new History(outline);
    return store ? currentPlan(store, history, standingOf(store, history)) : { archived: 0 };
  }

  lend(access: Access, outline: Outline): Loan | undefined {
    const store = this.#life.find(access)?.store;
    return store && lend(store, new History(outline));
  }

  /** For what is too large to come with the next call. */
  archive(access: Access, segments: NewSegment[]): void {
    append(this.#life.open(access).store, segments);
  }

  settle(access: Access, visit: Visit, segments: NewSegment[], need: Need): Promise<Plan> {
    const held = this.#life.use(access);
    append(held.store, segments);
    return settle(held, new History(visit.outline), visit, need);
  }

  rebind(access: Access, outline: Outline): Plan {
    return rebind(this.#life.open(access).store, new History(outline));
  }

  record(access: Access, visit: Visit, { segments, turn, compaction, response }: Visited): void {
    const held = this.#life.open(access);
    const { store } = held;
    const { dialect, outline, limits } = visit;
    const history = new History(outline);
    append(store, segments);
    if (response) held.responses.save(history.tip, response);
    if (compaction) addCompaction(store, compaction);
    if (turn) addTurn(store, history, turn);
    // A side request that shares the thread's id, such as one for a title, does not become its latest history.
    const kept = outline.head === history.length ? latestOf(store) : undefined;
    setLatest(store, { dialect, tip: history.tip, fixed: outline.fixed, limits, ...kept, at: Date.now() });
    const grown = turn && (turn.input >= limits.prepare || isHeavy(outline));
    if (grown && visit.folding === "stored" && !isDesk(access.key)) prepare(held, history, visit);
    this.#life.reportSoon();
  }

  // What is returned as JSON is returned as text: its shape is the client's, and would not survive the call's typing.

  response(access: Access, id: string, part: "response" | "input"): string | undefined {
    const responses = this.#life.find(access)?.responses;
    const value = part === "input" ? responses?.input(id) : responses?.get(id);
    return value && JSON.stringify(value);
  }

  responseHistory(access: Access, id: string): Uint8Array | undefined {
    return this.#life.find(access)?.responses.history(id);
  }

  /** The output items of these responses. */
  outputs(access: Access, ids: string[]): string {
    const responses = this.#life.find(access)?.responses;
    return JSON.stringify(ids.flatMap((id): Json[] => asObjects(responses?.get(id)?.output)));
  }

  deleteResponse(access: Access, id: string): boolean {
    return this.#life.find(access)?.responses.delete(id) ?? false;
  }

  conversationHistory(access: Access, id: string): Uint8Array | undefined {
    const conversation = this.#life.find(access)?.conversation;
    return conversation?.get(id) && conversation.history();
  }

  async conversation(access: Access, id: string, call: ConversationCall): Promise<string | undefined> {
    if (call.verb !== "create" && !this.#life.find(access)?.conversation.get(id)) return undefined;
    if (call.verb === "delete") await Promise.all([this.erase(), forgetThread(access.tenant, access.key)]);
    const value = call.verb === "delete" ? {} : callConversation(this.#life.use(access).conversation, id, call);
    return value && JSON.stringify(value);
  }

  indexItems(access: Access, items: string[], response: string): void {
    indexItems(this.#life.use(access).store, items, response);
  }

  findItems(access: Access, items: string[]): Map<string, string> {
    const store = this.#life.find(access)?.store;
    return store ? findItems(store, items, Date.now() - DAY_MS) : new Map();
  }

  recall(access: Access, request: RecallRequest): RecallReply {
    return recall(this.#life.find(access)?.store, request);
  }

  operator(access: Access): Operator {
    const held = this.#life.find(access);
    if (!held) throw new Refusal(404, "thread_not_found", "There is no such thread. It may have expired.");
    return new Operator(held);
  }

  erase(): Promise<void> {
    return this.#life.erase();
  }

  override alarm(): Promise<void> {
    return this.#life.alarm();
  }
}
