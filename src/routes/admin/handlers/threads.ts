import { audit } from "../../../tenants/access.ts";
import { readSnapshot } from "../../../tenants/cache.ts";
import { randomId, unknownTenant } from "../../../tenants/db/store.ts";
import type { ThreadRow } from "../../../tenants/threads/list.ts";
import type { AuditEvent, TenantConfig } from "../../../tenants/types.ts";
import { accessTo, callThread } from "../../../threads/access.ts";
import { erasureWarning } from "../../../threads/operator/erasure.ts";
import type { Operator } from "../../../threads/operator/index.ts";
import { operate, readFolded, readHistory } from "../../../threads/operator/reading.ts";
import { MAX_READ, searchThreads } from "../../../threads/operator/search.ts";
import type { AdminCall, Handlers } from "../call.ts";
import { download } from "../download.ts";
import type { Reply } from "../schemas/index.ts";
import type { threadOperations } from "../schemas/threads.ts";
import { asMarkdown, asMessages } from "../transcript.ts";

type ThreadCall = Pick<AdminCall<"getThread">, "tenant" | "params" | "actor"> & { body: object | undefined };

interface Target {
  config: TenantConfig;
  row: ThreadRow;
  ask<T>(work: (operator: Rpc.Stub<Operator>) => Promise<T>): Promise<T>;
  /** For a change, which the thread enters in the audit log once it is sure to be made, and makes only then. */
  entry(action: string, details?: AuditEvent["details"]): AuditEvent;
  /** Throws unless the entry is written: it comes before any text is returned. */
  record(action: string, details?: AuditEvent["details"]): Promise<void>;
}

export async function configOf(name: string): Promise<TenantConfig> {
  const snapshot = await readSnapshot(name);
  if (!snapshot) throw unknownTenant();
  return snapshot.tenant;
}

async function target({ tenant, params, actor, body }: ThreadCall): Promise<Target> {
  const config = await configOf(params.tenant);
  const row = await tenant.findThread(params.thread);
  const reason = body && "reason" in body ? String(body.reason) : undefined;
  const entry: Target["entry"] = (action, details) => {
    return { actor, action, reason, thread: row.id, details: { owner: row.owner, thread_name: row.name, ...details } };
  };
  const record: Target["record"] = (action, details) => audit(config, entry(action, details));
  return { config, row, entry, record, ask: (work) => operate(config, row.id, work) };
}

async function compact(call: AdminCall<"compactThread">, type: "compact" | "rebuild"): Promise<Reply<"compactThread">> {
  const { ask, entry } = await target(call);
  const action = type === "compact" ? "thread.compacted" : "thread.rebuilt";
  return {
    checkpoint: await ask((operator) => operator.compact(type, call.body.focus, entry(action), call.body.order)),
  };
}

export const threadHandlers: Handlers<Exclude<keyof typeof threadOperations, "unseal">> = {
  listThreads: ({ tenant, query }) => tenant.listThreads(query),

  async searchThreads({ tenant, params, actor, body: { reason, words, limit, ...filters } }) {
    const config = await configOf(params.tenant);
    const listed = await tenant.listThreads({ ...filters, limit: MAX_READ });
    const { read, ...page } = await searchThreads(config, listed, words.split(/\s+/).filter(Boolean), limit);
    // Also where nothing was found, since that too tells of the text.
    const details = { owner: filters.owner, read, threads: page.data.map(({ id }) => id).join(" ") };
    await audit(config, { actor, action: "thread.searched", reason, details });
    return page;
  },

  async getThread(call) {
    const { row, ask } = await target(call);
    const facts = await ask(async (operator) => operator.facts());
    // The list is a few seconds behind the thread itself.
    const last = facts.series.at(-1);
    const newer = last && {
      requests: Math.max(row.requests, last.request),
      tokens: last.tokens,
      unfolded_tokens: last.unfolded_tokens,
    };
    return { ...row, ...newer, compactions: Math.max(row.compactions, facts.checkpoints.length), ...facts };
  },

  async deleteThread(call) {
    const { config, row, entry } = await target(call);
    const access = accessTo(config, row.id, null);
    await callThread(access, (thread) => thread.delete(access, entry("thread.deleted")));
    return { deleted: true, warning: erasureWarning(row.used_at) };
  },

  async revealCheckpoint(call) {
    const { config, row, ask, record } = await target(call);
    const { checkpoint } = call.params;
    const text = await ask(async (operator) => operator.checkpoint(checkpoint));
    const query = { checkpoint, from: Number(call.body.cursor ?? 0), limit: call.body.limit };
    const { items, next, incomplete } = await readFolded(config, row.id, query);
    await record("thread.revealed", { checkpoint, first_item: items[0]?.number, last_item: items.at(-1)?.number });
    return { ...text, items, incomplete, next_cursor: next === null ? null : String(next) };
  },

  async why(call) {
    const { ask, record } = await target(call);
    const trace = await ask(async (operator) => operator.trace(call.body.phrase));
    await record("thread.traced", { items: trace.entered.map(({ number }) => number).join(" ") });
    return trace;
  },

  compactThread: (call) => compact(call, "compact"),
  rebuildCheckpoint: (call) => compact(call, "rebuild"),

  async cancelOrder(call) {
    const { ask, entry } = await target(call);
    await ask((operator) => operator.cancel(call.params.id, entry("thread.compaction_cancelled")));
    return { cancelled: true };
  },

  async recapThread(call) {
    const { ask, record } = await target(call);
    const recap = await ask((operator) => operator.recap(call.body.focus));
    await record("thread.recapped");
    return recap;
  },

  async addPin(call) {
    const { ask, entry } = await target(call);
    const pin = { id: randomId("pin"), text: call.body.text, at: Date.now(), by: call.actor };
    return ask((operator) => operator.addPin(pin, entry("pin.added", { pin: pin.id })));
  },

  async revealPins(call) {
    const { ask, record } = await target(call);
    const data = await ask(async (operator) => operator.pins());
    await record("pin.revealed");
    return { data };
  },

  async removePin(call) {
    const { ask, entry } = await target(call);
    await ask((operator) => operator.removePin(call.params.id, entry("pin.removed", { pin: call.params.id })));
    return { deleted: true };
  },

  async exportThread(call) {
    const { config, row, ask, record } = await target(call);
    const latest = await ask(async (operator) => operator.latest());
    await record("thread.exported", { format: call.body.format });
    const pages = readHistory(config, row.id, latest);
    // A client that goes on from the messages brings its own system prompt.
    if (call.body.format === "messages") return download(`${row.id}.json`, "application/json", asMessages(pages));
    const systemPrompt = await ask(async (operator) => operator.systemPrompt());
    return download(`${row.id}.md`, "text/markdown", asMarkdown(row.id, systemPrompt, pages));
  },
};
