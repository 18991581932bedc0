import type { Command } from "commander";
import { call, collect } from "../admin/api.ts";
import { confirm, examples, type Flags, open, positive, tenantCommand } from "../admin/command.ts";
import { paragraphs, show } from "../output.ts";
import { addReading, FOCUS_HELP } from "./thread-text.ts";
import { checkpointTable, describeThread, threadTable } from "./thread-views.ts";

interface ListFlags extends Flags {
  owner?: string;
  search?: string;
  since?: string;
  until?: string;
  limit: number;
}

const FOLDS = [
  ["compact", "compactThread", "Make a checkpoint now"],
  ["rebuild", "rebuildCheckpoint", "Make a checkpoint from the whole archive, with today's pins and policy"],
] as const;

async function list(flags: ListFlags): Promise<void> {
  const { gateway, tenant } = open(flags);
  const { owner, search, since, until, limit } = flags;
  const threads = await collect(
    (page) => call(gateway, "listThreads", { tenant }, { query: { ...page, owner, search, since, until } }),
    limit,
  );
  const more = threads.next_cursor && "There are more: raise --limit.";
  show(flags, threads, ({ data }) => paragraphs(threadTable(data), more));
}

function addPins(group: Command): void {
  tenantCommand(group, "pin <thread> <text>", "Pin text, which every later checkpoint holds word for word")
    .addHelpText("after", examples('thread pin THREAD "Never push to main."'))
    .action(async (thread: string, text: string, flags: Flags) => {
      const { gateway, tenant } = open(flags);
      const pin = await call(gateway, "addPin", { tenant, thread }, { body: { text } });
      show(flags, pin, ({ id }) => `Pinned as ${id}. \`foldgate thread rebuild\` puts it before the model now.`);
    });

  tenantCommand(group, "unpin <thread> <pin>", "Remove a pin").action(async (thread: string, id: string, flags) => {
    const { gateway, tenant } = open(flags);
    show(flags, await call(gateway, "removePin", { tenant, thread, id }), () => `Removed ${id}.`);
  });
}

export function addThread(program: Command): void {
  const group = program
    .command("thread")
    .description("Look at threads, and fold, pin, export or erase one")
    .addHelpText("after", "\n<thread> is an id from `thread list`, or the client's own id, such as a Codex thread id.");

  tenantCommand(group, "list", "List threads, last used first")
    .option("--owner <name>", "of the API keys of this name")
    .option("--search <text>", "part of an id, of the client's own id, or of an owner")
    .option("--since <time>", "last used at or after this ISO date or time")
    .option("--until <time>", "last used before it")
    .option("-n, --limit <count>", "at most this many", positive, 50)
    .action(list);

  tenantCommand(group, "show <thread>", "Show size over time, where the tokens go, and checkpoints. No text").action(
    async (thread: string, flags: Flags) => {
      const { gateway, tenant } = open(flags);
      show(flags, await call(gateway, "getThread", { tenant, thread }), describeThread);
    },
  );

  for (const [name, operation, description] of FOLDS) {
    tenantCommand(group, `${name} <thread>`, description)
      .option("--focus <text>", FOCUS_HELP)
      .action(async (thread: string, flags: Flags & { focus?: string }) => {
        const { gateway, tenant } = open(flags);
        const made = await call(gateway, operation, { tenant, thread }, { body: { focus: flags.focus } });
        const next = "The thread's next request swaps it in.";
        show(flags, made, ({ checkpoint }) => paragraphs(checkpointTable([checkpoint]), next));
      });
  }

  addPins(group);
  addReading(group);

  tenantCommand(group, "delete <thread>", "Erase a thread. Summary items that clients hold still open")
    .option("-y, --yes", "do not ask")
    .action(async (thread: string, flags: Flags & { yes?: boolean }) => {
      const { gateway, tenant } = open(flags);
      await confirm(flags, "This erases the thread's archive and checkpoints.");
      show(flags, await call(gateway, "deleteThread", { tenant, thread }), () => `Erased ${thread}.`);
    });
}
