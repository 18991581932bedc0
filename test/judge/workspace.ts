// A real folder and a real bash. The session sees the folder as HOME, so that a seed gives the same text on each run.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { fileURLToPath } from "node:url";

export const HOME = "/srv/judged";
export const ROOT = `${HOME}/app`;

/** The text of each file, by its absolute path. */
export type Disk = Map<string, string>;

export interface Ran {
  output: string;
  code: number;
  /** The directory in which the shell ended. */
  directory: string;
}

const ENVIRONMENT = {
  PATH: `/usr/bin:/bin:${dirname(process.execPath)}`,
  BASH_ENV: fileURLToPath(new URL("programs.sh", import.meta.url)),
  LC_ALL: "C",
  GIT_CONFIG_NOSYSTEM: "1",
  ...Object.fromEntries(
    ["AUTHOR", "COMMITTER"].flatMap((who) => [
      [`GIT_${who}_NAME`, "judge"],
      [`GIT_${who}_EMAIL`, "judge@example.com"],
      [`GIT_${who}_DATE`, "2020-01-01T00:00:00Z"],
    ]),
  ),
};

export class Workspace {
  #folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "foldgate-judge-")));
  #commands = 0;
  #lasting: { child: ChildProcess; closed: Promise<unknown> }[] = [];

  #real(text: string) {
    return text.replaceAll(HOME, join(this.#folder, "home"));
  }

  #shown(text: string) {
    return text.replaceAll(join(this.#folder, "home"), HOME);
  }

  /** Removes the file if `text` is undefined. */
  write(path: string, text: string | undefined) {
    if (text === undefined) return fs.rmSync(this.#real(path));
    fs.mkdirSync(dirname(this.#real(path)), { recursive: true });
    fs.writeFileSync(this.#real(path), text);
  }

  snapshot(folder = HOME, disk: Disk = new Map()) {
    for (const entry of fs.readdirSync(this.#real(folder), { withFileTypes: true })) {
      const path = `${folder}/${entry.name}`;
      if (entry.name === ".git") continue;
      if (entry.isDirectory()) this.snapshot(path, disk);
      else disk.set(path, fs.readFileSync(this.#real(path), "utf8"));
    }
    return disk;
  }

  /** A command that `lasts` gets a pipe as descriptor 3, and ends when the pipe closes, even if the judge is killed. */
  start(command: string, directory: string, lasts = false) {
    const log = join(this.#folder, `output-${this.#commands++}`);
    const descriptor = fs.openSync(log, "a");
    const child = spawn("bash", ["-c", `trap 'pwd > "$LOG.pwd"' EXIT; ${this.#real(command)}`], {
      cwd: this.#real(directory),
      env: { ...ENVIRONMENT, HOME: this.#folder, GIT_CEILING_DIRECTORIES: this.#folder, LOG: log },
      stdio: ["ignore", descriptor, descriptor, lasts ? "pipe" : "ignore"],
    });
    fs.closeSync(descriptor);
    const pipe = child.stdio[3] as Duplex;
    if (lasts) {
      pipe.on("error", () => {}).resume();
      this.#lasting.push({ child, closed: once(child, "close") });
    }
    const read = (path: string) => (fs.existsSync(path) ? this.#shown(fs.readFileSync(path, "utf8")) : "");
    const ended = once(child, "exit").then(
      ([code]): Ran => ({ output: read(log), code: code ?? 143, directory: read(`${log}.pwd`).trim() || directory }),
    );
    return {
      ended,
      output: () => read(log),
      finish(code: number, word: string) {
        pipe.end(`${code} ${word}\n`);
        return ended;
      },
      kill() {
        child.kill("SIGKILL");
        return ended;
      },
    };
  }

  async [Symbol.asyncDispose]() {
    for (const { child } of this.#lasting) (child.stdio[3] as Duplex).end();
    await Promise.all(this.#lasting.map(({ closed }) => closed));
    fs.rmSync(this.#folder, { recursive: true, force: true });
  }
}

export type Process = ReturnType<Workspace["start"]>;
