// What the commands that call the admin API share: flags, the session, and the questions that they may ask.
import { createInterface } from "node:readline/promises";
import { type Command, InvalidArgumentError, Option } from "commander";
import { invalid } from "../../base/errors.ts";
import { readKey } from "../../tenants/keys/key-text.ts";
import { variable } from "../home.ts";
import { DEFAULT_TENANT } from "../serve/default-tenant.ts";
import { startsOnDemand, useLocalGateway } from "../serve/on-demand.ts";
import type { Gateway } from "./api.ts";
import { findGateway } from "./target.ts";

export interface Flags {
  url?: string;
  tenant?: string;
  json?: boolean;
}

export interface Session {
  gateway: Gateway;
  tenant: string;
}

const GROUP = "Gateway options:";

/** A command that needs the gateway's address. `usage` is a name and its arguments, such as "create <name>". */
export function addressCommand(parent: Command, usage: string, description: string): Command {
  const url = new Option("--url <url>", "the gateway (default: FOLDGATE_URL, else the local `foldgate serve`)");
  return parent
    .command(usage)
    .description(description)
    .addOption(url.helpGroup(GROUP))
    .option("--json", "print JSON, for scripts");
}

/** A command that calls the gateway. That of `foldgate run` ends with its client, so it is started again. */
export function gatewayCommand(parent: Command, usage: string, description: string): Command {
  return addressCommand(parent, usage, description).hook("preAction", async (command) => {
    if (!command.opts<Flags>().url && !variable("FOLDGATE_URL") && startsOnDemand()) await useLocalGateway();
  });
}

export function tenantCommand(parent: Command, usage: string, description: string): Command {
  const help = 'the tenant (default: FOLDGATE_TENANT, else the admin key\'s own, else "default")';
  return gatewayCommand(parent, usage, description).addOption(new Option("-t, --tenant <name>", help).helpGroup(GROUP));
}

/** A command that shows message text. */
export function auditedCommand(parent: Command, usage: string, description: string): Command {
  const help = "why, for the audit log (asked for if left out)";
  return tenantCommand(parent, usage, description).option("-r, --reason <text>", help);
}

export function open(flags: Flags): Session {
  const gateway = findGateway(flags.url);
  const tenant = flags.tenant ?? variable("FOLDGATE_TENANT") ?? readKey(gateway.token)?.tenant ?? DEFAULT_TENANT;
  return { gateway, tenant };
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  foldgate ${line}`).join("\n")}`;
}

export function positive(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Expected a number above 0, in digits alone.");
}

async function ask(question: string, withoutTerminal: string): Promise<string> {
  if (!process.stdin.isTTY) throw invalid(withoutTerminal);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return terminal.question(question).finally(() => terminal.close());
}

export async function reasonOf({ reason }: { reason?: string }): Promise<string> {
  return reason ?? ask("Reason, for the audit log: ", 'This is audited, and needs a reason: add --reason "...".');
}

export async function confirm({ yes }: { yes?: boolean }, warning: string): Promise<void> {
  if (yes) return;
  const answer = await ask(`${warning} Go on? [y/N] `, `${warning} Add --yes to go on.`);
  if (!/^y(es)?$/i.test(answer.trim())) throw invalid("Nothing was changed.");
}
