// What a tenant lends to a compaction: its webhooks, its summarizers and its budget.
import { waitUntil } from "cloudflare:workers";
import { Fault, Refusal } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import type { Compacted, Services } from "../../compaction/checkpoint/compact.ts";
import type { Draft } from "../../compaction/checkpoint/draft.ts";
import { windowOf } from "../../providers/models.ts";
import { Summarizer } from "../../summarizer/chain.ts";
import { loadTenant, policyFor, whyNotSpend } from "../../tenants/access.ts";
import type { Caller } from "../../tenants/types.ts";
import { askBefore, notify } from "../../tenants/webhooks/webhooks.ts";
import type { Identity } from "../db/database.ts";
import type { NewCompaction } from "../db/turns.ts";
import { withLentUpstreams } from "./lent-upstreams.ts";
import { watch } from "./progress.ts";

export const SUMMARY_UNAVAILABLE = "summary_unavailable";

export type Settings = Omit<Caller, "keyId">;

export async function settingsOf({ tenant: name, tenantId, owner, key }: Identity): Promise<Settings> {
  const tenant = await loadTenant(name);
  if (tenant?.id !== tenantId) throw new Fault("tenant_gone");
  return { tenant: withLentUpstreams(tenant, key), owner, policy: policyFor(tenant, owner) };
}

/** What is counted of a result. A veto is not. */
export function countsOf({ outcome, checkpoint, calls, durationMs }: Compacted): NewCompaction | undefined {
  return outcome === "vetoed" ? undefined : { outcome, checkpoint: checkpoint?.id ?? null, calls, durationMs };
}

/** Tells the log and the webhooks. */
export function announce({ tenant, owner }: Settings, thread: string, compaction: NewCompaction | undefined): void {
  if (!compaction) return;
  const { outcome, checkpoint, durationMs: ms, calls } = compaction;
  const failures = calls.flatMap((call) => call.failure ?? []).join(",") || undefined;
  log("compaction", { tenant: tenant.name, owner, thread, outcome, checkpoint, ms, calls: calls.length, failures });
  waitUntil(notify(tenant, { thread, owner, compaction }));
}

/** Where `needsSummary` holds and none may be written, the compaction is refused with the cause. */
export function servicesFor(
  { tenant, owner, policy, run }: Settings,
  thread: string,
  account: Services["account"],
  needsSummary?: (draft: Draft) => boolean,
): Services {
  const payer = run ? { ...tenant, upstreams: [...run.stored, ...run.lent] } : tenant;
  async function whyNot({ isConfigured }: Summarizer): Promise<string | undefined> {
    if (policy.mode !== "on") return `The policy's mode is ${policy.mode}.`;
    return isConfigured ? whyNotSpend(tenant, owner) : "The policy has no summarizer that the gateway can call.";
  }
  return {
    before: ({ before: tokens, canVeto }) => askBefore(tenant, { thread, owner, tokens, canVeto }),
    async summarize(draft, brief) {
      const summarizer = new Summarizer(payer, policy, (upstream, model) => windowOf(policy, upstream, model));
      const cause = await whyNot(summarizer);
      if (!cause) return watch(thread, summarizer, summarizer.summarize(draft, brief));
      if (!needsSummary?.(draft)) return undefined;
      const message = `No summary can be written in place of the one that this thread has, so nothing changed. ${cause}`;
      throw new Refusal(409, SUMMARY_UNAVAILABLE, message);
    },
    account,
  };
}
