import { DurableObject } from "cloudflare:workers";
import { restartIfAhead } from "../base/clock.ts";
import { requireNewestKey } from "../sealing/master-keys.ts";
import type { AuditEntry } from "./audit/chain.ts";
import { type AuditQuery, append, listAudit, verifyAudit } from "./audit/log.ts";
import { dropSnapshot } from "./cache.ts";
import { type Page, type PageQuery, pageOf } from "./db/paging.ts";
import { hasTables, migrate } from "./db/schema.ts";
import { recordOf, Store, unknownTenant } from "./db/store.ts";
import { destroy, eraseDoomed } from "./deletion.ts";
import { createGrant, type Disclosure, disclose, endGrants, type GrantRequest } from "./keys/grants.ts";
import type { KeyRole } from "./keys/key-text.ts";
import {
  type ApiKeys,
  apiKeys,
  countRequest,
  createKey,
  findKey,
  type KeyInfo,
  listKeys,
  revokeKey,
} from "./keys/keys.ts";
import { type Wrapping, wrapping } from "./keys/rotation.ts";
import { readCounters } from "./metrics/counters.ts";
import { countRequests, metricsOf, recordTally, type TenantMetrics } from "./metrics/metrics.ts";
import { changePolicy, type PolicyChange, type PolicyVersion, policyHistory } from "./policies.ts";
import {
  addWebhook,
  changeTenant,
  configOf,
  describe,
  removeWebhook,
  type TenantChange,
  type TenantDescription,
} from "./settings.ts";
import { findThread, type ListedThread, listThreads, type ThreadQuery, type ThreadRow } from "./threads/list.ts";
import type { AuditEvent, Grant, MetricsTally, TenantConfig, ThreadReport, Webhook } from "./types.ts";
import { checkBudget } from "./usage/budget.ts";
import { announceCaps } from "./usage/caps.ts";
import { pricesFor, recordReport } from "./usage/reports.ts";
import {
  allUsage,
  listUsage,
  type Overview,
  overview,
  type Usage,
  type UsageQuery,
  type UsageRange,
} from "./usage/usage.ts";
import { deliverDue, enqueue } from "./webhooks/deliveries.ts";
import type { WebhookEvent } from "./webhooks/events.ts";

export interface Snapshot {
  tenant: TenantConfig;
  keys: ApiKeys;
}

/** One tenant: its policy, keys, upstreams, audit log, thread list and usage. */
export class Tenant extends DurableObject {
  constructor(ctx: DurableObjectState, env: Cloudflare.Env) {
    super(ctx, env);
    if (hasTables(ctx.storage)) migrate(ctx.storage);
  }

  /** The tenant's storage. With `id`, only while it is that very tenant and not a later one of the same name. */
  #find(id?: string): Store | undefined {
    const record = recordOf(this.ctx.storage);
    return record && (id === undefined || id === record.id) ? new Store(this.ctx.storage, record) : undefined;
  }

  /** One transaction, so that no change is stored without its audit entry. */
  #with<T>(work: (store: Store) => T, id?: string): T {
    const store = this.#find(id);
    if (!store) throw unknownTenant();
    return this.ctx.storage.transactionSync(() => work(store));
  }

  async #deliver(): Promise<void> {
    const store = this.#find();
    if (store) await deliverDue(store);
  }

  /** Counts something in one transaction with the events that it gives rise to, and then sends those. */
  #count(work: (store: Store) => void): void {
    this.#with((store) => {
      work(store);
      // Requests in this object's isolate, which under `foldgate serve` are all, then meet a cap at once.
      if (announceCaps(store)) dropSnapshot(store.record.name);
    });
    this.ctx.waitUntil(this.#deliver());
  }

  snapshot(): Snapshot | undefined {
    const store = this.#find();
    return store && { tenant: configOf(store), keys: apiKeys(store) };
  }

  findKey(hash: string): KeyInfo | undefined {
    const store = this.#find();
    return store && findKey(store, hash);
  }

  countRequest(keyId: string, limit: number): number {
    return this.#with((store) => countRequest(store, keyId, limit));
  }

  audit(tenantId: string, event: AuditEvent): void {
    this.#with((store) => append(store, event), tenantId);
  }

  disclose(tenantId: string, key: { owner: string; keyId: string }, about: Disclosure): boolean {
    return this.#with((store) => disclose(store, key, about), tenantId);
  }

  async report(report: ThreadReport): Promise<"ok" | "gone"> {
    const before = this.#find(report.tenantId);
    const prices = before && (await pricesFor(configOf(before), report));
    if (!prices || recordOf(this.ctx.storage)?.id !== report.tenantId) return "gone";
    this.#count((store) => recordReport(store, report, prices));
    return "ok";
  }

  /** `withoutTenant` is for the instance that is no tenant. What comes for a deleted tenant is dropped. */
  tally(tally: MetricsTally, withoutTenant: boolean): void {
    if (withoutTenant) countRequests(this.ctx.storage, tally.requests);
    else if (recordOf(this.ctx.storage)) this.#count((store) => recordTally(store, tally));
  }

  /** Returns after the first attempt to deliver it. */
  async announce(tenantId: string, type: WebhookEvent, data: object): Promise<void> {
    this.#with((store) => enqueue(store, type, data), tenantId);
    await this.#deliver();
  }

  metrics(): TenantMetrics {
    const store = this.#find();
    return store ? metricsOf(store) : { counters: readCounters(this.ctx.storage), upstreams: [], caps: [] };
  }

  isWithinBudget(): boolean {
    const { exhausted } = this.#with(checkBudget);
    if (exhausted) this.ctx.waitUntil(this.#deliver());
    return !exhausted;
  }

  forgetThread(key: string): void {
    this.#find()?.run("DELETE FROM threads WHERE id = ?", key);
  }

  /** Creates the tenant or changes it. */
  put(name: string, actor: string, change: TenantChange, newestKey?: string): void {
    this.ctx.storage.transactionSync(() => {
      let store = this.#find();
      if (!store) {
        requireNewestKey(newestKey);
        store = Store.create(this.ctx.storage, name);
        append(store, { actor, action: "tenant.created", details: { name, id: store.record.id } });
      }
      changeTenant(store, actor, change);
    });
  }

  /** Needs no master key, so a tenant whose key is lost can still go. Returns how many threads are left to erase. */
  async destroy(): Promise<number | undefined> {
    const record = recordOf(this.ctx.storage);
    if (!record) return undefined;
    destroy(this.ctx.storage, record.id);
    return eraseDoomed(this.ctx.storage);
  }

  restartIfAhead(now: number): void {
    restartIfAhead(this.ctx, now);
  }

  override async alarm(): Promise<void> {
    await eraseDoomed(this.ctx.storage);
    await this.#deliver();
  }

  describe(): TenantDescription {
    return this.#with(describe);
  }

  wrapping(actor?: string, newestKey?: string): Wrapping | undefined {
    return wrapping(this.ctx.storage, actor, newestKey);
  }

  policyHistory(query: PageQuery): Page<PolicyVersion> {
    return this.#with((store) => policyHistory(store, query));
  }

  changePolicy(actor: string, change: PolicyChange): PolicyVersion {
    return this.#with((store) => changePolicy(store, actor, change));
  }

  listKeys(query: PageQuery): Page<KeyInfo> {
    return this.#with((store) => listKeys(store, query));
  }

  createKey(actor: string, name: string, role: KeyRole, expires_at: string | null = null): KeyInfo & { key: string } {
    return this.#with((store) => createKey(store, actor, { name, role, expires_at }));
  }

  revokeKey(actor: string, id: string): void {
    this.#with((store) => revokeKey(store, actor, id));
  }

  createGrant(actor: string, request: GrantRequest): Grant {
    return this.#with((store) => createGrant(store, actor, request));
  }

  endGrants(actor: string, id?: string): number {
    return this.#with((store) => endGrants(store, actor, id));
  }

  listAudit(query: AuditQuery): Page<AuditEntry> {
    return this.#with((store) => listAudit(store, query));
  }

  verifyAudit(): ReturnType<typeof verifyAudit> {
    return verifyAudit(this.#with((store) => store));
  }

  listWebhooks(): Omit<Webhook, "secret">[] {
    return this.#with((store) => store.sealed("webhooks").map(({ secret: _, ...rest }) => rest));
  }

  addWebhook(actor: string, request: Omit<Webhook, "id" | "secret">): Webhook {
    return this.#with((store) => addWebhook(store, actor, request));
  }

  removeWebhook(actor: string, id: string): void {
    this.#with((store) => removeWebhook(store, actor, id));
  }

  listThreads(query: ThreadQuery): Page<ListedThread> {
    return this.#with((store) => listThreads(store, query));
  }

  findThread(idOrName: string): ThreadRow {
    return this.#with((store) => findThread(store, idOrName));
  }

  usage(query: UsageQuery): Usage {
    return this.#with((store) => listUsage(store, query));
  }

  allUsage(query: Parameters<typeof allUsage>[1]): ReturnType<typeof allUsage> {
    return this.#with((store) => allUsage(store, query));
  }

  overview(range: UsageRange): Overview {
    return this.#with((store) => overview(store, range));
  }

  /** On the directory only. */
  setListed(name: string, listed: boolean): void {
    if (listed) this.ctx.storage.kv.put(name, true);
    else this.ctx.storage.kv.delete(name);
  }

  /** On the directory only. */
  listNames({ limit, cursor }: PageQuery): Page<string> {
    const names = [...this.ctx.storage.kv.list({ limit: limit + 1, startAfter: cursor })].map(([name]) => name);
    return pageOf(names, limit, (name) => name);
  }
}
