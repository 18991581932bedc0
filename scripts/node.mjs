#!/usr/bin/env node
// Runs `node <arguments>` on a Node that the toolchain supports, with that Node first on PATH.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL("../.node", import.meta.url));
const complete = join(folder, "complete");
const quiet = { stdio: ["ignore", "ignore", "inherit"] };

function install() {
  console.error(`Node ${process.versions.node} is older than 22.19: installing Node 24 in ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  const conda = ["create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", "nodejs=24"];
  if (spawnSync("micromamba", conda, quiet).status !== 0) {
    rmSync(folder, { recursive: true, force: true });
    const name = `node-${process.platform === "darwin" && process.arch === "arm64" ? "bin-" : ""}${process.platform}-${process.arch}`;
    execFileSync("npm", ["install", "--prefix", folder, "--global=false", `node@npm:${name}@24`], quiet);
  }
  writeFileSync(complete, "");
}

function supportedNode() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return process.execPath;
  try {
    if (!existsSync(complete)) install();
  } catch (error) {
    console.error(`${error.message}\nInstall Node 22.19 or newer yourself, and run this again.`);
    process.exit(1);
  }
  return [join(folder, "bin/node"), join(folder, "node_modules/node/bin/node")].find(existsSync);
}

const node = supportedNode();
const child = spawn(node, process.argv.slice(2), {
  stdio: "inherit",
  env: { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH },
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("exit", (code) => process.exit(code ?? 1));
