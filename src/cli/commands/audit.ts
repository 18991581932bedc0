import { type Command, Option } from "commander";
import { invalid } from "../../base/errors.ts";
import { tryParse } from "../../base/json.ts";
import { operations, type Query, type Reply } from "../../routes/admin/schemas/index.ts";
import { checkChain } from "../../tenants/audit/chain.ts";
import { call, collect } from "../admin/api.ts";
import { examples, type Flags, open, positive, tenantCommand } from "../admin/command.ts";
import { readText } from "../logs/file.ts";
import { count, moment, paragraphs, save, show, table } from "../output.ts";

type Filters = Omit<Query<"exportAudit">, "format">;

function filtered(group: Command, name: string, description: string): Command {
  return tenantCommand(group, name, description)
    .option("--action <action>", "such as key.created, or a family such as key")
    .option("--actor <actor>", "operator, foldgate, admin:NAME, key:NAME, or a NAME alone")
    .option("--thread <thread>", "about the thread with this id or name")
    .option("--since <time>", "at or after this ISO date or time")
    .option("--until <time>", "before it");
}

function filtersOf({ action, actor, thread, since, until }: Filters): Filters {
  return { action, actor, thread, since, until };
}

async function list(flags: Flags & Filters & { limit: number }): Promise<void> {
  const { gateway, tenant } = open(flags);
  const log = await collect(
    (page) => call(gateway, "listAudit", { tenant }, { query: { ...page, ...filtersOf(flags) } }),
    flags.limit,
  );
  const rows = log.data.map(({ seq, at, actor, action, thread, reason, details }) => {
    const facts = Object.entries({ reason, thread, ...details }).filter(([, value]) => value !== null && value !== "");
    const pairs = facts.map(([name, value]) => `${name}=${/\s/.test(`${value}`) ? JSON.stringify(value) : value}`);
    return { seq, time: moment(at), actor, action, details: pairs.join(" ") };
  });
  show(flags, log, () => paragraphs(table(rows, "No entries."), log.next_cursor && "There are more: raise --limit."));
}

/** A line that is no entry breaks the chain there. */
function verifyFile(path: string): Reply<"verifyAudit"> {
  const schema = operations.listAudit.reply.shape.data.element.strict();
  const lines = readText(path)
    .split(/[\r\n]+/)
    .filter((line) => line.trim());
  const entries = lines.map((line) => schema.safeParse(tryParse(line)).data);
  if (!entries.some(Boolean))
    throw invalid(`${path} is no audit log in JSON Lines, as \`foldgate audit export\` writes.`);
  const unreadable = entries.indexOf(undefined);
  const chain = checkChain(entries.slice(0, unreadable < 0 ? undefined : unreadable).filter((entry) => !!entry));
  const broken_at = chain.broken_at ?? (unreadable < 0 ? null : unreadable + 1);
  return { valid: broken_at === null, ...chain, broken_at };
}

async function verify(path: string | undefined, flags: Flags): Promise<void> {
  const ask = ({ gateway, tenant } = open(flags)): Promise<Reply<"verifyAudit">> =>
    call(gateway, "verifyAudit", { tenant });
  const result = path === undefined ? await ask() : verifyFile(path);
  if (!result.valid) process.exitCode = 1;
  show(flags, result, ({ valid, entries, head, broken_at }) =>
    valid
      ? paragraphs(
          `The chain is sound: ${count(entries, "entry")}, head ${head}.`,
          path && "A file that was cut short or hashed anew is sound too: compare this head with the gateway's.",
        )
      : `BROKEN at entry ${broken_at}: it was changed or is missing.${path ? " A filtered export cannot be verified." : ""}`,
  );
}

export function addAudit(program: Command): void {
  const group = program.command("audit").description("List, verify and export the audit log");

  filtered(group, "list", "List entries, newest first")
    .option("-n, --limit <count>", "at most this many", positive, 50)
    .addHelpText("after", examples("audit list --action plaintext --since 2027-01-01"))
    .action(list);

  tenantCommand(group, "verify [file]", "Check the hash chain, or an export of it offline. Exits 1 if broken").action(
    verify,
  );

  filtered(group, "export", "Write the log, oldest first")
    .addOption(new Option("--format <format>", "the file's format").choices(["jsonl", "csv"]).default("jsonl"))
    .option("-o, --out <file>", "a new file (default: standard output)")
    .action(async (flags: Flags & Query<"exportAudit"> & { out?: string }) => {
      const { gateway, tenant } = open(flags);
      const query = { ...filtersOf(flags), format: flags.format };
      save(await call(gateway, "exportAudit", { tenant }, { query }), flags.out);
    });
}
