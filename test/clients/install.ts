// Installs the clients, once for each version of the files that pin them.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, globSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { CACHE, CLIENTS } from "./sandbox.ts";

type PythonTool = "hermes" | "openai" | "gguf";

const run = (command: string, ...args: string[]) => execFileSync(command, args, { cwd: CLIENTS, stdio: "inherit" });

function once(pins: string, folder: string, install: () => void) {
  const stamp = join(folder, ".installed");
  const wanted = readFileSync(pins, "utf8");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
  install();
  writeFileSync(stamp, wanted);
}

export function installNodeClients() {
  once(join(CLIENTS, "package-lock.json"), join(CLIENTS, "node_modules"), () => run("npm", "ci", "--no-audit"));
}

const dependenciesOf = (folder: string) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).dependencies;

/**
 * Copies this folder into the cache, with each pin moved to the newest release, and returns the copy. Links stand for
 * the rest of the repository, so the copy's tests find the same sources and the copy's own clients.
 */
export function copyWithLatest() {
  const root = join(CACHE, "latest");
  const copy = join(root, "test/clients");
  rmSync(root, { recursive: true, force: true });
  cpSync(CLIENTS, copy, {
    recursive: true,
    filter: (path) => !["node_modules", "package-lock.json"].includes(basename(path)),
  });
  for (const [folder, own] of [
    ["../..", [".cache", ".git", "test"]],
    ["..", ["clients"]],
  ] as const) {
    const names = readdirSync(join(CLIENTS, folder)).filter((name) => !own.some((each) => each === name));
    for (const name of names) symlinkSync(join(CLIENTS, folder, name), join(copy, folder, name));
  }

  const newest = Object.keys(dependenciesOf(CLIENTS)).map((name) => `${name}@latest`);
  run("npm", "install", "--prefix", copy, "--package-lock-only", "--save-exact", "--no-audit", ...newest);
  for (const name of readdirSync(join(copy, "python")).filter((each) => each.endsWith(".txt"))) {
    const pins = join(copy, "python", name);
    writeFileSync(pins, readFileSync(pins, "utf8").replace(/==\S+/g, ""));
  }
  return copy;
}

/** The release of each client that a copy has installed. */
export function releasesIn(copy: string) {
  // pip marks the packages that were asked for by name.
  const asked = globSync(join(copy, "../../.cache/python-*/lib/*/site-packages/*.dist-info/REQUESTED"));
  const python = asked
    .map((path) => basename(dirname(path), ".dist-info"))
    .filter((name) => !/^(?:pip|setuptools)-/.test(name));
  return [...Object.entries(dependenciesOf(copy)).map((entry) => entry.join("@")), ...python];
}

/** Each tool has its own environment, because Hermes pins an older `openai`. */
const venv = (tool: PythonTool) => join(CACHE, `python-${tool}`);
export const pythonProgram = (tool: PythonTool, program = "python") => join(venv(tool), "bin", program);
export const isInstalled = (tool: PythonTool) => existsSync(join(venv(tool), ".installed"));

/** A Python that Hermes accepts and that can make environments. */
export function findPython() {
  const probe = "import ensurepip, sys; assert (3, 11) <= sys.version_info < (3, 14)";
  return ["python3", "python3.13", "python3.12", "python3.11"].find(
    (name) => spawnSync(name, ["-c", probe]).status === 0,
  );
}

export function installPythonTool(python: string, tool: PythonTool) {
  const pins = join(CLIENTS, `python/${tool}.txt`);
  once(pins, venv(tool), () => {
    run(python, "-m", "venv", "--clear", venv(tool));
    run(pythonProgram(tool), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", pins);
  });
}

export const LLAMA_SERVER = join(CACHE, "llama/bin/llama-server");
export const LLAMA_MODEL = join(CACHE, "llama/smollm2-135m-instruct.gguf");

/** llama.cpp from conda-forge, through micromamba, and a small model from Hugging Face. */
export function installLlama(python: string) {
  if (!existsSync(LLAMA_SERVER)) {
    run("micromamba", "create", "-y", "-q", "-p", join(CACHE, "llama"), "-c", "conda-forge", "llama.cpp=*=cpu*");
  }
  installPythonTool(python, "gguf");
  const script = join(CLIENTS, "python/make_gguf.py");
  once(script, join(CACHE, "llama"), () => run(pythonProgram("gguf"), script, LLAMA_MODEL));
}
