import type { Command } from "commander";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { call } from "../admin/api.ts";
import { auditedCommand, examples, type Flags, open, reasonOf } from "../admin/command.ts";
import { count, moment, paragraphs, show, table } from "../output.ts";

type Trace = Reply<"why">;

const STATUS = { seen: "yes", lost: "NO", not_yet: "not said yet" };

function verdict({ checkpoints }: Trace): string {
  const inForce = checkpoints.findLast(({ swapped_at }) => swapped_at);
  const newest = checkpoints.at(-1);
  if (!inForce) return "No checkpoint has been swapped in, so the gateway has taken nothing from the model's view.";
  if (inForce.status === "not_yet") return "It came after the last swap, so the model still sees it.";
  if (inForce.status === "seen") return `The model still sees it, in the ${inForce.parts.join(" and the ")}.`;
  if (newest?.status === "seen") return "The model does not see it now. The thread's next swap brings it back.";
  const lostAt = checkpoints.slice(checkpoints.findLastIndex(({ status }) => status !== "lost") + 1)[0] ?? inForce;
  return (
    `These words were lost at ${lostAt.id}, though its summary may say the same in others.\n` +
    "To bring them back: `foldgate thread pin THREAD TEXT`, then `foldgate thread rebuild THREAD`."
  );
}

function describe(trace: Trace): string {
  const { entered, matches, checkpoints } = trace;
  if (matches === 0 && !checkpoints.some(({ status }) => status === "seen")) {
    return "The phrase is nowhere in this thread. Case and spacing are ignored, but the words must match: try fewer.";
  }
  const rows = checkpoints.map(({ id, swapped_at, status, parts }) => {
    const swap = moment(swapped_at) ?? "not yet";
    return { checkpoint: id, "swapped in": swap, "model saw it": STATUS[status], in: parts.join(", ") || null };
  });
  return paragraphs(
    `${count(matches, "item")} of the thread ${matches === 1 ? "holds" : "hold"} the phrase.`,
    table(
      entered.map(({ number, role, excerpt }) => ({ item: number, role, text: excerpt.replace(/\s+/g, " ") })),
      "",
    ),
    table(rows, ""),
    verdict(trace),
  );
}

export function addWhy(program: Command): void {
  auditedCommand(program, "why <thread> <phrase>", "Show where a phrase entered a thread, and which checkpoint lost it")
    .addHelpText("after", examples('why THREAD "never push" --reason "The agent pushed to main"'))
    .action(async (thread: string, phrase: string, flags: Flags & { reason?: string }) => {
      const { gateway, tenant } = open(flags);
      const body = { phrase, reason: await reasonOf(flags) };
      show(flags, await call(gateway, "why", { tenant, thread }, { body }), describe);
    });
}
