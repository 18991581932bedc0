import type { Entry, Part } from "../view.ts";
import { readAction, readFailure } from "./actions.ts";
import { addTask, notePlanning } from "./plans.ts";
import type { Ledger } from "./schema.ts";
import { clip } from "./text.ts";

const MAX_OPEN_CALLS = 200;

/** A call counts once its result is there: an edit that was refused changed nothing. */
function noteResult(ledger: Ledger, item: number, result: Extract<Part, { type: "result" }>): void {
  const at = ledger.open.findLastIndex((call) => call.id === result.id);
  const [call] = at < 0 ? [] : ledger.open.splice(at, 1);
  if (!call) return;
  const failure = readFailure(result);
  const text = call.command ?? (failure === undefined ? "" : clip(`edit ${call.changed.join(" ")}`, 160));
  if (call.command || (text && call.changed.length > 0)) {
    ledger.commands.push({ item, text, ...(failure !== undefined && { failure }) });
  }
  if (failure !== undefined) return;
  for (const path of call.changed) ledger.changed.push(path);
  for (const path of call.read) ledger.read.push(path);
  if (call.task) addTask(ledger, call.task, result.text);
}

function noteCall(ledger: Ledger, item: number, { id, name, input }: Extract<Part, { type: "call" }>): void {
  const task = notePlanning(ledger, item, name, input);
  ledger.open.push({ id, item, ...readAction(name, input), ...(task && { task }) });
  if (ledger.open.length > MAX_OPEN_CALLS) ledger.open.shift();
}

/** Writes down an item's facts, all but its names, with no regard to room. */
export function collect(ledger: Ledger, { number: item, view }: Entry): void {
  for (const part of view.parts) {
    if (part.type === "call") noteCall(ledger, item, part);
    else if (part.type === "result") noteResult(ledger, item, part);
    else if ((part.type !== "text" && part.type !== "injected") || !part.text.trim()) continue;
    else if (view.role === "system") ledger.instructions.push({ item, text: part.text });
    else if (view.role === "user") ledger[part.type === "text" ? "typed" : "injected"].push({ item, text: part.text });
  }
}
