// What the state folder keeps of a Worker on Cloudflare, which never shows a secret again.
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { createHome, homePath, readState, secretsSchema, writeState } from "../home.ts";
import { wrangler } from "./wrangler.ts";

const recordSchema = z.object({ urls: z.array(z.string()), secrets: secretsSchema.partial() });

export interface Deployment extends z.infer<typeof recordSchema> {
  name: string;
}

export function folderOf(name: string): string {
  return homePath("cloudflare", name);
}

export function recordPath(name: string): string {
  return join(folderOf(name), "deployment.json");
}

export function readDeployment(name: string): Deployment {
  return { name, urls: [], secrets: {}, ...readState(recordPath(name), recordSchema) };
}

export function createFolder(name: string): string {
  createHome();
  mkdirSync(folderOf(name), { recursive: true, mode: 0o700 });
  return folderOf(name);
}

export function saveDeployment({ name, ...record }: Deployment): void {
  writeState(recordPath(name), record);
}

export function deploymentAt(url: string): Deployment | undefined {
  const names = existsSync(homePath("cloudflare")) ? readdirSync(homePath("cloudflare")) : [];
  return names.map(readDeployment).find(({ urls }) => urls.includes(url));
}

/** At every moment, the copy holds each key that the Worker may have. */
export async function putMasterKeys(deployment: Deployment, keys: string): Promise<void> {
  const keep = (FOLDGATE_MASTER_KEYS: string): void =>
    saveDeployment({ ...deployment, secrets: { ...deployment.secrets, FOLDGATE_MASTER_KEYS } });
  keep([...new Set(`${keys},${deployment.secrets.FOLDGATE_MASTER_KEYS}`.split(","))].join(","));
  await wrangler(["secret", "put", "FOLDGATE_MASTER_KEYS"], { folder: folderOf(deployment.name), input: keys });
  keep(keys);
}
