import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const CLIENTS = fileURLToPath(new URL(".", import.meta.url));
export const CACHE = join(CLIENTS, "../../.cache");

// Some clients look up model lists and updates whatever their settings say. This proxy turns them away.
const proxy = createServer((_, response) => response.writeHead(403).end());
await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
const proxyUrl = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;

const ENVIRONMENT = {
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin`,
  LANG: "C.UTF-8",
  DO_NOT_TRACK: "1",
  HTTP_PROXY: proxyUrl,
  HTTPS_PROXY: proxyUrl,
  NO_PROXY: "127.0.0.1",
};

export const hasTmux = spawnSync("tmux", ["-V"], { env: ENVIRONMENT }).status === 0;

export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
}

/** A scratch home and project folder, where programs run with none of this process's environment. */
export function createSandbox() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "foldgate-client-")));
  const [home, project] = ["home", "project"].map((name) => join(root, name));
  for (const folder of [home, project]) mkdirSync(folder);
  return {
    home,
    project,
    write(path: string, text: string) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    },
    /** Resolves to what the program printed. Rejects, with that output, when it fails. */
    run: (command: string, args: string[], env: Record<string, string> = {}) =>
      new Promise<string>((resolve, reject) => {
        const options = {
          cwd: project,
          env: { ...ENVIRONMENT, HOME: home, ...env },
          timeout: 240_000,
          maxBuffer: 2 ** 28,
        };
        execFile(command, args, options, (error, stdout, stderr) => {
          if (error) reject(Object.assign(new Error(`${error.message}\n${stdout.slice(-3000)}`), { stdout, stderr }));
          else resolve(stdout);
        }).stdin?.end();
      }),
    /** Starts a program that is talked to while it runs. */
    start: (command: string, args: string[], env: Record<string, string> = {}) =>
      spawn(command, args, {
        cwd: project,
        env: { ...ENVIRONMENT, HOME: home, ...env },
        stdio: ["pipe", "pipe", "ignore"],
      }),
    [Symbol.dispose]: () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }),
  };
}

export type Sandbox = ReturnType<typeof createSandbox>;

export const jsonLines = (text: string): any[] =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
