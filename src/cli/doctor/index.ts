import { type Command, Option } from "commander";
import { randomHex } from "../../base/digest.ts";
import { invalid } from "../../base/errors.ts";
import { KEY_VARIABLE } from "../../clients/client.ts";
import { CONNECTABLE } from "../../clients/index.ts";
import { DIALECT_NAMES } from "../../dialects/dialect.ts";
import { readKey } from "../../tenants/keys/key-text.ts";
import { call } from "../admin/api.ts";
import { type Flags, open, type Session, tenantCommand } from "../admin/command.ts";
import { gatewayUrl, tokenFor } from "../admin/target.ts";
import { variable } from "../home.ts";
import { show, table } from "../output.ts";
import { examine } from "./checks.ts";
import { dialectThread } from "./dialects.ts";
import { checkFirewall, checkGateway } from "./gateway.ts";
import type { Check } from "./patient.ts";

interface DoctorFlags extends Flags {
  model?: string;
  client?: string;
}

/** Leaves no thread behind, where it may delete one. */
async function examineWith(
  url: string,
  key: string,
  { model, client }: DoctorFlags,
  admin?: Session,
): Promise<Check[]> {
  const thread = `doctor-${randomHex(16)}`;
  const checks = await examine({ url, key, thread, model, client, admin });
  if (!admin) return checks;
  for (const made of [thread, ...DIALECT_NAMES.map((dialect) => dialectThread(thread, dialect))]) {
    await call(admin.gateway, "deleteThread", { tenant: admin.tenant, thread: made }).catch(() => undefined);
  }
  return checks;
}

async function examineTenant(url: string, flags: DoctorFlags): Promise<Check[]> {
  const given = variable(KEY_VARIABLE);
  const keyTenant = readKey(given ?? "")?.tenant;
  const key = flags.tenant === undefined || flags.tenant === keyTenant ? given : undefined;
  const admin = tokenFor(url) ? open({ ...flags, tenant: flags.tenant ?? keyTenant }) : undefined;
  if (key) return examineWith(url, key, flags, admin);
  if (!admin) throw invalid(`Set ${KEY_VARIABLE} to a key of the tenant, or FOLDGATE_ADMIN_TOKEN.`);
  const { gateway, tenant } = admin;
  const passing = await call(gateway, "createKey", { tenant }, { body: { name: "doctor" } });
  return examineWith(url, passing.key, flags, admin).finally(() =>
    call(gateway, "revokeKey", { tenant, id: passing.id }),
  );
}

export function addDoctor(program: Command): void {
  tenantCommand(program, "doctor", "Check the key, upstream and summarizer, with real folds. Exits 1 on a failure")
    .option("-m, --model <model>", "the model that gets a small folded request in each dialect (default: a cheap one)")
    .addOption(
      new Option("--client <name>", "fail if this client cannot work").choices(CONNECTABLE.map(({ name }) => name)),
    )
    .addHelpText(
      "after",
      `\nIt checks the key in ${KEY_VARIABLE}. Without one, it makes a key and revokes it afterwards.`,
    )
    .action(async (flags: DoctorFlags) => {
      const url = gatewayUrl(flags.url);
      const gateway = await checkGateway(url);
      const checks = [gateway];
      if (gateway.result === "ok") checks.push(...(await checkFirewall(url)), ...(await examineTenant(url, flags)));
      const ok = checks.every(({ result }) => result !== "failed");
      if (!ok) process.exitCode = 1;
      show(flags, { ok, checks }, () => table(checks.map((check) => ({ ...check }))));
    });
}
