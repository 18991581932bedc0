import { fieldsOf, isSamePath } from "../../base/text.ts";
import type { Entry, Part, Role, Standing } from "../view.ts";
import { readAction, toolOf } from "./actions.ts";
import { readAnswers, readQuestions } from "./answers.ts";
import { noteBranch } from "./branch.ts";
import { fileText } from "./file-text.ts";
import { noteFiles } from "./files.ts";
import { addTask, isPlanning, notePlanning } from "./plans.ts";
import { noteNotices, noteProcesses } from "./processes.ts";
import { hasFailed, outputOf, splitResult } from "./results.ts";
import type { Action, Ledger } from "./schema.ts";
import { noteFetched, noteStanding, standingName } from "./standing.ts";
import { noteActing, noteChanges, noteCommand, noteOtherCall, noteWords } from "./steps.ts";
import { noteAgentNotices, noteAgents, readDelegation } from "./subagents.ts";

const MAX_OPEN_CALLS = 200;
const MAX_TOOLS = 1_000;
function withoutStanding({ text, standing = [] }: { text: string; standing?: Standing[] }): string {
  return standing.reduce((rest, each) => rest.replace(each.text, ""), text);
}

/** A call as a step of the conversation. The text of files is in the working set, and not here too. */
function noteStep(ledger: Ledger, item: number, call: Action, output: string, failed: boolean): void {
  const { command, read, shown = read, changed } = call;
  const isOfFiles = !failed && (shown.length > 0 || (!command && changed.length > 0));
  if (command) {
    const onlyReads = isOfFiles && !call.shown;
    if (!onlyReads) noteCommand(ledger, item, command, isOfFiles ? "" : output, failed ? "failed" : undefined);
    noteBranch(ledger, item, command, output, failed);
  } else if (!isOfFiles) noteOtherCall(ledger, item, call, output, failed);
}

/** What a call that succeeded has read and changed. `text` is its result, and empty while it still runs. */
function noteEffects(ledger: Ledger, item: number, call: Action, text: string): void {
  noteFetched(ledger, item, call, text);
  // Skills and rules are in a section of their own, unless the agent works on them.
  const isRules = call.standing && !call.read.some((path) => ledger.changed.some((each) => isSamePath(each, path)));
  noteFiles(ledger, item, call, isRules ? "" : fileText(outputOf(text)));
  noteChanges(ledger, item, call.changed);
  for (const path of call.changed) ledger.changed.push(path);
  for (const path of call.read) ledger.read.push(path);
}

/** A call counts once its result is there: an edit that was refused changed nothing. */
function noteResult(ledger: Ledger, item: number, result: Extract<Part, { type: "result" }>): void {
  const at = ledger.open.findLastIndex((call) => call.id === result.id);
  const [call] = at < 0 ? [] : ledger.open.splice(at, 1);
  if (!call) return;
  const [text, added] = splitResult(result.text);
  const answers = readAnswers(call, { text, failed: result.failed }).map((answer) => ({ item, ...answer }));
  if (answers.length > 0) ledger.answers = [...(ledger.answers ?? []), ...answers];
  const isOpenWork =
    noteAgents(ledger, item, call, { text, failed: result.failed }) || noteProcesses(ledger, item, call, text);
  noteNotices(ledger, item, noteAgentNotices(ledger, item, added));
  const failed = !isOpenWork && hasFailed({ text, failed: result.failed });
  // Rules that the client added to the output are noted by themselves.
  const own = withoutStanding({ ...result, text });
  const hasSection = isOpenWork || answers.length > 0 || call.standing || isPlanning(toolOf(call));
  if (!hasSection) noteStep(ledger, item, call, outputOf(own), failed);
  if (failed) return;
  noteEffects(ledger, item, call, isOpenWork ? "" : own);
  if (call.task) addTask(ledger, call.task, text);
}

function noteCall(ledger: Ledger, item: number, call: Extract<Part, { type: "call" }>): void {
  const { id, name, input } = call;
  const task = notePlanning(ledger, item, name, input);
  const fields = fieldsOf(input);
  const questions = fields ? readQuestions(name, fields) : [];
  const delegates = fields && readDelegation(name, fields);
  const action = readAction(name, input, fields);
  const standing = standingName(call, fields ?? {}, action);
  const about = { ...(task && { task }), ...(questions.length > 0 && { questions }), ...(standing && { standing }) };
  ledger.open.push({ id, item, ...action, ...about, ...(delegates && { delegates }) });
  if (ledger.open.length > MAX_OPEN_CALLS) ledger.open.shift();
  noteActing(ledger);
}

function noteText(ledger: Ledger, item: number, role: Role, part: Extract<Part, { type: "text" | "injected" }>): void {
  const own = withoutStanding(part);
  const text = part.type === "injected" ? noteAgentNotices(ledger, item, own) : own;
  if (role !== "model") noteNotices(ledger, item, text);
  // Only the tags that stood around a standing instruction may be left.
  if (!(part.standing ? text.replace(/<\/?[\w-]{1,40}>/g, "") : text).trim()) return;
  if (role === "system") ledger.instructions.push({ item, text });
  else if (role === "user") ledger[part.type === "text" ? "typed" : "injected"].push({ item, text });
  else if (role === "model") noteWords(ledger, item, text);
}

/** Writes down an item's facts, all but its names, with no regard to room. */
export function collect(ledger: Ledger, { number: item, view }: Entry): void {
  if (view.loads) ledger.tools = [...new Set([...(ledger.tools ?? []), ...view.loads])].slice(-MAX_TOOLS);
  if (view.role === "user") ledger.turn = Math.max(ledger.turn ?? 0, item);
  for (const part of view.parts) {
    if (part.type === "call") noteCall(ledger, item, part);
    else if (part.type === "result") noteResult(ledger, item, part);
    else if (part.type === "text" || part.type === "injected") noteText(ledger, item, view.role, part);
    const via = part.type === "result" ? "tool" : view.role === "system" ? "system" : "client";
    for (const each of ("standing" in part && part.standing) || []) {
      noteStanding(ledger, item, each.wasOutput ? "tool" : via, each);
    }
  }
}
