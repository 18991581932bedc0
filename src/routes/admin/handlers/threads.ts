import { audit, forgetThread } from "../../../tenants/access.ts";
import { readSnapshot } from "../../../tenants/cache.ts";
import { randomId, unknownTenant } from "../../../tenants/store.ts";
import type { ThreadRow } from "../../../tenants/thread-list.ts";
import type { AuditEvent, TenantConfig } from "../../../tenants/types.ts";
import { accessTo, threadAt } from "../../../threads/access.ts";
import type { Operator } from "../../../threads/operator/index.ts";
import { operate, readFolded, readHistory } from "../../../threads/operator/reading.ts";
import type { Call, Handlers } from "../call.ts";
import { download } from "../download.ts";
import type { Reply } from "../schemas/index.ts";
import type { threadOperations } from "../schemas/threads.ts";
import { asMarkdown, asMessages } from "../transcript.ts";

type ThreadCall = Pick<Call<"getThread">, "tenant" | "params" | "actor"> & { body: object | undefined };

interface Target {
  config: TenantConfig;
  row: ThreadRow;
  ask<T>(work: (operator: Rpc.Stub<Operator>) => Promise<T>): Promise<T>;
  /** Throws unless the entry is written: it comes before any change, and before any text is returned. */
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
  return {
    config,
    row,
    ask: (work) => operate(config, row.id, work),
    record: (action, details) =>
      audit(config, {
        actor,
        action,
        reason,
        thread: row.id,
        details: { owner: row.owner, thread_name: row.name, ...details },
      }),
  };
}

async function fold(call: Call<"compactThread">, kind: "now" | "rebuild"): Promise<Reply<"compactThread">> {
  const { ask, record } = await target(call);
  await record(kind === "now" ? "thread.compacted" : "thread.rebuilt");
  return { checkpoint: await ask((operator) => operator.fold(kind, call.body.focus)) };
}

export const threadHandlers: Handlers<Exclude<keyof typeof threadOperations, "unseal">> = {
  listThreads: ({ tenant, query }) => tenant.listThreads(query),

  async getThread(call) {
    const { row, ask } = await target(call);
    const facts = await ask(async (operator) => operator.facts());
    // The list is a few seconds behind the thread itself.
    const last = facts.series.at(-1);
    const newer = last && { requests: last.request, tokens: last.tokens, unfolded_tokens: last.unfolded_tokens };
    return { ...row, ...newer, compactions: Math.max(row.compactions, facts.checkpoints.length), ...facts };
  },

  async deleteThread(call) {
    const { config, row, record } = await target(call);
    await record("thread.deleted");
    await threadAt(accessTo(config, row.id, null)).erase();
    await forgetThread(config.name, row.id);
    return { deleted: true };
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

  compactThread: (call) => fold(call, "now"),
  rebuildCheckpoint: (call) => fold(call, "rebuild"),

  async recapThread(call) {
    const { ask, record } = await target(call);
    await record("thread.recapped");
    return ask((operator) => operator.recap(call.body.focus));
  },

  async addPin(call) {
    const { ask, record } = await target(call);
    const pin = { id: randomId("pin"), text: call.body.text, at: Date.now(), by: call.actor };
    await record("pin.added", { pin: pin.id });
    return ask((operator) => operator.addPin(pin));
  },

  async revealPins(call) {
    const { ask, record } = await target(call);
    const data = await ask(async (operator) => operator.pins());
    await record("pin.revealed");
    return { data };
  },

  async removePin(call) {
    const { ask, record } = await target(call);
    await record("pin.removed", { pin: call.params.id });
    await ask((operator) => operator.removePin(call.params.id));
    return { deleted: true };
  },

  async exportThread(call) {
    const { config, row, ask, record } = await target(call);
    const latest = await ask(async (operator) => operator.latest());
    await record("thread.exported", { format: call.body.format });
    const pages = readHistory(config, row.id, latest);
    return call.body.format === "markdown"
      ? download(`${row.id}.md`, "text/markdown", asMarkdown(row.id, pages))
      : download(`${row.id}.json`, "application/json", asMessages(pages));
  },
};
