// A Worker on bare workerd, for what `foldgate serve` does not offer: another entry, or the inspector.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { parse } from "smol-toml";
import { ROOT, startServer } from "../processes.ts";

const WORKERD: string = createRequire(import.meta.url)("workerd").default;

interface Worker {
  /** Paths from the project's root. The first is the entry. */
  modules: string[];
  variables: Record<string, string>;
  inspectorPort?: number;
}

function configOf({ modules, variables }: Worker, port: number) {
  const { compatibility_date, compatibility_flags = [] } = parse(readFileSync(join(ROOT, "wrangler.toml"), "utf8"));
  const texts = Object.entries(variables).map(([name, text]) => `(name = "${name}", text = "${text}")`);
  return `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      v8Flags = ["--expose-gc"],
      sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "main")],
      services = [
        (name = "internet", network = (allow = ["local"])),
        (name = "disk", disk = (path = "state", writable = true)),
        (name = "main", worker = (
          compatibilityDate = "${compatibility_date}",
          compatibilityFlags = ${JSON.stringify(compatibility_flags)},
          modules = [${modules.map((path) => `(name = "${basename(path)}", esModule = embed "${basename(path)}")`)}],
          durableObjectStorage = (localDisk = "disk"),
          durableObjectNamespaces = [
            (className = "Thread", uniqueKey = "threads", enableSql = true),
            (className = "Tenant", uniqueKey = "tenants", enableSql = true)],
          bindings = [
            (name = "THREADS", durableObjectNamespace = "Thread"),
            (name = "TENANTS", durableObjectNamespace = "Tenant"), ${texts}]))]);`;
}

export async function startWorkerd(worker: Worker) {
  let folder = "";
  const server = await startServer((port, home) => {
    folder = home;
    mkdirSync(join(home, "state"));
    for (const path of worker.modules) copyFileSync(join(ROOT, path), join(home, basename(path)));
    writeFileSync(join(home, "config.capnp"), configOf(worker, port));
    const inspector = worker.inspectorPort ? [`--inspector-addr=127.0.0.1:${worker.inspectorPort}`] : [];
    return { command: [WORKERD, "serve", "config.capnp", ...inspector] };
  }, 2);
  return { ...server, folder };
}

export const startFloor = (upstream: string) =>
  startWorkerd({ modules: ["bench/workers/floor.js"], variables: { UPSTREAM: upstream } });
