// The text that opencode adds to a thread. Each notice is a text part of its own.
import type { Client, Notice } from "../client.ts";
import { readEvents } from "./read.ts";
import { taskIn } from "./task.ts";

const ATTACHED = /^<path>.{1,2000}<\/path>\n<type>(?:file|directory)<\/type>\n[\s\S]*/;
/** These only lead to what follows them, or ask the model to go on. */
const PASSING = [
  "Attached media from tool result:",
  "Called the Read tool with the following input:",
  "Continue if you have next steps, or stop and ask",
  "Summarize the task tool output above and continue",
  "The following tool was executed by the user",
];

export const injected: Client["injected"] = {
  openings: [
    ...PASSING,
    '<task id="ses_',
    "Read tool failed to read ",
    "Reading MCP resource: ",
    "Failed to read MCP resource ",
    "[Binary MCP resource ",
    "The previous request exceeded the provider's size limit",
    "Use the above message and context to generate a prompt",
  ],
  notices: [
    ATTACHED.source,
    "(?:Image|PDF) read successfully$",
    "The plan at .{1,1000} has been approved, you can now edit files. Execute the plan$",
    "A plan file exists at .{1,1000} You should execute on the plan defined within it$",
  ],
  tags: "system-reminder",
};

export const notices: Notice[] = [
  {
    pattern: new RegExp(`^(?:${PASSING.join("|")}|(?:Image|PDF) read successfully).*$`),
    in: ["user"],
    events: () => [],
  },
  { pattern: ATTACHED, in: ["user"], events: ([text]) => readEvents(text) ?? [] },
  {
    pattern: /^<task id="ses_[\s\S]*/,
    in: ["user"],
    events([text]) {
      const agent = taskIn(text);
      return [
        agent ? { type: "reported", id: agent.id, text: agent.report } : { type: "said", speaker: "client", text },
      ];
    },
  },
  {
    pattern: /^<system-reminder>\n(?:# Plan Mode|Plan mode is active|Your operational mode has changed)[\s\S]*/,
    in: ["user"],
    events: ([text]) => [{ type: "loaded", name: "mode", text }],
  },
  {
    pattern: /^<system-reminder>The user has changed the current working directory to "(.{1,1000}?)"\. [\s\S]*/,
    in: ["user"],
    events: ([, directory = ""]) => [{ type: "entered", directory }],
  },
  { pattern: /^<system-reminder>Note: The user (?:opened|selected) [\s\S]*/, in: ["user"], events: () => [] },
  {
    // Older releases wrap what the user types during a turn.
    pattern:
      /^<system-reminder>\nThe user sent the following message:\n([\s\S]*)\n\nPlease address this message.{0,100}\n<\/system-reminder>/,
    in: ["user"],
    events: ([, text = ""]) => [{ type: "said", speaker: "user", text }],
  },
];
