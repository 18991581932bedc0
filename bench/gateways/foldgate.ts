import { randomBytes, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN_TOKEN, adminOf, json, UPSTREAM_KEY, until } from "../../test/support/harness.ts";
import type { Gateway } from "../client.ts";
import { connectInspector } from "../inspector.ts";
import { freePort, ROOT, startServer } from "../processes.ts";
import { startWorkerd } from "./workerd.ts";

export const CLI = [process.execPath, join(ROOT, "dist/cli.js")];
export const NEVER_FOLD = { trigger_tokens: 10_000_000 };

/** As users run it. */
export async function serveFoldgate() {
  const server = await startServer((port, home) => ({
    command: [...CLI, "serve"],
    env: { PORT: String(port), FOLDGATE_HOME: join(home, "state"), FOLDGATE_ADMIN_TOKEN: ADMIN_TOKEN },
  }));
  await until(async () => (await fetch(`${server.url}/healthz`)).ok);
  return server;
}

/** The built Worker without the command around it. `wrapper` is an entry that imports it. */
export function startBare({ wrapper, inspectorPort }: { wrapper?: string; inspectorPort?: number } = {}) {
  const variables = {
    FOLDGATE_ADMIN_TOKEN: ADMIN_TOKEN,
    FOLDGATE_MASTER_KEYS: randomBytes(32).toString("base64url"),
    FOLDGATE_LOCAL: "true",
  };
  return startWorkerd({ modules: [...(wrapper ? [wrapper] : []), "dist/worker.js"], variables, inspectorPort });
}

export async function startInspected(wrapper?: string) {
  const inspectorPort = await freePort();
  const server = await startBare({ wrapper, inspectorPort });
  await fetch(`${server.url}/healthz`);
  const bundle = readFileSync(join(server.folder, "worker.js"), "utf8");
  return { ...server, bundle, inspect: await connectInspector(inspectorPort) };
}

/** The mock's base URLs, without /v1. */
export interface Upstreams {
  main: string;
  summarizer?: string;
}

/** A new tenant with a key. */
export async function newTenant(url: string, { main, summarizer = main }: Upstreams, policy: object = {}) {
  const operator = adminOf((path, init) => fetch(url + path, init));
  const tenant = `/tenants/t-${randomUUID().slice(0, 8)}`;
  const admin = (method: string, path: string, body?: unknown) => json(operator(method, tenant + path, body));
  await admin("PUT", "", {
    upstreams: [
      { name: "cheap", url: `${summarizer}/v1`, key: UPSTREAM_KEY, models: ["cheap"] },
      { name: "main", url: `${main}/v1`, key: UPSTREAM_KEY },
    ],
    policy: { summarizers: [{ upstream: "cheap", model: "cheap" }], ...policy },
  });
  const { key } = await admin("POST", "/keys", { name: "bench" });
  const gateway: Gateway = { name: "Foldgate", url, headers: () => ({ authorization: `Bearer ${key}` }) };
  return { ...gateway, admin };
}
