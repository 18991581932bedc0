// The events that report wait in the Tenant object until their webhook has taken them.
import { log } from "../../base/log.ts";
import type { Store } from "../db/store.ts";
import { addCounts } from "../metrics/counters.ts";
import type { Webhook } from "../types.ts";
import type { WebhookEvent } from "./events.ts";
import { deliver, type Message, messageOf } from "./webhooks.ts";

/** The pause after each failed attempt. After the last there is one more attempt. */
const PAUSE_SECONDS = [2, 10, 60, 300, 1_800, 7_200, 21_600];
/** An attempt that a restart cut off is made again after this, which is longer than any webhook's time-out. */
const LEASE_MS = 35_000;
/** On Cloudflare, further connections wait while their time-out runs. */
const AT_ONCE = 6;
const MAX_WAITING = 1_000;

type Delivery = Message & { webhook: string; attempts: number; due: number };

function giveUp(store: Store, { id, webhook, type, attempts }: Delivery): void {
  store.run("DELETE FROM deliveries WHERE id = ?", id);
  addCounts(store.storage, [{ name: "webhooks_dropped" }]);
  log("webhook_dropped", { tenant: store.record.name, webhook, type, attempts });
}

/** Stores an event for each webhook that asked for it. `deliverDue` sends it. */
export function enqueue(store: Store, type: WebhookEvent, data: object): void {
  for (const { id: webhook, events } of store.sealed("webhooks")) {
    if (!events.includes(type)) continue;
    store.put("deliveries", { ...messageOf(store.record.name, type, data), webhook, attempts: 0, due: Date.now() });
    const sql = "SELECT * FROM deliveries WHERE webhook = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?";
    for (const oldest of store.run<Delivery>(sql, webhook, MAX_WAITING)) giveUp(store, oldest);
  }
}

/** The alarm also erases a deleted tenant's threads, so it is never put off. */
async function wakeForNext({ storage }: Store): Promise<void> {
  const { due } = storage.sql.exec<{ due: number | null }>("SELECT min(due) AS due FROM deliveries").one();
  if (due !== null && due < ((await storage.getAlarm()) ?? Infinity)) await storage.setAlarm(due);
}

async function attempt(store: Store, delivery: Delivery, webhook: Webhook | undefined): Promise<void> {
  const isDone = !webhook || (await deliver(webhook, delivery)) !== undefined;
  if (!store.exists) return;
  const pause = PAUSE_SECONDS[delivery.attempts - 1];
  if (isDone) store.run("DELETE FROM deliveries WHERE id = ?", delivery.id);
  else if (pause === undefined) giveUp(store, delivery);
  else store.run("UPDATE deliveries SET due = ? WHERE id = ?", Date.now() + pause * 1000, delivery.id);
  await wakeForNext(store);
}

/** Makes the attempts that are due, and leaves the later ones to the alarm. */
export async function deliverDue(store: Store): Promise<void> {
  const claimed = store.run<Delivery>(
    `UPDATE deliveries SET due = ?, attempts = attempts + 1
     WHERE id IN (SELECT id FROM deliveries WHERE due <= ? ORDER BY attempts, due LIMIT ?) RETURNING *`,
    Date.now() + LEASE_MS,
    Date.now(),
    AT_ONCE,
  );
  await wakeForNext(store);
  const webhookOf = ({ webhook }: Delivery): Webhook | undefined =>
    store.sealed("webhooks").find(({ id }) => id === webhook);
  await Promise.all(claimed.map((delivery) => attempt(store, delivery, webhookOf(delivery))));
}
