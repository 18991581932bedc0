// Codex's tools for sub-agents. The first set knows an agent by an id, and the second by a path such as /root/scout.
import { asObject, asObjects, asString, isObject, type Json, strings } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Tool } from "../client.ts";
import { looking } from "../tools.ts";
import { fieldsIn } from "./json.ts";

/** OpenAI's models send a sub-agent's task encrypted. */
const ENCRYPTED = /^gAAAA[\w=-]+$/;

/** Calls may name an agent by its path or by the path's last part. */
export function agentId(name: unknown): string {
  const path = asString(name);
  return path.slice(path.lastIndexOf("/") + 1);
}

function delegated(args: Json, name: unknown): Event[] {
  const id = agentId(name);
  const texts = strings([args.message, ...asObjects(args.items).map(({ text }) => text)]);
  const task = texts.filter((text) => !ENCRYPTED.test(text)).join("\n") || id;
  return [{ type: "delegated", task, handle: { kind: "sub-agent", id } }];
}

/** A status is a word, or an object that holds the last words of an agent that has ended. */
export function statusEvents(name: unknown, status: unknown): Event[] {
  if (!isObject(status) && status !== "shutdown" && status !== "not_found") return [];
  const { completed, errored } = asObject(status);
  return [{ type: "reported", id: agentId(name), text: asString(completed ?? errored) }];
}

const stopping: Tool = {
  params: [],
  events({ target, id }, { text }) {
    const { previous_status, status = previous_status } = fieldsIn(text);
    return status ? statusEvents(target ?? id, isObject(status) ? status : "shutdown") : undefined;
  },
};

const waiting: Tool = {
  params: [],
  events(_, { text }) {
    const fields = fieldsIn(text);
    if (fields.timed_out === undefined) return undefined;
    return Object.entries(asObject(fields.status)).flatMap(([name, status]) => statusEvents(name, status));
  },
};

export const AGENT_TOOLS: Record<string, Tool> = {
  spawn_agent: {
    params: [],
    sets: "files",
    events(args, { text }) {
      const { agent_id, task_name = agent_id } = fieldsIn(text);
      return asString(task_name) ? delegated(args, task_name) : undefined;
    },
  },
  send_input: {
    params: [],
    events: (args, { text }) => (fieldsIn(text).submission_id ? delegated(args, args.target ?? args.id) : undefined),
  },
  followup_task: {
    params: ["target", "message"],
    events: (args, { text }) => (text === "" ? delegated(args, args.target) : undefined),
  },
  wait_agent: waiting,
  close_agent: stopping,
  interrupt_agent: stopping,
  send_message: looking("target", "message"),
  resume_agent: looking("id"),
  list_agents: looking(),
  list_agent_models: looking(),
};
