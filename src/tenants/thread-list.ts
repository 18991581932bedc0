import { isoTime, type Store } from "./store.ts";
import type { ThreadReport } from "./types.ts";

export function recordReport(store: Store, report: ThreadReport): void {
  const row = {
    id: report.key,
    name: report.name,
    owner: report.owner,
    listed: Number(report.listed),
    created_at: isoTime(report.createdAt),
    used_at: isoTime(report.usedAt),
  };
  store.put("threads", { ...row, tokens: 0, unfolded_tokens: 0, requests: 0, compactions: 0, progress: "{}" }, "REPLACE");
}
