import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Command } from "commander";
import { invalid } from "../../base/errors.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { TOKEN_PREFIX } from "../../sealing/item-token.ts";
import { call } from "../admin/api.ts";
import { auditedCommand, examples, type Flags, open, reasonOf } from "../admin/command.ts";
import { count, note, save, show } from "../output.ts";
import { readLog } from "./read-log.ts";
import { type Open, rewriteRecord } from "./rewrite.ts";

interface UnsealFlags extends Flags {
  reason?: string;
  out?: string;
}

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const RESUME = { codex: "codex resume", claude: "claude --resume" };

/** Opens each item once, so that it has one audit entry. */
function opener(flags: UnsealFlags, opened: Map<string, Promise<Reply<"unseal">>>): Open {
  let reason: Promise<string> | undefined;
  const unseal: Open = async (item) => {
    const { gateway, tenant } = open(flags);
    reason ??= reasonOf(flags);
    return call(gateway, "unseal", { tenant }, { body: { item, reason: await reason } });
  };
  return (token) => {
    if (!opened.has(token)) opened.set(token, unseal(token));
    return opened.get(token) as Promise<Reply<"unseal">>;
  };
}

/** Under the copy's own id, where the client finds it. */
function besideOriginal(path: string, oldId: string, id: string): string {
  if (path === "-") throw invalid("Name the copy with --out.");
  const name = basename(path, ".zst");
  const isNamedById = id !== oldId && name.includes(oldId);
  return join(dirname(path), isNamedById ? name.replace(oldId, id) : `${name.replace(/\.jsonl$/, "")}.unsealed.jsonl`);
}

async function unseal(path: string, flags: UnsealFlags): Promise<void> {
  const log = readLog(path);
  // The copy is a thread of its own. Put in the original's place, it would break each fork that points into that.
  const id = UUID.test(log.id) ? log.id.slice(0, -12) + randomBytes(6).toString("hex") : log.id;
  const out = flags.out ?? besideOriginal(path, log.id, id);
  if (existsSync(out)) throw invalid(`${out} exists. Name a new file with --out.`);

  const opened = new Map<string, Promise<Reply<"unseal">>>();
  const openItem = opener(flags, opened);
  const lines: string[] = [];
  let isChanged = false;
  for (const [ordinal, record] of log.records.entries()) {
    const rewritten = await rewriteRecord(record, openItem);
    isChanged ||= JSON.stringify(rewritten) !== JSON.stringify(record);
    const line = JSON.stringify("ordinal" in record ? { ...rewritten, ordinal } : rewritten);
    lines.push(`${line.replaceAll(`:"${log.id}"`, `:"${id}"`)}\n`);
  }
  for (const text of log.notes) note(text);
  const left = lines.flatMap((line, at) => (line.includes(`${TOKEN_PREFIX}eyJ`) ? [at + 1] : []));
  if (left.length > 0) note(`Left sealed, as it stands where no client keeps a summary: record ${left.join(", ")}.`);
  if (!isChanged) {
    const result = { items: 0, path: null, thread: log.id };
    return show(flags, result, () => "This log holds no summary item of Foldgate's, so it resumes anywhere as it is.");
  }
  save(lines.join(""), out);
  const next = basename(out).includes(id) ? `\nResume it on any provider: ${RESUME[log.client]} ${id}` : "";
  show(
    flags,
    { items: opened.size, path: out, thread: id },
    () => `Opened ${count(opened.size, "item")} into ${out}${next}`,
  );
}

export function addUnseal(program: Command): void {
  auditedCommand(program, "unseal <file>", "Copy a Codex or Claude Code log, with summary items as ordinary messages")
    .option("-o, --out <file>", "a new file (default: beside the original, as a thread with a new id)")
    .addHelpText(
      "after",
      examples('unseal ~/.codex/sessions/2027/01/02/rollout-*-ID.jsonl --reason "Leaving the gateway"'),
    )
    .action(unseal);
}
