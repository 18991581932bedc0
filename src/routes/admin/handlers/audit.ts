import type { AuditEntry } from "../../../tenants/audit/chain.ts";
import type { Page } from "../../../tenants/db/paging.ts";
import type { Handlers } from "../call.ts";
import { csv } from "../csv.ts";
import { download } from "../download.ts";
import type { auditOperations } from "../schemas/audit.ts";

const columns: (keyof AuditEntry)[] = [
  "seq",
  "at",
  "actor",
  "action",
  "thread",
  "reason",
  "details",
  "previous",
  "hash",
];

export const auditHandlers: Handlers<keyof typeof auditOperations> = {
  listAudit: ({ tenant, query }) => tenant.listAudit(query),
  verifyAudit: ({ tenant }) => tenant.verifyAudit(),

  async exportAudit({ tenant, params, query: { format, ...filters } }) {
    const read = (cursor?: string): Promise<Page<AuditEntry>> =>
      tenant.listAudit({ ...filters, order: "asc", limit: 2_000, cursor });
    // Read before the reply starts, so that a refusal still has its status.
    const first = await read();
    async function* pieces(): AsyncGenerator<string> {
      for (let page = first; ; page = await read(page.next_cursor)) {
        yield format === "csv"
          ? csv(page.data, columns, page === first)
          : page.data.map((entry) => `${JSON.stringify(entry)}\n`).join("");
        if (page.next_cursor === null) return;
      }
    }
    return download(`${params.tenant}-audit.${format}`, format === "csv" ? "text/csv" : "application/jsonl", pieces());
  },
};
