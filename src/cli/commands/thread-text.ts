// The thread commands that show message text. Each needs a reason, and is audited.
import { type Command, Option } from "commander";
import { invalid } from "../../base/errors.ts";
import { call } from "../admin/api.ts";
import { auditedCommand, type Flags, open, positive, reasonOf } from "../admin/command.ts";
import { moment, paragraphs, save, show, table } from "../output.ts";

export const FOCUS_HELP = "what the summary should dwell on";

interface ReadFlags extends Flags {
  reason?: string;
  focus?: string;
  items?: number;
  from?: string;
  format?: "markdown" | "messages";
  out?: string;
}

async function reveal(thread: string, named: string | undefined, flags: ReadFlags): Promise<void> {
  const { gateway, tenant } = open(flags);
  const checkpoint = named ?? (await call(gateway, "getThread", { tenant, thread })).checkpoints.at(-1)?.id;
  if (!checkpoint) throw invalid("This thread has no checkpoint yet. `foldgate thread recap` summarizes it as it is.");
  const body = { reason: await reasonOf(flags), limit: flags.items ?? (flags.from ? 50 : 0), cursor: flags.from };
  const revealed = await call(gateway, "revealCheckpoint", { tenant, thread, checkpoint }, { body });
  show(flags, revealed, ({ text, items, next_cursor, incomplete }) =>
    paragraphs(
      text,
      ...items.map((item) => `--- Item ${item.number} (${item.role}) ---\n${item.text}`),
      items.length > 0 && incomplete && "The oldest items have expired.",
      items.length > 0 && next_cursor && `There are more: add --from ${next_cursor}.`,
    ),
  );
}

export function addReading(group: Command): void {
  auditedCommand(group, "pins <thread>", "Read the pins").action(async (thread: string, flags: ReadFlags) => {
    const { gateway, tenant } = open(flags);
    const pins = await call(gateway, "revealPins", { tenant, thread }, { body: { reason: await reasonOf(flags) } });
    const rows = pins.data.map(({ id, created_at, text }) => ({ pin: id, created: moment(created_at), text }));
    show(flags, pins, () => table(rows, "No pins."));
  });

  auditedCommand(group, "reveal <thread> [checkpoint]", "Read a checkpoint as the model gets it (default: the newest)")
    .option("--items <count>", "also print this many of the items that it folded", positive)
    .option("--from <number>", "starting at this item")
    .action(reveal);

  auditedCommand(group, "recap <thread>", "Summarize the thread as it stands. Nothing is swapped")
    .option("--focus <text>", FOCUS_HELP)
    .action(async (thread: string, flags: ReadFlags) => {
      const { gateway, tenant } = open(flags);
      const body = { reason: await reasonOf(flags), focus: flags.focus };
      const recap = await call(gateway, "recapThread", { tenant, thread }, { body });
      show(flags, recap, ({ summary, ledger }) => paragraphs(summary, ledger));
    });

  auditedCommand(group, "export <thread>", "Write the thread's newest history, unfolded")
    .addOption(
      new Option("--format <format>", "default: markdown; --json is messages").choices(["markdown", "messages"]),
    )
    .option("-o, --out <file>", "a new file (default: standard output)")
    .action(async (thread: string, flags: ReadFlags) => {
      const { gateway, tenant } = open(flags);
      const body = { reason: await reasonOf(flags), format: flags.format ?? (flags.json ? "messages" : "markdown") };
      save(await call(gateway, "exportThread", { tenant, thread }, { body }), flags.out);
    });
}
