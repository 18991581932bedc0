import { RpcTarget } from "cloudflare:workers";
import { Refusal } from "../../base/errors.ts";
import { renderCheckpoint } from "../../compaction/checkpoint/messages.ts";
import { audit } from "../../tenants/access.ts";
import { isoTime } from "../../tenants/db/store.ts";
import type { AuditEvent } from "../../tenants/types.ts";
import { findCheckpoint, loadCheckpoint, type Pin, pinsOf, setPins } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import type { Latest } from "../db/turns.ts";
import { Branch } from "../history/branch.ts";
import type { OpenThread } from "../lifecycle.ts";
import { cancelOrder, compactNow, recap, requireLatest } from "./commands.ts";
import { describeCheckpoint, factsOf } from "./facts.ts";
import { type FoldedPage, foldedItems, type ItemPage, laterItems, openingItems, type ShownOpening } from "./items.ts";
import { promptText } from "./places.ts";
import type { CheckpointInfo, CheckpointText, Revealed, ShownPin, Subject, ThreadFacts, Trace } from "./shapes.ts";
import { subjectOf } from "./subject.ts";
import { trace } from "./trace.ts";

/** Pins are in every checkpoint, beyond its budgets. */
const PINNED_CHARACTERS = 16_000;

function shown({ id, at, text }: Pin): ShownPin {
  return { id, created_at: isoTime(at), text };
}

/** The admin API's handle on one thread. A change writes its `entry` once it is sure. Reading is the caller's to audit. */
export class Operator extends RpcTarget {
  readonly #thread: OpenThread;
  readonly #db: Database;

  constructor(thread: OpenThread) {
    super();
    this.#thread = thread;
    this.#db = thread.db;
  }

  facts(): Promise<ThreadFacts> {
    return factsOf(this.#db);
  }

  async checkpoint(id: string): Promise<Omit<Revealed, "items" | "incomplete" | "next_cursor">> {
    const stored = findCheckpoint(this.#db, id);
    if (!stored) throw new Refusal(404, "unknown_checkpoint", "This thread has no checkpoint with this id.");
    const loaded = loadCheckpoint(this.#db, id);
    const checkpoint = await describeCheckpoint(this.#db, stored);
    return { checkpoint, summary: loaded.summary, ledger: loaded.facts, text: renderCheckpoint(loaded) };
  }

  folded(id: string, from: number, limit: number): FoldedPage {
    return foldedItems(this.#db, id, from, limit);
  }

  latest(): Latest {
    return requireLatest(this.#db);
  }

  systemPrompt(): string {
    return promptText(this.#db, "system");
  }

  opening(latest: Latest): ShownOpening {
    return openingItems(new Branch(this.#db, latest));
  }

  rest(latest: Latest, from: number): ItemPage {
    return laterItems(new Branch(this.#db, latest), from);
  }

  trace(phrase: string): Trace {
    // With nothing archived, "it never entered the thread" would be a guess.
    return trace(this.#db, requireLatest(this.#db), phrase);
  }

  subject(words: string[]): Subject | undefined {
    return subjectOf(this.#db, words);
  }

  async compact(
    type: "compact" | "rebuild",
    focus: string | undefined,
    entry: AuditEvent,
    order?: string,
  ): Promise<CheckpointInfo> {
    return (await this.checkpoint(await compactNow(this.#thread, { type, focus }, entry, order))).checkpoint;
  }

  cancel(order: string, entry: AuditEvent): Promise<void> {
    return cancelOrder(this.#thread, order, entry);
  }

  recap(focus?: string): Promise<CheckpointText> {
    return recap(this.#thread, focus);
  }

  pins(): ShownPin[] {
    return pinsOf(this.#db)?.map(shown) ?? [];
  }

  async addPin(pin: Pin, entry: AuditEvent): Promise<ShownPin> {
    // A thread that keeps no text keeps no pin.
    requireLatest(this.#db);
    await this.#changePins(entry, (pins) => {
      if (pins.reduce((length, { text }) => length + text.length, pin.text.length) <= PINNED_CHARACTERS)
        return [...pins, pin];
      throw new Refusal(
        409,
        "too_many_pins",
        `A thread's pins hold at most ${PINNED_CHARACTERS} characters. Remove one.`,
      );
    });
    return shown(pin);
  }

  removePin(id: string, entry: AuditEvent): Promise<void> {
    return this.#changePins(entry, (pins) => {
      if (pins.some((pin) => pin.id === id)) return pins.filter((pin) => pin.id !== id);
      throw new Refusal(404, "unknown_pin", "This thread has no pin with this id.");
    });
  }

  /** The change is tried before its entry is written, and made on the pins as they are after that. */
  async #changePins(entry: AuditEvent, change: (pins: Pin[]) => Pin[]): Promise<void> {
    change(pinsOf(this.#db) ?? []);
    await audit({ name: this.#db.identity.tenant, id: this.#db.identity.tenantId }, entry);
    setPins(this.#db, change(pinsOf(this.#db) ?? []));
  }
}
