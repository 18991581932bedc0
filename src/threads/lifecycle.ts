import { Fault, Refusal } from "../base/errors.ts";
import type { DataKeys } from "../sealing/cipher.ts";
import { audit, forgetThread, report } from "../tenants/access.ts";
import type { AuditEvent } from "../tenants/types.ts";
import type { Access, ReadStamp } from "./access.ts";
import { createThread, Database, type Identity, readIdentity, threadDeleted } from "./db/database.ts";
import { pendingJobs } from "./db/jobs.ts";
import { migrate } from "./db/migrations.ts";
import { markReported, nextReport, touch } from "./db/turns.ts";
import { Jobs } from "./folding/jobs.ts";

export const REPORT_DELAY_MS = 3_000;

export interface OpenThread {
  db: Database;
  jobs: Jobs;
}

/** A thread from its first write to its erasure. Looking at a thread that is not there writes nothing. */
export class Lifecycle {
  readonly ctx: DurableObjectState;
  /** When the one alarm is set for, if that is known. */
  alarmAt = Infinity;
  #open: OpenThread | undefined;
  #deletedAt = 0;
  #reported: Promise<unknown> = Promise.resolve();

  constructor(ctx: DurableObjectState) {
    this.ctx = ctx;
  }

  find(access: Access): OpenThread | undefined {
    const identity = this.#open?.db.identity ?? readIdentity(this.ctx.storage);
    if (!identity) return undefined;
    if (access.owner !== null && access.owner !== identity.owner) throw new Refusal(404, "not_found", "Not found.");
    return this.load(identity, access.dataKeys);
  }

  /** What a caller brings to its later calls. */
  readStamp(): ReadStamp {
    return { at: Date.now(), createdAt: this.#open?.db.identity.createdAt };
  }

  /** A deletion stores nothing, so a thread that came and went since the caller looked is known only from memory. */
  wasDeleted({ seen, ...access }: Access): boolean {
    if (seen?.createdAt === undefined) return !!seen && seen.at < this.#deletedAt;
    return seen.createdAt !== this.find(access)?.db.identity.createdAt;
  }

  /** Opens the thread for writing, and creates it if need be. */
  open(access: Access): OpenThread {
    if (this.wasDeleted(access)) throw threadDeleted();
    const { tenant, tenantId, key, owner, name, client, listed, dataKeys } = access;
    const found = this.find(access);
    // A conversation's thread is there before any request names it.
    if (found && name && !found.db.identity.name) found.db.setIdentity({ name });
    if (found && client && client !== found.db.identity.client) found.db.setIdentity({ client });
    if (found) return found;
    if (owner === null) throw new Fault("thread_without_owner");
    const created = this.load(
      createThread(this.ctx.storage, { tenant, tenantId, key, owner, name, client, listed }),
      dataKeys,
    );
    this.wakeIn(0);
    return created;
  }

  /** The same, for a use that brings no history. */
  use(access: Access): OpenThread {
    const thread = this.open(access);
    touch(thread.db);
    this.wakeIn(REPORT_DELAY_MS);
    return thread;
  }

  /** Migrations wait until here, because some need the tenant's keys. */
  load(identity: Identity, keys: DataKeys): OpenThread {
    if (this.#open) return this.#open;
    const db = new Database(this.ctx.storage, identity, keys);
    migrate(db);
    this.#open = { db, jobs: new Jobs(db, () => this.wakeIn(0)) };
    return this.#open;
  }

  wakeIn(ms: number): void {
    const at = Date.now() + ms;
    if (at >= this.alarmAt) return;
    this.alarmAt = at;
    void this.ctx.storage.setAlarm(at);
  }

  /** Starts the stored jobs that are not running. */
  startJobs({ db, jobs }: OpenThread): void {
    for (const row of pendingJobs(db)) this.ctx.waitUntil(jobs.run(row).catch(() => undefined));
  }

  /** Tells the tenant what is new, after any report that is on its way. False when the tenant is gone. */
  report(db: Database): Promise<boolean> {
    const send = async (): Promise<boolean> => {
      for (let news = nextReport(db); news; news = news.more ? nextReport(db) : undefined) {
        if ((await report(db.identity.tenant, news)) === "gone") return false;
        markReported(db, news);
      }
      return true;
    };
    const sent = this.#reported.then(send);
    this.#reported = sent.catch(() => undefined);
    return sent;
  }

  /** Its usage is reported first, and then `entry` written. When either fails, nothing is deleted. */
  async delete(access: Access, entry?: AuditEvent): Promise<void> {
    const db = this.find(access)?.db;
    if (db) await this.report(db);
    if (entry) await audit({ name: access.tenant, id: access.tenantId }, entry);
    // A turn may have ended meanwhile. From here on, one finds the thread gone, and is counted elsewhere.
    const last = db?.isOpen ? nextReport(db) : undefined;
    this.#deletedAt = Date.now();
    await this.erase();
    await this.#reported;
    if (last) await report(access.tenant, last);
    await forgetThread(access.tenant, access.key);
  }

  async erase(): Promise<void> {
    this.#open?.db.close();
    await this.ctx.blockConcurrencyWhile(async () => {
      this.#open = undefined;
      this.alarmAt = Infinity;
      await this.ctx.storage.deleteAlarm();
      await this.ctx.storage.deleteAll();
    });
  }
}
