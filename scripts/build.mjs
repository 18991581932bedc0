// Bundles the Worker and the `foldgate` command into dist/.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildConsole } from "./build-console.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const common = { absWorkingDir: root, bundle: true, format: "esm", target: "es2024", write: false };

async function bundle(options) {
  const { outputFiles } = await build({ ...common, ...options });
  for (const { path, contents } of outputFiles) {
    // Renamed into place, so that a running test never reads half a file.
    writeFileSync(`${path}.${process.pid}`, contents, { mode: 0o755 });
    renameSync(`${path}.${process.pid}`, path);
  }
}

mkdirSync(`${root}/dist`, { recursive: true });
await buildConsole();
await bundle({
  entryPoints: ["src/index.ts"],
  outfile: "dist/worker.js",
  conditions: ["workerd", "worker", "browser"],
  external: ["cloudflare:*", "node:*"],
  // It starts a tenth sooner this way. Names stay, for stack traces. A profile needs the comments that name each file.
  minifyWhitespace: !process.argv.includes("--readable"),
});
await bundle({
  entryPoints: ["src/cli/main.ts"],
  outfile: "dist/cli.js",
  platform: "node",
  target: "node20",
});
