import { parse as parseToml } from "smol-toml";
import { check, invalid } from "../base/errors.ts";
import { type PolicyFields, policySchema } from "../policy/schema.ts";
import { readText } from "./logs/file.ts";

/** Reads a policy in JSON or TOML. No TOML document starts with a brace. */
export function readPolicyFile(path: string, text = readText(path)): PolicyFields {
  // Read as TOML, a file that was cut to nothing would reset every field.
  if (!text.trim()) throw invalid(`${path} is empty. A policy with no field set is written {}.`);
  try {
    const isJson = /\.json$/i.test(path) || text.trimStart().startsWith("{");
    return check(policySchema, isJson ? JSON.parse(text) : parseToml(text));
  } catch (error) {
    throw invalid(`${path}: ${(error as Error).message.trimEnd()}`);
  }
}
