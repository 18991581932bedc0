// In code mode the model writes a script that calls the other tools, and the result holds only what the script prints.
import { asObject, asString, type Json } from "../../base/json.ts";
import type { Event, Handle, Outcome } from "../../compaction/ledger/events.ts";
import type { Result, Tool } from "../client.ts";
import { patchEvents } from "../patch.ts";
import { valueIn } from "./json.ts";
import { abortedOutcome, type Printed, printedInFields, REFUSED, stretchesOf } from "./output.ts";
import { type Program, readScript, type ScriptCall } from "./script.ts";
import { commandEvents, directoryIn, pollEvents } from "./shell.ts";

type Tools = Record<string, Tool>;

/** How a script stands. One that completed has no `outcome`, since its commands may have failed. */
interface Status {
  output: string;
  /** The texts that the script printed one by one, where the result keeps them apart. */
  blocks: string[];
  outcome?: Outcome;
  handle?: Handle;
}

const STATUS =
  /^Script (?:(completed|failed|terminated)|running with cell ID ([\w-]{1,64}))\n(?:Wall time.*\n)?Output:(?:\n\n?|$)/;
const OUTCOMES: Record<string, Outcome> = { failed: "failed", terminated: "stopped" };
const SCRIPT_ERROR = "Script error:\n";
const NAMESPACE = /^(?:clock|collaboration|goals|message_user|multi_agent_v1)__/;
/** The tools whose result has a command's `output`, or none at all. */
const OUTPUT_OR_NONE = new Set(["exec_command", "write_stdin", "apply_patch", "update_plan"]);
const LOOKS_LIKE_COMMAND = /^[a-z.][\w./-]{0,100} /;
const LABEL = /^(.{200}).+/su;
const LONGEST_SCRIPT = 200_000;
const MOST_LINES = 200;

function blocksOf({ text, lengths = [] }: Result): string[] | undefined {
  let at = 0;
  const blocks = lengths.map((length) => {
    at += length + 1;
    return text.slice(at - length - 1, at - 1);
  });
  return at === text.length + 1 ? blocks : undefined;
}

function statusOf(result: Result): Status | undefined {
  const [heading, word = "", id] = STATUS.exec(result.text) ?? [];
  const aborted = abortedOutcome(result.text);
  if (!heading) return aborted && { output: "", blocks: [], outcome: aborted };
  const output = result.text.slice(heading.length);
  const handle = id ? { kind: "cell", id } : undefined;
  return { output, blocks: blocksOf(result)?.slice(1) ?? [output], outcome: OUTCOMES[word], handle };
}

function resultsWithin(value: unknown, depth = 0): Printed[] {
  const own = printedInFields(asObject(value));
  if (own || typeof value !== "object" || !value || depth > 3) return own ? [own] : [];
  return Object.values(value).flatMap((each) => resultsWithin(each, depth + 1));
}

/** The results of shell tools that a script has printed as JSON, all as one value or one to a line. */
function resultsIn(output: string): Printed[] {
  if (!output.includes('"wall_time_seconds"')) return [];
  const whole = valueIn(output);
  return resultsWithin(whole ?? output.split("\n", MOST_LINES).map(valueIn));
}

function isShell({ name }: ScriptCall): boolean {
  return name === "exec_command" || name === "write_stdin";
}

/** What each of a script's calls of a shell tool printed, where the script's output proves that. */
function shellResults({ calls, prints }: Program, { output, blocks }: Status): Printed[] | undefined {
  const outputs = blocks.map((block) => ({ output: block, stretches: stretchesOf(block) }));
  const found = prints === "outputs" ? outputs : prints ? resultsIn(output) : [];
  const isTheirs = prints !== "outputs" || calls.every(({ name }) => OUTPUT_OR_NONE.has(name));
  if (isTheirs && found.length === calls.filter(isShell).length) return found;
  return calls.length === 1 && calls.every(isShell) ? [{ output }] : undefined;
}

/** The events of a call that is not a shell tool's. `text` is its result, if the script printed exactly that. */
function nestedEvents(tools: Tools, { name, args = {} }: ScriptCall, hasReturned: boolean, text?: string): Event[] {
  const label = `${name} ${JSON.stringify(args)}`.replace(LABEL, "$1…");
  const own = name.replace(NAMESPACE, "");
  const tool = Object.hasOwn(tools, own) ? tools[own] : undefined;
  // These two throw when they fail, and otherwise return nothing of note.
  if (hasReturned && name === "apply_patch") return patchEvents(asString(args.input));
  const result = hasReturned && name === "update_plan" ? "Plan updated" : text;
  const events = result === undefined ? undefined : tool?.events(args, { text: result, failed: false }, label);
  const touched: Event = { type: "touched", text: JSON.stringify(args).replaceAll("\\n", "\n") };
  return events ?? [touched, { type: "other", label, output: text ?? "" }];
}

function settledEvents(tools: Tools, script: Program, status: Status, label: string): Event[] {
  const { output } = status;
  const results = shellResults(script, status);
  const queue = [...(results ?? [])];
  const events = script.calls.flatMap((call) => {
    if (!isShell(call))
      return nestedEvents(tools, call, script.isStraight, script.prints === "result" ? output : undefined);
    const [args, printed] = [call.args as Json, queue.shift() ?? { output: "" }];
    if (call.name === "write_stdin") return pollEvents(args, printed);
    // Where a call may have thrown, only its printed result shows that the command ran.
    const isProved = script.isStraight || printed.outcome || printed.handle;
    const ran = commandEvents(args, printed, label);
    return isProved ? ran : ran.map((event) => (event.type === "ran" ? { ...event, unverified: true } : event));
  });
  const isAllTold =
    results &&
    (script.prints === "result" || (results.length > 0 && script.calls.every(({ name }) => OUTPUT_OR_NONE.has(name))));
  return isAllTold || /^(?:\{\})?$/.test(output.trim())
    ? events
    : [...events, { type: "other", label, output, looks: true }];
}

/** The events of a script whose one call still runs, or has thrown. */
function unfinishedEvents(
  tools: Tools,
  script: Program,
  { output, handle }: Status,
  label: string,
): Event[] | undefined {
  const [{ name = "", args = {} } = {}, another] = script.calls;
  if (another || !script.isStraight || !OUTPUT_OR_NONE.has(name)) return undefined;
  if (handle && name === "exec_command") return commandEvents(args, { output, handle }, label);
  if (handle && name === "write_stdin") return [{ type: "polled", id: String(args.session_id), output, handle }];
  if (!output.startsWith(SCRIPT_ERROR)) return undefined;
  const text = output.slice(SCRIPT_ERROR.length);
  if (REFUSED.test(text)) return [{ type: "other", label, output: "", outcome: "refused" }];
  return tools[name]?.events(args, { text, failed: true }, label);
}

/** The events of a script of which any call may have been made, or not. */
function unprovedEvents({ calls, strings }: Program, { output, outcome, handle }: Status, label: string): Event[] {
  const running = calls.filter(({ name }) => name === "exec_command");
  const commands = running.every(({ args }) => args)
    ? running.map(({ args }) => asString(args?.cmd))
    : strings.filter((text) => LOOKS_LIKE_COMMAND.test(text));
  const touched: Event = { type: "touched", text: strings.join("\n") };
  if (commands.length === 0) return [touched, { type: "other", label, output, outcome }];
  const directory = running.length === 1 ? directoryIn(running[0]?.args ?? {}) : undefined;
  return [touched, { type: "ran", command: commands.join("\n"), directory, output, handle, unverified: true }];
}

/** `tools` are those that a script can call. */
export function codeModeTools(tools: Tools): Tools {
  return {
    exec: {
      params: ["input"],
      events({ input }, result, label) {
        const status = statusOf(result);
        if (!status || asString(input).length > LONGEST_SCRIPT) return undefined;
        const script = readScript(asString(input));
        const { output, outcome, handle } = status;
        if (script.calls.length === 0) return [{ type: "other", label, output, outcome, looks: true }];
        const isSettled = script.isSettled && !outcome && !handle;
        return isSettled
          ? settledEvents(tools, script, status, label)
          : (unfinishedEvents(tools, script, status, label) ?? unprovedEvents(script, status, label));
      },
    },
    wait: {
      params: ["cell_id"],
      events({ cell_id }, whole) {
        const [id, status] = [String(cell_id), statusOf(whole)];
        if (!status) return undefined;
        if (status.handle || abortedOutcome(whole.text)) return [{ type: "polled", id, output: status.output }];
        const [result, another] = resultsIn(status.output);
        if (result && !another && !status.outcome && (result.outcome || result.handle)) {
          return [{ type: "polled", id, output: result.output, outcome: result.outcome, handle: result.handle }];
        }
        // A script that fails or completes says nothing by that of how its command ended.
        return [
          { type: "polled", id, output: status.output, outcome: status.outcome === "stopped" ? "stopped" : "unseen" },
        ];
      },
    },
  };
}
