import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";

const BAR_WIDTH = 30;
const LINE_WIDTH = 96;

/** Only for someone who is watching. */
export async function pause(ms: number): Promise<void> {
  if (process.stdout.isTTY) await sleep(ms);
}

export async function heading(title: string, explanation: string): Promise<void> {
  await pause(1_200);
  console.log(`\n${styleText("bold", title)}\n${styleText("dim", explanation)}\n`);
  await pause(900);
}

export function figure(amount: number): string {
  return Math.round(amount).toLocaleString("en-US");
}

/** A full bar is a little past the trigger. */
export function bar(tokens: number, trigger: number): string {
  const filled = Math.min(BAR_WIDTH, Math.round((tokens / (1.15 * trigger)) * BAR_WIDTH));
  const color = tokens < 0.9 * trigger ? "cyan" : "yellow";
  return styleText(color, "█".repeat(filled)) + styleText("dim", "·".repeat(BAR_WIDTH - filled));
}

/** The start of a text, set off from the demo's own words. */
export function quote(text: string, most: number): void {
  const lines = text.split("\n").filter((line) => line.trim());
  const shown = lines.slice(0, most).map((line) => (line.length > LINE_WIDTH ? `${line.slice(0, LINE_WIDTH)}…` : line));
  if (lines.length > most) shown.push(styleText("dim", `… and ${lines.length - most} more lines`));
  for (const line of shown) console.log(`  ${styleText("dim", "│")} ${line}`);
}
