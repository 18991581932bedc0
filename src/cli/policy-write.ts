// Writes a policy so that nobody's change is undone unseen.
import { isRefusal, Refusal } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import { layerOf } from "../policy/overlay.ts";
import { changedFields } from "../policy/schema.ts";
import type { Reply } from "../routes/admin/schemas/index.ts";
import { call } from "./admin/api.ts";
import type { Session } from "./admin/command.ts";

interface Write {
  name: "patchPolicy" | "putPolicy";
  body: Json;
  owner?: string;
  /** The version that its author saw. Default: the newest. Later ones may change what this write leaves alone. */
  basedOn?: number;
  /** No later version is allowed, whatever it changed. */
  ifVersion?: string;
}

type Version = Reply<"policyHistory">["data"][number];

/** The fields that were changed between two versions, and that the write would set too. */
function overlap({ name, body, owner }: Write, base: Version, latest: Version): string[] {
  // A preset unsets the trigger.
  const sets = (field: string): boolean => field in body || (field === "trigger_tokens" && "preset" in body);
  return changedFields(layerOf(base, owner), layerOf(latest, owner)).filter(
    (field) => name === "putPolicy" || sets(field),
  );
}

export async function writePolicy({ gateway, tenant }: Session, write: Write): Promise<Reply<"getPolicy">> {
  const { name, body, owner, basedOn, ifVersion } = write;
  const send = (if_version: string): Promise<Reply<"getPolicy">> =>
    call(gateway, name, { tenant }, { query: { owner, if_version }, body });
  if (ifVersion !== undefined) return send(ifVersion);

  const read = async (version?: number): Promise<Version> => {
    const cursor = version === undefined ? undefined : String(version + 1);
    const [found] = (await call(gateway, "policyHistory", { tenant }, { query: { cursor, limit: 1 } })).data;
    if (!found) throw new Refusal(404, "unknown_version", `The policy has no version ${version}.`);
    return found;
  };
  for (let base = await read(basedOn); ; ) {
    try {
      return await send(String(base.version));
    } catch (error) {
      if (!isRefusal(error) || error.code !== "version_conflict") throw error;
      const latest = await read();
      const fields = overlap(write, base, latest);
      if (fields.length > 0) {
        const advice =
          basedOn === undefined
            ? "Try again if yours should hold"
            : "Show the policy again and redo your edit, or add --force";
        const message = `${fields.join(", ")} changed after version ${base.version}, so nothing was saved. ${advice}.`;
        throw new Refusal(409, error.code, `${message} \`foldgate policy history\` says who changed what.`);
      }
      base = latest;
    }
  }
}
