// Installs the real clients and runs their tests. Arguments go to vitest, so `-- codex` picks one file.
// With `--latest`, the tests of the clients' tables run against the newest releases.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import {
  copyWithLatest,
  findPython,
  installLlama,
  installNodeClients,
  installPythonTool,
  releasesIn,
} from "./install.ts";
import { CLIENTS, hasTmux } from "./sandbox.ts";

const { FOLDGATE_TEST_COMMAND, FOLDGATE_TEST_LLAMA, NO_COLOR, TMPDIR } = process.env;

const words = process.argv.slice(2);
if (words.includes("--latest")) {
  const copy = copyWithLatest();
  const args = [join(copy, "run.ts"), "--dir=tables", ...words.filter((word) => word !== "--latest")];
  const { status } = spawnSync(process.execPath, args, { stdio: "inherit" });
  console.log(`Installed: ${releasesIn(copy).join(", ")}`);
  process.exit(status ?? 1);
}

installNodeClients();
const python = findPython();
if (python) {
  installPythonTool(python, "openai");
  installPythonTool(python, "hermes");
  if (FOLDGATE_TEST_LLAMA) installLlama(python);
} else {
  console.warn("SKIPPED: Hermes Agent and the Python SDK. They need Python 3.11 to 3.13 with venv.");
}
if (!hasTmux) console.warn("SKIPPED: the interactive modes. They need tmux.");

// The SDKs run inside the tests' own process, so it too is kept from any key or base URL in the environment.
const env = { FOLDGATE_TEST_COMMAND, FOLDGATE_TEST_LLAMA, NO_COLOR, TMPDIR };
const args = [join(CLIENTS, "../../node_modules/vitest/vitest.mjs"), "run", ...words];
process.exit(spawnSync(process.execPath, args, { cwd: CLIENTS, env, stdio: "inherit" }).status ?? 1);
