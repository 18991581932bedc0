/** `compaction.before` asks a question. The others report. */
export const WEBHOOK_EVENTS = [
  "compaction.before",
  "compaction.completed",
  "compaction.failed",
  "budget.exhausted",
  "cap.warning",
  "cap.reached",
  "upstream.failing",
  "upstream.recovered",
] as const;

export type WebhookEvent = (typeof WEBHOOK_EVENTS)[number];
