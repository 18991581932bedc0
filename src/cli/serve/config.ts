import { wranglerConfig } from "../package.ts";

/**
 * workerd's configuration for the Worker that wrangler.toml describes. It holds no secret and no path: those come from
 * the environment and the command line. Stored objects are found by `uniqueKey`, so it must never change.
 */
export function workerdConfig(variables: string[]): string {
  const { compatibility_date, compatibility_flags = [], durable_objects } = wranglerConfig();
  const objects = durable_objects.bindings;
  const bindings = [
    ...objects.map(({ name, class_name }) => `(name = "${name}", durableObjectNamespace = "${class_name}")`),
    ...variables.map((name) => `(name = "${name}", fromEnvironment = "${name}")`),
  ];
  const namespaces = objects.map(
    ({ class_name: name }) => `(className = "${name}", uniqueKey = "${name}", enableSql = true)`,
  );
  return `# Written by \`foldgate serve\` at each start.
using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  sockets = [(name = "http", http = (), service = "foldgate")],
  services = [
    (name = "foldgate", worker = (
      modules = [(name = "worker.js", esModule = embed "/worker.js")],
      compatibilityDate = "${compatibility_date}",
      compatibilityFlags = ${JSON.stringify(compatibility_flags)},
      bindings = [${bindings.join(", ")}],
      durableObjectNamespaces = [${namespaces.join(", ")}],
      durableObjectStorage = (localDisk = "objects"),
    )),
    (name = "objects", disk = (writable = true)),
    (name = "internet", network = (allow = ["public", "private", "local"], tlsOptions = (trustBrowserCas = true))),
  ],
);
`;
}
