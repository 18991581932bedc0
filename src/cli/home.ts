// The state folder, FOLDGATE_HOME. Its files are readable by their owner alone.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { invalid } from "../base/errors.ts";
import { tryParse } from "../base/json.ts";

export const secretsSchema = z.object({
  FOLDGATE_ADMIN_TOKEN: z.string().min(1),
  FOLDGATE_MASTER_KEYS: z.string().min(1),
});

export type Secrets = z.infer<typeof secretsSchema>;

/** A variable of the environment. Empty is unset. */
export function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

export function homePath(...steps: string[]): string {
  return resolve(variable("FOLDGATE_HOME") ?? ".foldgate", ...steps);
}

export function createHome(): void {
  const created = mkdirSync(homePath(), { recursive: true, mode: 0o700 });
  if (created) writeFileSync(join(homePath(), ".gitignore"), "*\n");
}

export function readState<T>(path: string, schema: z.ZodType<T>): T | undefined {
  if (!existsSync(path)) return undefined;
  const { data } = schema.safeParse(tryParse(readFileSync(path, "utf8")));
  if (data === undefined) throw invalid(`${path} is damaged. Restore it from a backup.`);
  return data;
}

/** Replaces the file whole, so that a crash cannot leave half a master key. */
export function writeState(path: string, value: object): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, `${JSON.stringify(value, null, 2)}\n`, { mode: 0o600, flush: true });
  renameSync(draft, path);
}

export function readSecrets(path: string): Secrets | undefined {
  return readState(path, secretsSchema);
}

export function newMasterKey(): string {
  return randomBytes(32).toString("base64url");
}

export function newSecrets(): Secrets {
  return { FOLDGATE_ADMIN_TOKEN: `fgo_${randomBytes(24).toString("hex")}`, FOLDGATE_MASTER_KEYS: newMasterKey() };
}
