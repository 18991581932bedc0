// A command that outlives its call. It runs from the result that says so until a later result or a notice says that it
// has ended. A status is read only from what a client writes before a program's output, which may say anything.
import { asObjects, asString, type Json } from "../../base/json.ts";
import { clip, fieldsOf } from "../../base/text.ts";
import { noteBranch } from "./branch.ts";
import { fieldsIn, hasFailed, OUTPUT, outputOf, STATUS_CHARACTERS } from "./results.ts";
import type { Action, Ledger, Process, Step } from "./schema.ts";
import { noteCommand } from "./steps.ts";

type Handle = Pick<Process, "kind" | "id">;
type Outcome = Pick<Step, "outcome" | "text">;

/** The kind of a sub-agent's handle. */
export const AGENT = "sub-agent";
const MAX_RUNNING = 40;

const ID = String.raw`((?:[\w-]|\.(?=\w)){1,64})`;
const KIND = "session|cell|task|shell|process|terminal|job|pid";
const RUNS =
  /^(?:command|process|script|shell|job|monitor|background|started)\b.{0,160}?(?:running|background|started)/i;
const NAMED_ID = new RegExp(String.raw`\b(${KIND})(?:[ _]?id\b)?[:=]? #?(?=[\w-]{0,63}\d)${ID}`, "i");
const BARE_ID = new RegExp(String.raw`\b(?:(${KIND}) )?id: ${ID}`, "i");
const RUNS_UNNAMED = /^command (?:is|(?:execution )?timed out)\b.{0,100}?running.{0,80}?(terminal|background)/i;
const PID = /^(?:.{0,40}\bpid\b\W{0,3})?(\d{2,7})\)?$/im;
const KILL = /(?:^|[;&|] ?)kill (?:-(?:9|15|2|[A-Z]{3,7}) )?((?:\d+ ?)+)/g;

const STATUS = /\bstatus(?:>|: )(\w+)|^script (\w+)/i;
const EXIT_CODE = /\bexit(?:ed with)?[ _]code(?:>|:? )(-?\d+)/i;
const STOPPED = /^successfully (?:killed|stopped)/i;
const GONE = /unknown process id|\bno (?:such process|[a-z ]{1,30} with id)|is not running/i;

/** The first group of each is a handle's id, and the second says how it stands. */
const NOTICES = [
  new RegExp(String.raw`<(?:task|shell|bash)-id>${ID}<((?:(?!-notification>)[\s\S]){0,1500})`, "g"),
  new RegExp(`Background (?:process|Bash) ${ID} (.{0,600})`, "g"),
];
const TERMINALS = /<environment_details>[\s\S]*/;

function statusOf(text: string): string {
  const start = text.slice(0, STATUS_CHARACTERS);
  return start.slice(0, OUTPUT.exec(start)?.index).trim();
}

function handleInFields(call: Action, fields: Json): Handle | undefined {
  // A program may print a remote job's id and status. Such an id is a handle only if the call asked for one.
  const kinds = ["session", "shell", "process", ...(call.background ? ["task", "job"] : [])];
  const key = Object.keys(fields).find((name) => kinds.includes(name.replace(/_?id$/i, ""))) ?? "pid";
  const [id] = [fields[key]].filter((value) => typeof value === "string" || typeof value === "number").map(String);
  const unfinished = (call.command || call.script) && "output" in fields && typeof fields.exit_code !== "number";
  const runs = fields.status === "running" || (!fields.error && (call.background || (unfinished && !fields.status)));
  return id && runs ? { kind: key.replace(/(?<!^p)_?id$/i, ""), id: clip(id, 64) } : undefined;
}

/** The handle of a command which the result says is still running. */
function readHandle(call: Action, text: string): Handle | undefined {
  const fields = fieldsIn(text);
  if (fields) return handleInFields(call, fields);
  const status = statusOf(text);
  if (EXIT_CODE.test(status) || hasFailed({ text: status, failed: false })) return undefined;
  const line = status.split("\n", 1)[0] as string;
  const said = call.background ? status : RUNS.test(line) ? line : "";
  const [, kind = "task", id] = BARE_ID.exec(said) ?? NAMED_ID.exec(said) ?? [];
  if (id) return { kind: kind.toLowerCase(), id };
  const pid = call.background && PID.exec(status)?.[1];
  if (pid) return { kind: "pid", id: pid };
  const place = RUNS_UNNAMED.exec(line)?.[1];
  return place ? { kind: place.toLowerCase() } : undefined;
}

/** How a process ended, or undefined if neither its status nor an exit code says that it has. */
function outcomeOf(status: string, code: string | undefined, output: string): Outcome | undefined {
  if (/^(?:killed|stopped|terminated|cancell?ed)$/i.test(status)) return { outcome: "stopped", text: output };
  if (code === "0" || (code === undefined && /^(?:completed|success)$/i.test(status))) return { text: output };
  if (code !== undefined || /^failed$/i.test(status)) return { outcome: "failed", text: output };
  return /exited$|^not_found$/i.test(status) ? { outcome: "unknown", text: "" } : undefined;
}

function outcomeInFields(fields: Json): Outcome | undefined {
  if (STOPPED.test(asString(fields.message))) return { outcome: "stopped", text: "" };
  const code = typeof fields.exit_code === "number" ? String(fields.exit_code) : undefined;
  return outcomeOf(asString(fields.status), code, asString(fields.output ?? fields.output_preview));
}

function outcomeInText(status: string, output: string): Outcome | undefined {
  if (STOPPED.test(status)) return { outcome: "stopped", text: "" };
  const [, tagged, scripted] = STATUS.exec(status) ?? [];
  const word = tagged ?? scripted ?? /^\w*/.exec(status)?.[0];
  if (word === "running" || word === "matched") return undefined;
  const outcome = outcomeOf(word ?? "", EXIT_CODE.exec(status)?.[1], output);
  return outcome ?? (GONE.test(status) ? { outcome: "unknown", text: "" } : undefined);
}

function find(ledger: Ledger, id: unknown): Process | undefined {
  return id === undefined ? undefined : ledger.running?.find((process) => process.id === id);
}

export function forget(ledger: Ledger, process: Process | undefined): void {
  ledger.running &&= ledger.running.filter((other) => other !== process);
}

function end(ledger: Ledger, item: number, process: Process | undefined, outcome: Outcome | undefined): void {
  if (!process || !outcome) return;
  forget(ledger, process);
  if (process.kind === AGENT) return;
  noteCommand(ledger, item, process.text, outcome.text, outcome.outcome);
  noteBranch(ledger, item, process.text, outcome.text, outcome.outcome !== undefined);
}

export function startProcess(ledger: Ledger, process: Process): void {
  const others = (ledger.running ?? []).filter(({ id, text }) => (id ?? text) !== (process.id ?? process.text));
  ledger.running = [...others, process].slice(-MAX_RUNNING);
}

/** Notes what a result says of processes. True if its call's command has no outcome yet, or was only a look at one. */
export function noteProcesses(ledger: Ledger, item: number, call: Action, text: string): boolean {
  const polled = find(ledger, call.target);
  const handle = (call.command || call.target || call.script) && readHandle(call, text);
  if (polled) {
    const fields = fieldsIn(text);
    // A script that has ended may leave a session behind.
    if (handle && handle.id !== polled.id) Object.assign(polled, handle);
    else end(ledger, item, polled, fields ? outcomeInFields(fields) : outcomeInText(statusOf(text), outputOf(text)));
    return true;
  }
  if (handle) {
    startProcess(ledger, { item, text: call.command ?? call.label ?? "", ...handle });
    return true;
  }
  if (!ledger.running?.length) return false;
  for (const [, pids = ""] of call.command?.matchAll(KILL) ?? []) {
    if (/not permitted|denied|reject|doesn't want/i.test(statusOf(text))) break;
    const outcome = GONE.test(statusOf(text)) ? "unknown" : "stopped";
    for (const pid of pids.split(" ")) end(ledger, item, find(ledger, pid), { outcome, text: "" });
  }
  const listed = !call.command && text.includes('"processes"') ? asObjects(fieldsOf(text)?.processes) : [];
  for (const fields of listed) end(ledger, item, find(ledger, fields.session_id), outcomeInFields(fields));
  return false;
}

/** Ends the processes that a client's notice says have ended, and those that its list of busy terminals lacks. */
export function noteNotices(ledger: Ledger, item: number, text: string): void {
  if (!ledger.running?.length) return;
  const output = outputOf(text);
  for (const pattern of NOTICES) {
    for (const [, id, rest = ""] of text.matchAll(pattern)) {
      const summary = /<summary>([^<]*)/.exec(rest)?.[1];
      const process = find(ledger, id);
      if (process) end(ledger, item, process, outcomeInText(statusOf(rest), summary ?? output));
    }
  }
  const details = TERMINALS.exec(text)?.[0];
  if (!details) return;
  const busy = /# Actively Running Terminals[\s\S]*/.exec(details)?.[0].split("# Inactive Terminals", 1)[0] ?? "";
  const commands = busy.replace(/\s+/g, " ");
  for (const process of ledger.running) {
    const isListed = commands.includes(clip(process.text, 160).replace(/…$/, ""));
    if (process.kind === "terminal" && !isListed) end(ledger, item, process, { outcome: "unknown", text: "" });
  }
}
