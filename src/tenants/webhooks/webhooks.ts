import * as z from "zod";
import { fault, log } from "../../base/log.ts";
import { callTenant } from "../cache.ts";
import type { Compaction, TenantConfig, Webhook } from "../types.ts";
import type { WebhookEvent } from "./events.ts";

const answerSchema = z.object({ veto: z.boolean().nullish(), text: z.string().max(16_384).nullish() });

/** One event for one webhook. Every attempt has the same id and body, so that the receiver can tell a repeat. */
export type Message = { id: string; type: WebhookEvent; body: string };

export function messageOf(tenant: string, type: WebhookEvent, data: object): Message {
  const body = JSON.stringify({ type, timestamp: new Date().toISOString(), data: { tenant, ...data } });
  return { id: `msg_${crypto.randomUUID()}`, type, body };
}

/** Signs and sends it once. Gives the answer to a question, "" for a report, and undefined after any failure. */
export async function deliver(webhook: Webhook, { id, type, body }: Message): Promise<string | undefined> {
  try {
    const { Webhook: Signer } = await import("standardwebhooks");
    const now = new Date();
    const response = await fetch(webhook.url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
        "webhook-signature": new Signer(webhook.secret).sign(id, now, body),
      },
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(webhook.timeout_seconds * 1000),
    });
    if (response.ok && type === "compaction.before") return await response.text();
    await response.body?.cancel();
    if (response.ok) return "";
    log("webhook_failed", { webhook: webhook.id, type, status: response.status });
  } catch (error) {
    log("webhook_failed", { webhook: webhook.id, type, fault: fault(error) });
  }
  return undefined;
}

function listeners({ webhooks }: TenantConfig, type: WebhookEvent): Webhook[] {
  return webhooks.filter(({ events }) => events.includes(type));
}

function readAnswer(reply: string | undefined): z.infer<typeof answerSchema> {
  try {
    return reply ? answerSchema.parse(JSON.parse(reply)) : {};
  } catch {
    log("webhook_failed", { type: "compaction.before", fault: "unreadable answer" });
    return {};
  }
}

/** Asks before a compaction. Any webhook may veto it or add text; one that fails or is late changes nothing. */
export async function askBefore(
  tenant: TenantConfig,
  event: { thread: string; owner: string; tokens: number; canVeto: boolean },
): Promise<{ veto: boolean; text?: string }> {
  const { thread, owner, tokens, canVeto } = event;
  const [type, data] = ["compaction.before", { thread, owner, tokens, can_veto: canVeto }] as const;
  const replies = await Promise.all(
    listeners(tenant, type).map((webhook) => deliver(webhook, messageOf(tenant.name, type, data))),
  );
  const answers = replies.map(readAnswer);
  const text = answers.flatMap((answer) => answer.text || []).join("\n\n");
  return { veto: canVeto && answers.some((answer) => answer.veto), ...(text && { text }) };
}

/** Tells of a compaction. */
export async function notify(
  tenant: TenantConfig,
  { thread, owner, compaction }: { thread: string; owner: string; compaction: Omit<Compaction, "id" | "at"> },
): Promise<void> {
  const { outcome, checkpoint, durationMs, calls } = compaction;
  const data = { thread, owner, outcome, checkpoint, duration_ms: durationMs, calls };
  const type = outcome === "failed" ? "compaction.failed" : "compaction.completed";
  if (listeners(tenant, type).length === 0) return;
  await callTenant(tenant.name, (object) => object.announce(tenant.id, type, data)).catch(() =>
    log("webhook_dropped", { tenant: tenant.name, type, attempts: 0 }),
  );
}
