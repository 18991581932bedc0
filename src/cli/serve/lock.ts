// One gateway at a time may use a state folder. The lock also tells the other commands where that gateway is.
import { linkSync, rmSync, statSync } from "node:fs";
import { uptime } from "node:os";
import * as z from "zod";
import { invalid } from "../../base/errors.ts";
import type { Gateway } from "../admin/api.ts";
import { homePath, readState, writeState } from "../home.ts";

const lockSchema = z.object({ pid: z.int(), gateway: z.object({ url: z.string(), token: z.string() }).optional() });

function lockPath(): string {
  return homePath("running.json");
}

function isAlive(pid: number): boolean {
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The `foldgate serve` that holds the state folder. It has no `gateway` while it starts. */
export function holder(): z.infer<typeof lockSchema> | undefined {
  const lock = readState(lockPath(), lockSchema);
  // After a reboot, its process id may be another program's.
  const isFromThisBoot = lock && statSync(lockPath()).mtimeMs > Date.now() - uptime() * 1000;
  return isFromThisBoot && isAlive(lock.pid) ? lock : undefined;
}

/** Holds the state folder until this process exits. */
export function lockHome(): void {
  const draft = homePath(`starting-${process.pid}.json`);
  writeState(draft, { pid: process.pid });
  try {
    if (readState(lockPath(), lockSchema) && !holder()) rmSync(lockPath());
    linkSync(draft, lockPath());
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    throw invalid(
      `The state folder ${homePath()} is in use by another \`foldgate serve\` (process ${holder()?.pid}). ` +
        "Stop that one, or set FOLDGATE_HOME to another folder.",
    );
  } finally {
    rmSync(draft);
  }
  process.on("exit", () => rmSync(lockPath(), { force: true }));
}

export function announce(gateway: Gateway): void {
  writeState(lockPath(), { pid: process.pid, gateway });
}
