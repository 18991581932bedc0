import { parse } from "smol-toml";
import { check } from "../../base/errors.ts";
import { type PolicyFields, policySchema } from "../../compaction/policy.ts";
import { readText } from "../logs/file.ts";

export function readPolicyFile(path: string): PolicyFields {
  return check(policySchema, path.endsWith(".toml") ? parse(readText(path)) : JSON.parse(readText(path)));
}
