// The text that Codex adds to a thread. Each notice is a part of a message, on its own.
import { asObjects, asString } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { View } from "../../compaction/view.ts";
import type { Client, Notice } from "../client.ts";
import { agentId, statusEvents } from "./agents.ts";
import { fieldsIn, valueIn } from "./json.ts";

/** Context of which each version replaces the one before. */
const SETTINGS = [
  "permissions instructions",
  "collaboration_mode",
  "model_switch",
  "personality_spec",
  "persistent_mode",
  "multi_agent_role",
  "multi_agent_mode",
  "skills_instructions",
  "apps_instructions",
  "plugins_instructions",
  "environments_instructions",
  "managed_developer_instructions",
  "git_attribution",
  "user_instructions",
  "tools",
].join("|");
/** Text that holds only for its own turn. */
const PASSING = [
  "command_sessions",
  "context_window",
  "context_window_reminder",
  "current_time_reminder",
  "image_resize_notice",
  "recommended_plugins",
  "rollout_budget",
].join("|");
const WARNINGS = "Warning: (?:apply_patch was requested via|The maximum number of unified exec processes) .*";
/** What an editor or the desktop app puts before the words that were typed. */
const EDITOR_CONTEXT = String.raw`# (?:Context from my IDE setup|Files mentioned by the user):\n[\s\S]*?\n## My request(?: for Codex)?:`;

export const injected: Client["injected"] = {
  // These may hold a program's output or a file's text, and so their own closing tag.
  openings: ["# AGENTS.md instructions", "<user_shell_command>\n", "<subagent_notification>", "<skill>\n<name>"],
  notices: [WARNINGS, EDITOR_CONTEXT],
  tags: [
    "environment_context|turn_aborted|codex_internal_context|goal_context|send_user_message_question_reply",
    "skill|hook_prompt|user_action|user_instructions|recommended_plugins|agent_message_board_notification",
  ].join("|"),
  // After a compaction it keeps recent user messages, and cuts the oldest of them in the middle.
  shortened: /…\d+ (?:tokens|chars) truncated…/,
};

const IMAGE_TAG = /^<(?:image(?: name=\[.{1,1000})?|\/image)>$/;

/** Codex puts a tag before and after each image. Without the tags, a message that is only an image is still a person's. */
export function withoutImageTags(view: View): View {
  if (view.role !== "user" || !view.parts.some(({ type }) => type === "media")) return view;
  return { ...view, parts: view.parts.filter((part) => part.type !== "text" || !IMAGE_TAG.test(part.text)) };
}

/** Matches an element that starts a line and ends one. The groups are its name and its body. */
function element(names: string, attributes = ""): RegExp {
  return new RegExp(String.raw`(?<![^\n])<(${names})${attributes}>([\s\S]*?)(?:</\1>(?![^\n])|$)`);
}

function environmentEvents([text, , body = ""]: RegExpExecArray): Event[] {
  const [first, second] = body.matchAll(/<cwd>([^<]{1,1000})<\/cwd>/g);
  const loaded: Event = { type: "loaded", name: "environment_context", text };
  // With several environments there is no one working directory, and an entity would have to be decoded.
  if (!first?.[1] || second || first[1].includes("&")) return [loaded];
  return [{ type: "entered", directory: first[1] }, loaded];
}

function replyEvents([text, body = ""]: RegExpExecArray): Event[] {
  const replies = asObjects([valueIn(body)].flat()).filter(({ answer }) => asString(answer));
  if (replies.length === 0) return [{ type: "said", speaker: "user", text }];
  return replies.map(({ question, answer }) => ({
    type: "answered",
    question: asString(question),
    text: asString(answer),
  }));
}

const quoted = ([text]: RegExpExecArray): Event[] => [{ type: "said", speaker: "client", text }];

export const notices: Notice[] = [
  {
    pattern:
      /^<user_shell_command>\n<command>\n([\s\S]*?)\n<\/command>\n<result>\nExit code: (-?\d+)\nDuration: .*\nOutput:\n([\s\S]*)/,
    in: ["user"],
    events: ([, command = "", code, rest = ""]) => {
      const output = rest.replace(/\n<\/result>\n<\/user_shell_command>$/, "");
      return [{ type: "ran", command, output, outcome: code === "0" ? "succeeded" : "failed" }];
    },
  },
  {
    pattern: /^<subagent_notification>([\s\S]*)<\/subagent_notification>/,
    in: ["user"],
    events: ([, body = ""]) => {
      const { agent_id, agent_path, status } = fieldsIn(body);
      return statusEvents(agent_path ?? agent_id, status);
    },
  },
  {
    pattern: /^Message Type: FINAL_ANSWER\nTask name: .*\nSender: (.*)\nPayload:\n{0,2}([\s\S]*)/,
    in: ["user"],
    events: ([, sender, text = ""]) => [{ type: "reported", id: agentId(sender), text }],
  },
  // What another agent or a program wrote is not searched for notices.
  {
    pattern: /^(?:Message Type: |<user_shell_command>|<user_action>|<hook_prompt )[\s\S]*/,
    in: ["user"],
    events: quoted,
  },
  {
    pattern: /^\s{0,10}# (?:Context from my IDE setup|Files mentioned by the user):\n[\s\S]*/,
    in: ["user"],
    events: ([text]) => [
      {
        type: "said",
        speaker: "client",
        text: text
          .split(/\n## (?:Open tabs|My request)/, 1)
          .join()
          .trim(),
      },
    ],
  },
  {
    pattern: /^<skill>\n<name>([^<]{1,200})<\/name>[\s\S]*/,
    in: ["user"],
    events: ([text, name = ""]) => [{ type: "loaded", name, text }],
  },
  {
    // Each set of rules replaces all earlier ones, whatever its folder.
    pattern: /(?<![^\n])# AGENTS\.md instructions[\s\S]*?(?:\n<\/INSTRUCTIONS>(?=\s{0,10}<environment_context>)|$)/,
    in: ["user"],
    events: ([text]) => [{ type: "loaded", name: "AGENTS.md instructions", text }],
  },
  {
    pattern: /^<send_user_message_question_reply>([\s\S]*)<\/send_user_message_question_reply>/,
    in: ["user"],
    events: replyEvents,
  },
  {
    pattern: /^<codex_internal_context source="user_goal">\nUser set the goal: (".*")\n/,
    in: ["user"],
    events: ([, objective = ""]) => [
      { type: "said", speaker: "user", text: asString(valueIn(objective)) || objective },
    ],
  },
  { pattern: element("codex_internal_context|goal_context", '(?: source="goal")?'), in: ["user"], events: () => [] },
  { pattern: element("environment_context"), in: ["user", "system"], events: environmentEvents },
  { pattern: element("turn_aborted"), in: ["user", "system"], events: () => [{ type: "interrupted" }] },
  {
    pattern: element(SETTINGS),
    in: ["user", "system"],
    events: ([text, name = ""]) => [{ type: "loaded", name, text }],
  },
  { pattern: element(PASSING), in: ["user", "system"], events: () => [] },
  { pattern: new RegExp(`^${WARNINGS}`), in: ["user"], events: () => [] },
  { pattern: /^Approved command prefix saved:\n[\s\S]*/, in: ["system"], events: () => [] },
];
