import type { Command } from "commander";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { call, collect } from "../admin/api.ts";
import { examples, type Flags, open, tenantCommand } from "../admin/command.ts";
import { type Cell, count, dollars, paragraphs, show, table } from "../output.ts";

type Usage = Reply<"getUsage">;

interface UsageFlags extends Flags {
  by: string;
  from?: string;
  to?: string;
  owner?: string;
  model?: string;
}

function describe({ from, to, data, totals, unpriced_models }: Usage, by: string): string {
  if (data.length === 0) return `No usage from ${from} to ${to}.`;
  const groups = by.split(",") as ("day" | "owner" | "model")[];
  const row = (labels: Cell[], counts: Usage["totals"]): Record<string, Cell> => ({
    ...Object.fromEntries(groups.map((group, at) => [group, labels[at] ?? ""])),
    requests: counts.requests,
    input: counts.input_tokens,
    cached: counts.cached_tokens,
    output: counts.output_tokens,
    folds: counts.compactions,
    cost: dollars(counts.cost_usd),
    summarizer: dollars(counts.summarizer_cost_usd),
    "net saving": dollars(counts.net_saving_usd),
    ...(totals.shadow_requests > 0 && { "shadow saving": dollars(counts.shadow_saving_usd) }),
  });
  const rows = data.map((counts) =>
    row(
      groups.map((group) => counts[group]),
      counts,
    ),
  );
  return paragraphs(
    table([...rows, row(["Total"], totals)]),
    `${from} to ${to}, UTC. Amounts are estimates, against a client that compacts by itself.`,
    totals.shadow_requests > 0 &&
      `Shadow mode would have made ${count(totals.shadow_compactions, "fold")} and saved ` +
        `${count(totals.shadow_saved_tokens, "input token")}.`,
    totals.ledger_only > 0 && `${count(totals.ledger_only, "checkpoint")} had no summary, only a ledger.`,
    unpriced_models.length > 0 &&
      `No amount includes ${unpriced_models.join(", ")}. Set a price in the policy's \`models\`.`,
  );
}

export function addUsage(program: Command): void {
  tenantCommand(program, "usage", "Show tokens, cost and the estimated net saving")
    .option("--by <groups>", "any of day, owner and model, with commas", "day")
    .option("--from <day>", "the first UTC day (default: 29 days before the last)")
    .option("--to <day>", "the last UTC day (default: today)")
    .option("--owner <name>", "of the API keys of this name")
    .option("--model <model>", "of this model")
    .addHelpText("after", examples("usage --by owner,model --from 2027-01-01"))
    .action(async (flags: UsageFlags) => {
      const { gateway, tenant } = open(flags);
      const { by, from, to, owner, model } = flags;
      const usage = await collect((page) =>
        call(gateway, "getUsage", { tenant }, { query: { ...page, by, from, to, owner, model } }),
      );
      show(flags, usage, () => describe(usage, by));
    });
}
