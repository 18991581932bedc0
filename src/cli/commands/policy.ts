import type { Command } from "commander";
import { stringify } from "smol-toml";
import { invalid } from "../../base/errors.ts";
import { asObject, type Json, tryParse } from "../../base/json.ts";
import { policySchema } from "../../compaction/policy.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";
import { call, collect } from "../admin/api.ts";
import { examples, type Flags, open, positive, tenantCommand } from "../admin/command.ts";
import { moment, paragraphs, show, table } from "../output.ts";
import { readPolicyFile } from "../policy-file.ts";

interface PolicyFlags extends Flags {
  owner?: string;
}

type Stored = Pick<Reply<"getPolicy">, "policy" | "overrides">;

function policyCommand(group: Command, usage: string, description: string): Command {
  return tenantCommand(group, usage, description).option(
    "--owner <name>",
    "the override for the API keys of this name",
  );
}

function layerOf({ policy, overrides }: Stored, owner: string | undefined): Json {
  return owner === undefined ? policy : (overrides.find((override) => override.owner === owner)?.policy ?? {});
}

function showPolicy(flags: PolicyFlags, reply: Reply<"getPolicy">): void {
  const override = flags.owner === undefined ? {} : layerOf(reply, flags.owner);
  const sourceOf = (field: string): string | undefined => {
    const sets = (layer: Json): boolean => field in layer || (field === "trigger_tokens" && "preset" in layer);
    return sets(override) ? flags.owner : sets(reply.policy) ? "tenant" : "default";
  };
  const rows = Object.entries(reply.effective).map(([field, value]) => {
    return { field, "set by": sourceOf(field), value: typeof value === "string" ? value : JSON.stringify(value) };
  });
  const owners = reply.overrides.map(({ owner }) => owner).join(", ");
  show(flags, reply, () =>
    paragraphs(table(rows), `Version ${reply.version}.${owners && ` Overrides for: ${owners}.`}`),
  );
}

/** Sends a merge patch, in which `a.b` stands for `{a: {b}}`. The gateway names a field that it does not know. */
async function patch(flags: PolicyFlags, changes: [path: string, value: unknown][]): Promise<void> {
  const { gateway, tenant } = open(flags);
  const body = new Map<string, unknown>();
  for (const [path, value] of changes) {
    const [field = "", inner] = path.split(/\.(.*)/);
    body.set(field, inner === undefined ? value : { ...asObject(body.get(field)), [inner]: value });
  }
  const input = { query: { owner: flags.owner }, body: Object.fromEntries(body) };
  showPolicy(flags, await call(gateway, "patchPolicy", { tenant }, input));
}

function parseAssignment(text: string): [string, unknown] {
  const [path = "", value] = text.split(/=(.*)/s);
  if (value === undefined) throw invalid(`Expected field=value, such as trigger_tokens=64000, not "${text}".`);
  const parsed = tryParse(value);
  return [path, parsed === undefined ? value : parsed];
}

function changesIn(before: Stored, after: Stored): string {
  const owners = new Set([...before.overrides, ...after.overrides].map(({ owner }) => owner));
  const changes = [undefined, ...owners].flatMap((owner) => {
    const [old, next] = [layerOf(before, owner), layerOf(after, owner)];
    return Object.keys({ ...old, ...next })
      .filter((field) => JSON.stringify(old[field]) !== JSON.stringify(next[field]))
      .map((field) => `${field}=${JSON.stringify(next[field]) ?? "(unset)"}${owner ? ` for ${owner}` : ""}`);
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
      const { gateway, tenant } = open(flags);
      const reply = await call(gateway, "getPolicy", { tenant }, { query: { owner: flags.owner } });
      if (!flags.toml) return showPolicy(flags, reply);
      show(flags, layerOf(reply, flags.owner), (layer) => `# Version ${reply.version}\n${stringify(layer).trim()}`);
    });

  policyCommand(group, "set <field=value...>", "Change fields. A value is JSON, or else plain text")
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

  policyCommand(group, "unset <field...>", "Put fields back to their defaults").action((paths: string[], flags) =>
    patch(
      flags,
      paths.map((path) => [path, null]),
    ),
  );

  policyCommand(group, "apply <file>", "Replace the policy with a JSON or TOML file (- for standard input)").action(
    async (path: string, flags: PolicyFlags) => {
      const input = { query: { owner: flags.owner }, body: readPolicyFile(path) };
      const { gateway, tenant } = open(flags);
      showPolicy(flags, await call(gateway, "putPolicy", { tenant }, input));
    },
  );

  group
    .command("check <file>")
    .description("Check a policy file's fields. It needs no gateway")
    .option("--json", "print the policy as JSON")
    .action((path: string, flags: Flags) => show(flags, readPolicyFile(path), () => `${path} is a valid policy.`));

  tenantCommand(group, "history", "List the versions, newest first")
    .option("-n, --limit <count>", "at most this many", positive, 50)
    .action(history);
}
