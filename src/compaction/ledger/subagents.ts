// Work that the agent hands to a sub-agent. Its report comes as the call's result, in a later result, or in a notice.
import { asObject, asObjects, asString, type Json } from "../../base/json.ts";
import { clip, fieldsOf, strings } from "../../base/text.ts";
import { toolOf } from "./actions.ts";
import { AGENT, forget, startProcess } from "./processes.ts";
import { hasFailed } from "./results.ts";
import type { Action, Ledger } from "./schema.ts";
import { noteReport } from "./steps.ts";

const DELEGATES = /(?:^|[_.])(?:task|new_task|(?:spawn_|run_)?(?:sub_?)?agents?|delegate\w*)$/i;
const LAUNCHED = /^.{0,80}\b(?:launched|started|spawned|background)\b/i;
const HANDLE = /\b(?:agent|task)_?id"?: ?"?([\w/-]{1,64})/i;
/** What clients write after a report, for the agent to resume the sub-agent by. */
const FOOTER = /\n(?:agentId: \w|<usage>|<task_metadata>)/;
const TASK_ID = /<task[-_]id>([\w-]{1,64})</;
const NOTICE = /<(?:task-notification|subagent_notification)>/;
const RUNNING = /^<task id="([\w-]{1,64})" state="running">/;
/** Notices that are a whole message. The group is the sub-agent's id, and its report follows. */
const ENDINGS = [
  /^<task id="([\w-]{1,64})" state="(?!running)\w+">/,
  /^\[ASYNC DELEGATION (?:BATCH )?COMPLETE — ([\w-]{1,64})\](?:[\s\S]{0,20000}?\n--- RESULT ---)?/,
  /^Message Type: FINAL_ANSWER\nTask name: .*\nSender: (.{1,200})\nPayload:/,
];
/** A longer text that starts with "Error" is a report on errors. */
const LONGEST_FAILURE = 600;

/** What a call gives a sub-agent to do, if it does. */
export function readDelegation(name: string, fields: Json): string | undefined {
  if (!DELEGATES.test(name)) return undefined;
  const tasks = [fields, ...asObjects(fields.tasks)];
  const asked = tasks.flatMap((each) => strings([each.prompt, each.message, each.goal, each.task]));
  return asked.length > 0 ? clip(asString(fields.description) || asked.join("; "), 120) : undefined;
}

function between(text: string, tag: string): string | undefined {
  const [from, to] = [text.indexOf(`<${tag}>`), text.lastIndexOf(`</${tag}>`)];
  return from >= 0 && to > from ? text.slice(from + tag.length + 2, to) : undefined;
}

function reportIn(text: string): string {
  return between(text, "task_result") ?? between(text, "task_error") ?? (text.split(FOOTER, 1)[0] as string);
}

/** Ends the sub-agent with that id, if it runs, and keeps its report. */
function finish(ledger: Ledger, item: number, id: unknown, report: string): void {
  const agent = ledger.running?.find((process) => process.kind === AGENT && process.id === id);
  forget(ledger, agent);
  noteReport(ledger, item, agent?.text ?? "", report);
}

/** A status is a word while the sub-agent works, or an object that holds its last words. */
function noteStatus(ledger: Ledger, item: number, id: unknown, status: unknown): void {
  if (status === undefined || /running|pending|init/.test(asString(status))) return;
  finish(ledger, item, id, strings(Object.values(asObject(status))).join("\n"));
}

/** Notes the sub-agents that a client's notice reports on, and returns the rest of it. */
export function noteAgentNotices(ledger: Ledger, item: number, text: string): string {
  const ending = ENDINGS.map((pattern) => pattern.exec(text)).find(Boolean);
  if (ending) {
    finish(ledger, item, ending[1], reportIn(text.slice(ending[0].length)));
    return "";
  }
  if (!NOTICE.test(text)) return text;
  const notices = text.split(new RegExp(`(?=${NOTICE.source})`), 100);
  const isOther = (notice: string): boolean => {
    const fields = fieldsOf(between(notice, "subagent_notification") ?? "");
    if (fields) noteStatus(ledger, item, fields.agent_id ?? fields.agent_path, fields.status);
    const id = TASK_ID.exec(notice)?.[1];
    const report = between(notice, "result");
    const isAgents = !!report || !!ledger.running?.some((process) => process.kind === AGENT && process.id === id);
    if (isAgents) finish(ledger, item, id, report ?? between(notice, "summary") ?? "");
    return !fields && !isAgents;
  };
  return notices.filter(isOther).join("");
}

/** The handle of a sub-agent that goes on after its call. */
function handleIn(call: Action, text: string, fields: Json | undefined): string | undefined {
  if (fields) return asString(fields.agent_id ?? fields.task_name ?? fields.delegation_id);
  const isLaunch = LAUNCHED.test(text) && (call.background || /^async|background/im.test(text.slice(0, 80)));
  return (RUNNING.exec(text) ?? (isLaunch ? HANDLE.exec(text) : undefined))?.[1];
}

function noteDelegated(ledger: Ledger, item: number, call: Action, task: string, text: string): void {
  const fields = fieldsOf(text);
  const handle = handleIn(call, text, fields);
  const summaries = asObjects(fields?.results).flatMap((result) => strings([result.summary ?? result.error]));
  if (handle) startProcess(ledger, { item, text: task, kind: AGENT, id: clip(handle, 64) });
  else noteReport(ledger, item, task, summaries.join("\n") || reportIn(text));
}

/** Notes a wait for sub-agents, a poll of one, or its being stopped. False for any other call. */
function noteFollowUp(ledger: Ledger, item: number, call: Action, text: string): boolean {
  const agents = ledger.running?.filter(({ kind }) => kind === AGENT) ?? [];
  const isWait = toolOf(call).endsWith("wait_agent");
  if (call.command || (agents.length === 0 && !isWait)) return false;
  const fields = fieldsOf(text);
  // One that has reported may have been given more to do.
  const waited = Object.entries(asObject(fields?.status)).filter(
    ([id]) => isWait || agents.some((agent) => agent.id === id),
  );
  for (const [id, status] of waited) noteStatus(ledger, item, id, status);
  const named = agents.find(({ id = "" }) => id === call.target || call.label?.includes(`"${id}"`));
  if (!named || waited.length > 0) return waited.length > 0;
  if (/close|stop|kill/i.test(toolOf(call))) {
    finish(ledger, item, named.id, asString(asObject(fields?.previous_status ?? fields?.status).completed));
  } else if (/<status>(?:completed|failed|killed)</.test(text.slice(0, 600))) {
    finish(ledger, item, named.id, between(text, "output") ?? "");
  }
  return true;
}

/** Notes what a result says of sub-agents. False if it is a failure, or about none. */
export function noteAgents(
  ledger: Ledger,
  item: number,
  call: Action,
  result: { text: string; failed: boolean },
): boolean {
  const { text, failed } = result;
  if (text.length > LONGEST_FAILURE ? failed : hasFailed(result)) return false;
  if (!call.delegates) return noteFollowUp(ledger, item, call, text);
  noteDelegated(ledger, item, call, call.delegates, text);
  return true;
}
