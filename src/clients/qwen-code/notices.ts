// The text that Qwen Code adds to a thread. It may stand in one string with a person's words.
import type { Event, Outcome } from "../../compaction/ledger/events.ts";
import type { Client, Notice } from "../client.ts";
import { invocationEvents, SKILL_OPENING } from "./skills.ts";
import { ATTACHED } from "./view.ts";

const HOOK_TAG = "qwen:user-prompt-submit-context";
const RAN = "I ran the following shell command:\\n```sh\\n";
/**
 * A command that the user ran with "!". The groups are the command and its output, of which Qwen Code keeps 10,000
 * characters. An output may hold fences, so it runs to the last one: none of it must pass for a person's words.
 */
const USER_COMMAND = `${RAN}([^]{1,4000}?)\\n\`\`\`\\n\\nThis produced the following result:\\n\`\`\`\\n((?:(?!\\n\\n${RAN})[^]){0,10100})\\n\`\`\``;
const FOLDERS = String.raw`I'm currently working in the directory: .*\nHere is the folder structure .*\n\nShowing up to \d+ items.*\n\n.*(?:\n[├└│ ].*){0,200}`;
/** The group is the new directory. */
const MOVED = String.raw`The session's working directory has changed from .{1,1000}? via /cd\. .{1,200}? now resolve from (.{1,1000})\.`;
const MEDIA = String.raw`\(attached media from previous tool call\)`;
const RESTORED_FILE =
  "Recently accessed file \\(full current content embedded\\):\\n\\n## .*\\n\\n(?<fence>`{3,100})\\n[^]*?\\n\\k<fence>";
/** These follow Qwen Code's own summary. */
const RESTORED = [
  "The summary above covers only earlier history\\. .{1,300}",
  RESTORED_FILE,
  "The following files were recently accessed before context was compacted\\. .*\\n(?:\\n- .*){1,200}",
];
/** The reminders that are sent once, or only after a change, by their names in the ledger. */
const LASTING = {
  skills: "The following skills are available for use with the Skill tool\\.",
  "sub-agents": "Agent roster: available subagent_type values\\.",
  "deferred tools": "The following tools are reachable through `tool_search` and `tool_call`\\.",
  permissions: "Effective permissions \\(runtime snapshot; ",
};
const OUTCOMES: Record<string, Outcome> = { completed: "succeeded", failed: "failed", cancelled: "stopped" };
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

export const injected: Client["injected"] = {
  openings: [SKILL_OPENING, "[SUGGESTION MODE: "],
  notices: [USER_COMMAND, MOVED, FOLDERS, MEDIA, ...RESTORED],
  tags: `system-reminder|task-notification|${HOOK_TAG}`,
};

function inUserMessage(source: string, events: Notice["events"]): Notice {
  return { pattern: new RegExp(`(?<![^\\n])${source}`), in: ["user"], events };
}

function reminder(opening: string, events: (body: string) => Event[]): Notice {
  return inUserMessage(`<system-reminder>\\n(${opening}[^]*?)(?:\\n</system-reminder>|$)`, ([, body = ""]) =>
    events(body),
  );
}

function quoted(text: string): Event[] {
  return [{ type: "said", speaker: "client", text }];
}

function startEvents(text: string): Event[] {
  const directory = /^I'm currently working in the directory: (.+)$/m.exec(text)?.[1];
  const entered: Event[] = directory ? [{ type: "entered", directory }] : [];
  return [...entered, ...quoted(text)];
}

/** Qwen Code escapes each field of a notification, so none can hold another's tags. */
function taskEvents([text]: RegExpExecArray): Event[] {
  const field = (name: string): string =>
    new RegExp(`\\n<${name}(?: truncated="\\w+")?>([^<]*)</${name}>`)
      .exec(text)?.[1]
      ?.replace(/&(amp|lt|gt|quot|apos);/g, (_, entity: string) => ENTITIES[entity] ?? "") ?? "";
  const [id, kind, status] = [field("task-id"), field("kind"), field("status")];
  const outcome = Object.hasOwn(OUTCOMES, status) ? OUTCOMES[status] : undefined;
  if (id && (kind === "shell" || kind === "monitor"))
    return [{ type: "polled", id, output: field("output-tail") || field("result"), outcome }];
  if (id && !kind && outcome) return [{ type: "reported", id, text: field("result") }];
  return quoted(text);
}

export const notices: Notice[] = [
  // A file or a hook may hold the words of any other notice, so these texts are taken whole.
  inUserMessage(`${ATTACHED}[^]*`, ([text]) => quoted(text)),
  inUserMessage(RESTORED_FILE, ([text]) => quoted(text)),
  inUserMessage(`<${HOOK_TAG}>[^]*?(?:</${HOOK_TAG}>|$)`, ([text]) => quoted(text)),
  inUserMessage(`${SKILL_OPENING}[^]*`, ([text]) => invocationEvents(text)),
  inUserMessage(USER_COMMAND, ([, command = "", output = ""]) => {
    const [status = ""] = /^Command exited with code \d+\.\n/.exec(output) ?? [];
    return [{ type: "ran", command, output: output.slice(status.length), outcome: status ? "failed" : undefined }];
  }),
  inUserMessage(MOVED, ([, directory = ""]) => [{ type: "entered", directory }]),
  inUserMessage(MEDIA, () => []),
  inUserMessage("<task-notification>\\n[^]*?(?:\\n</task-notification>|$)", taskEvents),
  reminder("Today's date is ", startEvents),
  reminder("The current task still has unfinished todo items:", () => []),
  reminder("The following MCP tools became available after startup ", (text) => [
    { type: "loaded", name: `deferred tools of ${/^#### (.{1,100})/m.exec(text)?.[1] ?? "MCP servers"}`, text },
  ]),
  ...Object.entries(LASTING).map(([name, opening]) => reminder(opening, (text) => [{ type: "loaded", name, text }])),
  {
    pattern: /(?<![^\n])--- Rule from: (.{1,1000}) ---\n([\s\S]*?)(?:\n--- End of Rule from: |$)/,
    in: ["tool"],
    events: ([, name = "", text = ""]) => [{ type: "loaded", name, text }],
  },
];
