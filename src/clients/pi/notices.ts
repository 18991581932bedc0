// The text that pi adds to a thread.
import type { Client, Notice } from "../client.ts";

/** A command that the user ran with "!". The groups are the command, its output and how it ended. */
const USER_COMMAND =
  /^Ran `((?:(?!`\n)[\s\S]){1,4000})`\n(?:```\n([\s\S]*)\n```|\(no output\))(?:\n\n(\(command cancelled\)|Command exited with code -?\d+))?(?:\n\n\[Output truncated.{0,1000}\])?$/;

export const injected: Client["injected"] = {
  openings: [
    "Attached image(s) from tool result:",
    "The conversation history before this point was compacted into the following summary:",
    "The following is a summary of a branch that this conversation came back from:",
  ],
  notices: [USER_COMMAND.source, String.raw`\(image omitted: model does not support images\)`],
  // The tag `file` is left out, because a file named on pi's command line is often the request itself.
  tags: "skill",
};

export const notices: Notice[] = [
  { pattern: /^Attached image\(s\) from tool result:$/, in: ["user"], events: () => [] },
  {
    pattern: /^<skill name="([^"\n]{1,200})"[\s\S]*/,
    in: ["user"],
    events: ([text, name = ""]) => [{ type: "loaded", name, text }],
  },
  {
    pattern: USER_COMMAND,
    in: ["user"],
    events([, command = "", output = "", status]) {
      const outcome = !status ? "succeeded" : status.startsWith("(") ? "stopped" : "failed";
      return [{ type: "ran", command, output, outcome }];
    },
  },
  {
    pattern:
      /^(?:Updated system prompt section "cwd":\n\n)?<cwd>\n(.{1,1000})\n<\/cwd>$|^Current working directory: (.{1,1000})$/m,
    in: ["system"],
    events: ([, tagged, plain = ""]) => [{ type: "entered", directory: tagged ?? plain }],
  },
  {
    pattern:
      /(?<![^\n])(?:Updated|Removed) system prompt section "([\w-]{1,100})"[\s\S]*?(?=\n\n(?:Updated|Removed) system prompt section "|$)/,
    in: ["system"],
    events: ([text, name]) => [{ type: "loaded", name: `system prompt: ${name}`, text }],
  },
];
