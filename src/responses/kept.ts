// A response that is not stored, and that its socket can still continue.
import { Buffer } from "node:buffer";
import type { Json } from "../base/json.ts";
import { arrayOf, type Item, joinArrays } from "../items/item.ts";
import type { Access } from "../threads/access.ts";
import type { Position } from "../threads/history/history.ts";
import { withResponses } from "./calls.ts";
import type { EarlierHistory } from "./handle.ts";

const SHARED_BYTES = 16 * 2 ** 20;
/** An agent's next step mostly comes sooner, and is spared a read of the archive. */
const IDLE_MS = 60_000;
const SMALL_BYTES = 256 * 2 ** 10;
/** What one call to an object can carry. */
const MAX_HISTORY_BYTES = 31 * 2 ** 20;

/** Where a request's history will be in its thread's archive once it is `recorded`, and what the archive lacks of it. */
export interface ArchivePlace {
  access: Access;
  tip: Position;
  lead: Buffer;
  replaced: Buffer | undefined;
  recorded: Promise<void>;
}

/** Shared by all sockets. What falls out is read from the archive, or else sent again by the client. */
const histories = new Map<KeptResponse, Buffer>();

export class KeptResponse {
  /** Set once there is a reply to continue. */
  id: string | undefined;
  #request: { thread: Omit<EarlierHistory, "items">; bytes: number; place: ArchivePlace | undefined } | undefined;
  #output = Buffer.from("[]");
  #offloading: Promise<void> | undefined;
  /** No turn is expected to need it soon: it has been continued, or its socket is idle. */
  #isSpare = false;

  /**
   * Evicts the spare histories, and then the largest. Busy sockets take turns, so the least recently used history is
   * the very one that is needed next.
   */
  static #evict(): void {
    let excess = histories.values().reduce((all, items) => all + items.length, -SHARED_BYTES);
    if (excess <= 0) return;
    const order = [...histories].sort(
      ([a, x], [b, y]) => Number(b.#isSpare) - Number(a.#isSpare) || y.length - x.length,
    );
    for (const [kept, items] of order) {
      if (excess <= 0) return;
      kept.discard();
      excess -= items.length;
    }
  }

  /** Copies the request's items, so that its body can be let go. */
  keepRequest(items: Item[], thread: Omit<EarlierHistory, "items">, place?: ArchivePlace): void {
    const bytes = items.reduce((all, { facts }) => all + facts.bytes + 1, 2);
    this.#request = { thread, bytes, place };
    if (bytes > SHARED_BYTES) return;
    histories.set(this, arrayOf(items));
    KeptResponse.#evict();
  }

  /** Does nothing for a response that is stored, and so is found like any other. */
  keepReply(id: string, output: Json[]): void {
    if (!this.#request) return;
    this.id = id;
    this.#output = Buffer.from(JSON.stringify(output));
  }

  /** All that a request with `added` bytes of its own continues. Undefined when the client has to send it again. */
  async history(added: number): Promise<EarlierHistory | undefined> {
    if (!this.#request || this.#request.bytes + added > MAX_HISTORY_BYTES) return undefined;
    this.#isSpare = true;
    const items = histories.get(this) ?? (await this.#readArchive());
    return items && { ...this.#request.thread, items: joinArrays([items, this.#output]) };
  }

  /** Lets the history go once its socket has been idle for long, if it is large or the archive has it. */
  idleFor(ms: number): void {
    if (ms < IDLE_MS) return;
    this.#isSpare = true;
    if ((this.#request?.bytes ?? 0) > SMALL_BYTES) this.discard();
    this.#offloading ??= this.offload();
  }

  async offload(): Promise<void> {
    const place = this.#request?.place;
    if (!place || !histories.has(this)) return;
    await place.recorded;
    if (await withResponses(place.access, (responses) => responses.hasArchived(place.tip)).catch(() => false))
      this.discard();
  }

  discard(): void {
    histories.delete(this);
  }

  async #readArchive(): Promise<Buffer | undefined> {
    if (!this.#request?.place) return undefined;
    const { access, tip, lead, replaced, recorded } = this.#request.place;
    await recorded;
    const read = withResponses(access, (responses) => responses.archived(tip, replaced));
    const items = await read.catch(() => undefined);
    return items && joinArrays([lead, items]);
  }
}
