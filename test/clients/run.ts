// Installs the real clients and runs their tests. Arguments go to vitest, so `-- codex` picks one file.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { findPython, installNodeClients, installPythonTool } from "./install.ts";
import { CLIENTS } from "./sandbox.ts";

installNodeClients();
const python = findPython();
if (python) {
  installPythonTool(python, "openai");
  installPythonTool(python, "hermes");
  if (process.env.FOLDGATE_TEST_LLAMA) installPythonTool(python, "gguf");
} else {
  console.warn("SKIPPED: Hermes Agent and the Python SDK. They need Python 3.11 to 3.13 with venv.");
}

const vitest = join(CLIENTS, "../../node_modules/vitest/vitest.mjs");
const { status } = spawnSync(process.execPath, [vitest, "run", ...process.argv.slice(2)], {
  cwd: CLIENTS,
  stdio: "inherit",
});
process.exit(status ?? 1);
