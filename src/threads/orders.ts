// Carries out one order for a checkpoint, from the archive.
import { waitUntil } from "cloudflare:workers";
import { isLedgerOnly } from "../compaction/checkpoint.ts";
import { type Draft, type DraftOptions, draftCheckpoint } from "../compaction/draft.ts";
import type { Policy } from "../compaction/policy.ts";
import { loadTenant, policyFor } from "../tenants/access.ts";
import type { TenantConfig } from "../tenants/types.ts";
import { askBefore, notify } from "../tenants/webhooks.ts";
import { findCheckpoint, loadCheckpoint, type Site, saveCheckpoint, sourceAt } from "./checkpoints.ts";
import { mintId } from "./ids.ts";
import { pinsOf } from "./pins.ts";
import type { Identity, Store } from "./store.ts";
import { type Guidance, notesFor, type Summarized, summarize } from "./summarize.ts";
import { addCompaction } from "./turns.ts";

export interface Order extends Guidance {
  site: Site;
  /** The checkpoint of the same history that it continues. */
  base?: string;
  /** Start again from the archive, with no earlier summary or ledger. */
  rebuild?: boolean;
  /** A webhook may put it off. */
  canVeto: boolean;
}

export interface Settings {
  tenant: TenantConfig;
  policy: Policy;
}

export async function settingsOf({ tenant: name, tenantId, owner }: Identity): Promise<Settings> {
  const tenant = await loadTenant(name);
  if (tenant?.id !== tenantId) throw new Error("The thread's tenant is gone");
  return { tenant, policy: policyFor(tenant, owner) };
}

export function draftOrder(store: Store, policy: Policy, order: Order, fromWebhook?: string): Draft {
  const earlier = order.base && !order.rebuild ? findCheckpoint(store, order.base) : undefined;
  const continued = earlier && { checkpoint: loadCheckpoint(store, earlier.id), requests: earlier.span.requests };
  const base: DraftOptions["base"] = order.rebuild ? "none" : continued;
  const source = sourceAt(store, order.site, (returned) => !!order.rebuild || isLedgerOnly(returned));
  const pins = pinsOf(store).map((pin) => pin.text);
  const options = { id: mintId("cmp", store.identity.key), limits: order.limits, base };
  return draftCheckpoint(source, order.site.span, { ...options, notes: notesFor(policy, pins, fromWebhook) });
}

function conclude(store: Store, { tenant }: Settings, order: Order, made: Summarized, began: number): void {
  const { outcome, calls } = made;
  const checkpoint = outcome === "failed" ? null : made.checkpoint.id;
  if (checkpoint) saveCheckpoint(store, order.site, made.checkpoint, tenant.policyVersion);
  const compaction = addCompaction(store, { outcome, checkpoint, calls, durationMs: Date.now() - began });
  waitUntil(notify(tenant, { thread: store.identity.key, owner: store.identity.owner, compaction }));
}

/** Stores the checkpoint, unless the summarizers failed or a webhook vetoed it. */
export async function carryOut(store: Store, order: Order): Promise<Summarized | "vetoed"> {
  const began = Date.now();
  const settings = await settingsOf(store.identity);
  const { key: thread, owner } = store.identity;
  const hook = await askBefore(settings.tenant, { thread, owner, tokens: order.site.before, canVeto: order.canVeto });
  if (hook.veto) return "vetoed";
  const made = await summarize(
    settings.tenant,
    settings.policy,
    draftOrder(store, settings.policy, order, hook.text),
    order,
  );
  conclude(store, settings, order, made, began);
  return made;
}

/** It awaits nothing, so two requests that both need one cannot both make one. */
export function carryOutLedgerOnly(store: Store, settings: Settings, order: Order): void {
  const began = Date.now();
  const { checkpoint } = draftOrder(store, settings.policy, order);
  conclude(store, settings, order, { outcome: "ledger_only", checkpoint, calls: [] }, began);
}
