// Commands and sub-agents that outlive their calls. Each is followed from the result that starts it to word of its end.
import { clip } from "../../../base/text.ts";
import type { Ledger, Process } from "../schema.ts";

const MAX_RUNNING = 40;

export function startProcess(ledger: Ledger, process: Omit<Process, "seen">): void {
  const started = { ...process, id: clip(process.id, 200), seen: process.item };
  ledger.running = [...ledger.running.filter(({ id }) => id !== started.id), started].slice(-MAX_RUNNING);
}

export function findProcess(ledger: Ledger, id: string | undefined): Process | undefined {
  return ledger.running.find((process) => process.id === id);
}

export function endProcess(ledger: Ledger, process: Process | undefined): void {
  ledger.running = ledger.running.filter((other) => other !== process);
}
