import type { Command } from "commander";
import { stringify } from "smol-toml";
import { invalid } from "../../base/errors.ts";
import { asObject, type Json, tryParse } from "../../base/json.ts";
import { layerOf } from "../../policy/overlay.ts";
import { changedFields, type Policies, type PolicyFields, policySchema } from "../../policy/schema.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { call, collect } from "../admin/api.ts";
import { examples, type Flags, open, positive, tenantCommand } from "../admin/command.ts";
import { readText } from "../logs/file.ts";
import { type Cell, moment, paragraphs, show, table } from "../output.ts";
import { readPolicyFile } from "../policy-file.ts";
import { writePolicy } from "../policy-write.ts";

interface PolicyFlags extends Flags {
  owner?: string;
  ifVersion?: string;
}

function policyCommand(group: Command, usage: string, description: string): Command {
  return tenantCommand(group, usage, description).option(
    "--owner <name>",
    "the override for the API keys of this name",
  );
}

function writingCommand(group: Command, usage: string, description: string): Command {
  return policyCommand(group, usage, description).option(
    "--if-version <version>",
    "only if the policy is at this version",
  );
}

function showPolicy(flags: PolicyFlags, reply: Reply<"getPolicy">): void {
  const { owner } = flags;
  const own: PolicyFields = owner === undefined ? {} : layerOf(reply, owner);
  const sourceOf = (field: string): string | undefined => {
    const sets = (layer: Json): boolean => field in layer || (field === "trigger_tokens" && "preset" in layer);
    return sets(own) ? owner : sets(reply.policy) ? "tenant" : "default";
  };
  const row = (field: string, source: string | undefined, value: unknown): Record<string, Cell> => {
    return { field, "set by": source, value: typeof value === "string" ? value : JSON.stringify(value) };
  };
  const { models = [], auxiliary = {}, ...fields } = reply.effective;
  const tasks = Object.entries(auxiliary);
  const isOwn = ([task]: [string, unknown]): boolean => task in (own.auxiliary ?? {});
  const auxiliaryRows = (source: string | undefined, some: typeof tasks): Record<string, Cell>[] =>
    some.length > 0 ? [row("auxiliary", source, Object.fromEntries(some))] : [];
  // An owner's cap does not take the place of the tenant's.
  const caps = (["daily_usd", "monthly_usd"] as const).filter((cap) => cap in own && cap in reply.policy);
  const rows = [
    ...Object.entries({ ...fields, ...("merge" in own && { merge: own.merge }) }).map(([field, value]) =>
      row(field, sourceOf(field), value),
    ),
    ...caps.map((cap) => row(cap, "tenant", reply.policy[cap])),
    ...auxiliaryRows(owner, tasks.filter(isOwn)),
    ...auxiliaryRows(
      "tenant",
      tasks.filter((task) => !isOwn(task)),
    ),
    ...models.map((rule, at) => row("models", at < (own.models?.length ?? 0) ? owner : "tenant", rule)),
  ];
  const owners = reply.overrides.map((override) => override.owner).join(", ");
  show(flags, reply, () =>
    paragraphs(table(rows), `Version ${reply.version}.${owners && ` Overrides for: ${owners}.`}`),
  );
}

/** Sends a merge patch, in which `a.b` stands for `{a: {b}}`. The gateway names a field that it does not know. */
async function patch(flags: PolicyFlags, changes: [path: string, value: unknown][]): Promise<void> {
  const body = new Map<string, unknown>();
  for (const [path, value] of changes) {
    const [field = "", inner] = path.split(/\.(.*)/);
    body.set(field, inner === undefined ? value : { ...asObject(body.get(field)), [inner]: value });
  }
  showPolicy(flags, await writePolicy(open(flags), { ...flags, name: "patchPolicy", body: Object.fromEntries(body) }));
}

/** It has the tenant's id, since the version means nothing where the file is applied to another tenant. */
function headerOf(version: number | string, tenantId: string): string {
  return `# Based on version ${version} of the policy of tenant ${tenantId}`;
}

async function showToml(flags: PolicyFlags): Promise<void> {
  const { gateway, tenant } = open(flags);
  const found = await call(gateway, "getTenant", { tenant });
  show(
    flags,
    layerOf(found, flags.owner),
    (layer) => `${headerOf(found.version, found.id)}\n${stringify(layer).trim()}`,
  );
}

async function apply(path: string, flags: PolicyFlags & { force?: boolean }): Promise<void> {
  const text = readText(path);
  const body = readPolicyFile(path, text);
  const session = open(flags);
  const { id } = await call(session.gateway, "getTenant", { tenant: session.tenant });
  const version = flags.force ? undefined : new RegExp(`^${headerOf("(\\d{1,14})", id)}`, "m").exec(text)?.[1];
  const basedOn = version === undefined ? undefined : Number(version);
  showPolicy(flags, await writePolicy(session, { ...flags, name: "putPolicy", body, basedOn }));
}

function parseAssignment(text: string): [string, unknown] {
  const [path = "", value] = text.split(/=(.*)/s);
  if (value === undefined) throw invalid(`Expected field=value, such as trigger_tokens=64000, not "${text}".`);
  const parsed = tryParse(value);
  return [path, parsed === undefined ? value : parsed];
}

function changesIn(before: Policies, after: Policies): string {
  const owners = new Set([...before.overrides, ...after.overrides].map(({ owner }) => owner));
  const changes = [undefined, ...owners].flatMap((owner) => {
    const next = layerOf(after, owner);
    return changedFields(layerOf(before, owner), next).map(
      (field) => `${field}=${JSON.stringify(next[field]) ?? "(unset)"}${owner ? ` for ${owner}` : ""}`,
    );
  });
  return changes.join(", ");
}

async function history(flags: Flags & { limit: number }): Promise<void> {
  const { gateway, tenant } = open(flags);
  // One more than is shown, to say what the oldest of them changed.
  const { data } = await collect((query) => call(gateway, "policyHistory", { tenant }, { query }), flags.limit + 1);
  const rows = data.slice(0, flags.limit).map((entry, at) => {
    const change = changesIn(data[at + 1] ?? { policy: {}, overrides: [] }, entry);
    return { version: entry.version, time: moment(entry.at), by: entry.actor, change };
  });
  show(flags, { data: data.slice(0, flags.limit) }, () => table(rows));
}

export function addPolicy(program: Command): void {
  const group = program.command("policy").description("Show and change when and how a tenant's threads are folded");

  policyCommand(group, "show", "Show the policy in force")
    .option("--toml", "print the fields that were set, as a file for `policy apply`")
    .action(async (flags: PolicyFlags & { toml?: boolean }) => {
      if (flags.toml) return showToml(flags);
      const { gateway, tenant } = open(flags);
      showPolicy(flags, await call(gateway, "getPolicy", { tenant }, { query: { owner: flags.owner } }));
    });

  writingCommand(group, "set <field=value...>", "Change fields. A value is JSON, or else plain text")
    .addHelpText(
      "after",
      `\nFields:\n${Object.keys(policySchema.shape)
        .join(", ")
        .replace(/(.{1,76})(?: |$)/g, "  $1\n")
        .trimEnd()}`,
    )
    .addHelpText(
      "after",
      examples(
        "policy set trigger_tokens=64000 mode=shadow",
        `policy set 'summarizers=[{"model":"deepseek-flash"}]'`,
        "policy set auxiliary.title=deepseek-flash --owner alice",
      ),
    )
    .action((assignments: string[], flags: PolicyFlags) => patch(flags, assignments.map(parseAssignment)));

  writingCommand(group, "unset <field...>", "Put fields back to their defaults").action((paths: string[], flags) =>
    patch(
      flags,
      paths.map((path) => [path, null]),
    ),
  );

  writingCommand(group, "apply <file>", "Replace the policy with a JSON or TOML file (- for standard input)")
    .option("--force", "even if the policy has changed since `show --toml` wrote the file")
    .action(apply);

  group
    .command("check <file>")
    .description("Check a policy file's fields. It needs no gateway")
    .option("--json", "print the policy as JSON")
    .action((path: string, flags: Flags) => show(flags, readPolicyFile(path), () => `${path} is a valid policy.`));

  tenantCommand(group, "history", "List the versions, newest first")
    .option("-n, --limit <count>", "at most this many", positive, 50)
    .action(history);
}
