// What the agent said and did, in order, and what that tells of the tests.

import { ends } from "../../base/text.ts";
import { toolOf } from "./actions.ts";
import { onlyLooks, runsTests } from "./commands.ts";
import { explainFailure, wasDenied } from "./results.ts";
import type { Action, Ledger, Step } from "./schema.ts";
import { baseName } from "./shell.ts";

/** Of each end of a tool's output. The archive has the rest. */
const OUTPUT_CHARACTERS = 300;
const MAX_SINCE = 10;

/** A line that names what a command made: a commit, or something with an address. */
export const MADE = /^\[\S{1,200} [\da-f]{7,40}\].{0,200}|^https?:\S{1,200}$/gm;

function add(ledger: Ledger, step: Step): void {
  ledger.steps ??= [];
  ledger.steps.push(step);
}

/** A long output is seldom worth its room, and may be anyone's text. Of a failure or of tests, its ends are. */
function gist(output: string, isResult: boolean): string {
  const text = output.trim();
  if (text.length <= 2 * OUTPUT_CHARACTERS) return text;
  const whole = ends(text, 4_000);
  const lines = isResult
    ? [explainFailure(whole), ends(text, OUTPUT_CHARACTERS, "\n…\n")]
    : [...(whole.match(MADE) ?? []).slice(0, 3), "…"];
  return lines.filter(Boolean).join("\n");
}

/** The agent's words are its reply to the user, until a call of the same turn shows them to be a remark. */
export function noteWords(ledger: Ledger, item: number, text: string): void {
  add(ledger, { item, kind: "reply", text: text.trim() });
}

export function noteActing({ steps = [], turn = -1 }: Ledger): void {
  for (let at = steps.length - 1; steps[at]?.kind === "reply" && (steps[at] as Step).item > turn; at--) {
    (steps[at] as Step).kind = "remark";
  }
}

export function noteCommand(
  ledger: Ledger,
  item: number,
  command: string,
  output: string,
  outcome: Step["outcome"],
): void {
  const isTests = runsTests(command) && !wasDenied(output);
  const text = gist(output, isTests || outcome === "failed");
  const kind = onlyLooks(command) ? "look" : "command";
  const step: Step = { item, kind, about: `$ ${command}`, text, ...(outcome && { outcome }) };
  add(ledger, step);
  if (isTests) ledger.tests = { ...step, since: [] };
}

/** Changes with nothing between them are one step. */
export function noteChanges(ledger: Ledger, item: number, paths: string[]): void {
  if (paths.length === 0) return;
  const names = paths.map(baseName);
  const newest = (all: string[]): string[] => [...new Set([...all, ...names])].slice(-MAX_SINCE);
  if (ledger.tests) ledger.tests.since = newest(ledger.tests.since);
  const earlier = ledger.steps?.at(-1)?.kind === "change" ? ledger.steps.pop()?.text.split(", ") : undefined;
  add(ledger, { item, kind: "change", text: newest(earlier ?? []).join(", ") });
}

/** A call that is no command, and no read or edit that succeeded. */
export function noteOtherCall(ledger: Ledger, item: number, call: Action, output: string, failed: boolean): void {
  const outcome = failed ? "failed" : undefined;
  const isLook = call.read.length + call.changed.length > 0 || /grep|glob|search|find|list|^ls\b/i.test(toolOf(call));
  const step: Step = { item, kind: isLook ? "look" : "call", about: call.label, text: gist(output, failed) };
  add(ledger, { ...step, ...(outcome && { outcome }) });
}

export function noteReport(ledger: Ledger, item: number, task: string, text: string): void {
  const isKnown = ledger.steps?.some((step) => step.kind === "report" && step.text === text.trim());
  if (text.trim() && !isKnown) add(ledger, { item, kind: "report", about: task, text: text.trim() });
}

/** An older checkpoint's commands, as steps. */
export function upgradeCommands(ledger: Ledger): void {
  for (const { item, text, failure, ended } of ledger.commands.splice(0)) {
    noteCommand(ledger, item, text, failure ?? "", ended ?? (failure === undefined ? undefined : "failed"));
    // It has neither the output of tests nor what was changed after them.
    delete ledger.tests;
  }
}
