// Servers that the benchmark starts: each with an empty environment and a scratch home, and all ended on exit.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const CACHE = join(ROOT, ".cache/bench");

// Not the system's temporary folder, which may be in memory, where storage would cost too little.
mkdirSync(CACHE, { recursive: true });
const scratch = mkdtempSync(join(CACHE, "run-"));
const running = new Set<ChildProcess>();

function kill(child: ChildProcess) {
  if (running.delete(child)) process.kill(-(child.pid as number), "SIGKILL");
}

process.on("exit", () => {
  running.forEach(kill);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

export const newFolder = () => mkdtempSync(join(scratch, "home-"));

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function accepts(port: number) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(Boolean, () => false)
    .finally(() => socket.destroy());
}

export interface Launch {
  command: string[];
  env?: Record<string, string>;
}

/** Resolves once the server accepts connections. Its output goes to a file, as a service's would. */
export async function startServer(launch: (port: number, home: string) => Launch, pollMs = 50) {
  const [port, home] = [await freePort(), newFolder()];
  const { command, env } = launch(port, home);
  const logPath = join(home, "output.log");
  const log = openSync(logPath, "a");
  const began = performance.now();
  const child = spawn(command[0], command.slice(1), {
    cwd: home,
    env: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home, LANG: "C.UTF-8", ...env },
    stdio: ["ignore", log, log],
    detached: true,
  });
  closeSync(log);
  await once(child, "spawn");
  running.add(child.on("exit", () => running.delete(child)));
  const output = () => readFileSync(logPath, "utf8");
  while (!(await accepts(port))) {
    if (!running.has(child) || performance.now() - began > 180_000) {
      kill(child);
      throw new Error(`it did not start: ${output().trim().slice(-400)}`);
    }
    await sleep(pollMs);
  }
  return { url: `http://127.0.0.1:${port}`, began, output, [Symbol.dispose]: () => kill(child) };
}
