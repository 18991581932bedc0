import { asObject, asObjects, asString, type Json, strings } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Client, Tool } from "../client.ts";
import { looking, withOptions } from "../tools.ts";
import { AGENT_TOOLS } from "./agents.ts";
import { codeModeTools } from "./code-mode.ts";
import { fieldsIn } from "./json.ts";
import { REFUSED } from "./output.ts";
import { patchCallEvents } from "./patches.ts";
import { SHELL_TOOLS } from "./shell.ts";

function answerEvents({ id, question, options }: Json, answers: Json): Event[] {
  const text = strings(asObject(answers[asString(id)]).answers)
    .map((answer) => answer.replace(/^user_note: /, ""))
    .join("\n");
  return text ? [{ type: "answered", question: withOptions(question, options), text }] : [];
}

function settingGoal(param: string): Tool {
  return {
    params: [param],
    events: (_, { text }, label) =>
      fieldsIn(text).goal ? [{ type: "other", label, output: "", outcome: "succeeded" }] : undefined,
  };
}

const DIRECT: Record<string, Tool> = {
  ...SHELL_TOOLS,
  ...AGENT_TOOLS,
  apply_patch: {
    params: ["input"],
    events: ({ input }, { text }, label) => patchCallEvents(asString(input), text, label),
  },
  update_plan: {
    params: ["plan"],
    sets: "tasks",
    events({ plan }, { text }) {
      const tasks = asObjects(plan).map(({ step, status }) => ({ text: asString(step), status: asString(status) }));
      return text === "Plan updated" ? [{ type: "listed", tasks }] : undefined;
    },
  },
  request_user_input: {
    params: ["questions"],
    events({ questions }, { text }, label) {
      const answers = asObject(fieldsIn(text).answers);
      const events = asObjects(questions).flatMap((question) => answerEvents(question, answers));
      return events.length > 0 ? events : [{ type: "other", label, output: text, looks: true }];
    },
  },
  // The answer comes later, in a user message.
  request_user_input_async: looking("questions"),
  send_message_to_user_async: looking("message"),
  send_user_message_async: looking(),
  create_goal: settingGoal("objective"),
  update_goal: settingGoal("status"),
  get_goal: looking(),
  view_image: looking("path"),
  list_mcp_resources: looking(),
  list_mcp_resource_templates: looking(),
  read_mcp_resource: looking("server", "uri"),
  tool_search_call: looking("query"),
  curr_time: looking(),
  sleep: looking("duration_ms"),
};

export const tools: Record<string, Tool> = { ...DIRECT, ...codeModeTools(DIRECT) };

export const results: Client["results"] = {
  refused: REFUSED,
  cleared: /^Output exceeded the available model context and was truncated$/,
};
