import { Refusal } from "../base/errors.ts";
import { fault, log } from "../base/log.ts";
import type { DataKeys } from "../sealing/cipher.ts";
import { forgetThread, report } from "../tenants/access.ts";
import type { Access } from "./access.ts";
import { isDesk } from "./ids.ts";
import { Jobs } from "./jobs.ts";
import { settingsOf } from "./orders.ts";
import { indexCheckpoints } from "./search-index.ts";
import type { Workings } from "./settle.ts";
import { createThread, type Identity, readIdentity, Store } from "./store.ts";
import { Conversation } from "./stored/conversation.ts";
import { forgetItems } from "./stored/references.ts";
import { Responses } from "./stored/responses.ts";
import { touch } from "./turns.ts";
import { DAY_MS, expiresAt, foldIfQuiet, quietAt, reportNews } from "./upkeep.ts";

const REPORT_DELAY_MS = 3_000;
const RETRY_MS = 10_000;

/** All that a thread has while it exists. */
export interface Held extends Workings {
  responses: Responses;
  conversation: Conversation;
}

/** A thread from its first write to its erasure, and its one alarm. Looking at a thread that is not there writes nothing. */
export class Life {
  readonly #ctx: DurableObjectState;
  #held: Held | undefined;
  /** When the alarm is set for, if that is known. */
  #alarmAt = Infinity;
  #prunedAt = 0;

  constructor(ctx: DurableObjectState) {
    this.#ctx = ctx;
  }

  find(access: Access): Held | undefined {
    const identity = this.#held?.store.identity ?? readIdentity(this.#ctx.storage);
    if (!identity) return undefined;
    if (access.owner !== null && access.owner !== identity.owner) throw new Refusal(404, "not_found", "Not found.");
    return this.#hold(identity, access.dataKeys);
  }

  open(access: Access): Held {
    const found = this.find(access);
    if (found) return found;
    const { tenant, tenantId, key, owner, name, dataKeys } = access;
    if (owner === null) throw new Error("A thread needs an owner");
    const held = this.#hold(createThread(this.#ctx.storage, { tenant, tenantId, key, owner, name }), dataKeys);
    held.wake();
    return held;
  }

  /** Opens the thread for a use that is no turn. */
  use(access: Access): Held {
    const held = this.open(access);
    touch(held.store);
    this.reportSoon();
    return held;
  }

  reportSoon(): void {
    this.#wakeBy(Date.now() + REPORT_DELAY_MS);
  }

  async erase(): Promise<void> {
    await this.#ctx.blockConcurrencyWhile(async () => {
      this.#held?.store.close();
      this.#held = undefined;
      this.#alarmAt = Infinity;
      await this.#ctx.storage.deleteAlarm();
      await this.#ctx.storage.deleteAll();
    });
  }

  /** It never throws: the runtime would give up after six tries, and the thread would never expire. */
  async alarm(): Promise<void> {
    this.#alarmAt = Infinity;
    const identity = readIdentity(this.#ctx.storage);
    if (!identity) return;
    try {
      await this.#upkeep(identity);
    } catch (error) {
      if (!readIdentity(this.#ctx.storage)) return;
      log("fault", { thread: identity.key, during: "alarm", fault: fault(error) });
      this.#wakeBy(Date.now() + RETRY_MS);
    }
  }

  async #upkeep(identity: Identity): Promise<void> {
    const settings = await settingsOf(identity).catch(() => undefined);
    if (!settings) return this.#eraseIfOrphaned(identity);
    if (readIdentity(this.#ctx.storage)?.createdAt !== identity.createdAt) return;
    const { tenant, policy } = settings;
    const { store, jobs } = this.#hold(identity, tenant.dataKeys);
    foldIfQuiet(store, jobs, policy);
    // The jobs hold the object by themselves. The alarm moves on, so that a slow one delays no other, and comes back
    // to restart any that a restart of the object has cut off.
    for (const job of jobs.pending()) this.#ctx.waitUntil(jobs.run(job).finally(() => this.#afterJob(store)));
    if (!(await reportNews(store))) return this.erase();
    const now = Date.now();
    const busy = jobs.pending().length > 0;
    if (!busy && expiresAt(store, policy) <= now) {
      await this.erase();
      return forgetThread(identity.tenant, identity.key);
    }
    if (isDesk(identity.key) && now - this.#prunedAt > DAY_MS) {
      this.#prunedAt = now;
      forgetItems(store, now - (policy.retention_days + 1) * DAY_MS);
    }
    indexCheckpoints(store);
    // A day at most, so that a shorter retention reaches threads that are no longer used.
    this.#wakeBy(
      busy ? now + REPORT_DELAY_MS : Math.min(quietAt(store, policy), expiresAt(store, policy), now + DAY_MS),
    );
  }

  #afterJob(store: Store): void {
    if (this.#held?.store === store) this.#wakeBy(Date.now());
  }

  /** The cache can lag behind a tenant that was just made, so only the tenant's own answer counts. */
  async #eraseIfOrphaned({ tenant, tenantId, key, name, owner, createdAt }: Identity): Promise<void> {
    const news = {
      tenantId,
      key,
      name,
      owner,
      listed: !isDesk(key),
      createdAt,
      usedAt: createdAt,
      turns: [],
      compactions: [],
    };
    if ((await report(tenant, news)) === "gone") await this.erase();
    else this.#wakeBy(Date.now() + RETRY_MS);
  }

  #hold(identity: Identity, keys: DataKeys): Held {
    if (this.#held) return this.#held;
    const store = new Store(this.#ctx.storage, identity, keys);
    const wake = (): void => this.#wakeBy(Date.now());
    this.#held = {
      store,
      jobs: new Jobs(store),
      responses: new Responses(store),
      conversation: new Conversation(store),
      wake,
    };
    return this.#held;
  }

  #wakeBy(at: number): void {
    if (at >= this.#alarmAt) return;
    this.#alarmAt = at;
    void this.#ctx.storage.setAlarm(at);
  }
}
