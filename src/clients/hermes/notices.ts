// The text that Hermes adds to a thread.
import type { Event, Outcome } from "../../compaction/ledger/events.ts";
import type { Client, Notice } from "../client.ts";

/** The rest of a note in brackets, after which a person's words may follow in a paragraph of their own. */
const NOTE_END = String.raw`[^]*?(?:\](?=\n\n|\n?$)|$)`;
/** These notes ask the model to go on, or speak of their own turn. */
const PASSING_NOTE = String.raw`\[(?:System: (?:Your previous|The previous response|Continue now|You edited code|The active model)|System note: (?:Your previous turn|The previous turn|A new message)|IMPORTANT: MCP servers )`;
const MODEL_SWITCH = String.raw`\[Note: model was just switched [^\]]{0,1000}\]`;
const NUDGES = [
  "You've reached the maximum number of tool-calling",
  "You just executed tool calls but returned an empty",
];
const INSTRUCTION = "\nThe user has provided the following instruction alongside the skill invocation: ";
const BUNDLE_INSTRUCTION = /\n\nUser instruction: ([\s\S]*?)(?:\n\n\[Loaded as part of the |$)/;

export const injected: Client["injected"] = {
  openings: [
    ...NUDGES,
    "[ASYNC DELEGATION ",
    "[IMPORTANT: Background process ",
    '[IMPORTANT: The user has invoked the "',
    '[SYSTEM: The user has invoked the "',
    "[Continuing toward ",
    "[Your active task list was preserved",
  ],
  notices: [
    MODEL_SWITCH,
    String.raw`\[(?:System(?: note)?: |SYSTEM: |IMPORTANT: MCP servers |The user (?:attached|sent) an image)${NOTE_END}`,
    // Hermes may put its summary at the start of a person's message.
    String.raw`\[CONTEXT (?:COMPACTION|SUMMARY)[^]*?(?:\n--- END OF CONTEXT SUMMARY.{0,200}|$)`,
  ],
  tags: "memory-context",
};

/** A skill's body, with the words that the user typed after its name. */
function invokedSkill([whole, name = ""]: RegExpExecArray): Event[] {
  const at = whole.lastIndexOf(INSTRUCTION);
  const isBundle = whole.slice(0, 400).includes(" skill bundle, ");
  const single = at < 0 ? undefined : whole.slice(at + INSTRUCTION.length).split("\n\n[Runtime note: ", 1)[0];
  const typed = isBundle ? BUNDLE_INSTRUCTION.exec(whole)?.[1] : single;
  const loaded: Event = { type: "loaded", name, text: at < 0 ? whole : whole.slice(0, at).trimEnd() };
  return typed ? [loaded, { type: "said", speaker: "user", text: typed }] : [loaded];
}

function endedProcess([, id = "", status = "", rest = ""]: RegExpExecArray): Event[] {
  const output = /\n(?:Matched output|Output):\n([\s\S]*)/.exec(rest)?.[1]?.replace(/\]$/, "") ?? "";
  const outcomes: [RegExp, Outcome][] = [
    [/^completed (?:normally )?\(exit code 0\)/, "succeeded"],
    [/^terminated by /, "stopped"],
    [/^marked lost |^exited \(exit code (?:None|\?)/, "unseen"],
    [/^(?:exited|completed|failed to start) \(/, "failed"],
  ];
  return [{ type: "polled", id, output, outcome: outcomes.find(([pattern]) => pattern.test(status))?.[1] }];
}

export const notices: Notice[] = [
  {
    pattern: /\[OUT-OF-BAND USER MESSAGE[^\]\n]{0,300}\]\n([\s\S]*?)(?:\n\[\/OUT-OF-BAND USER MESSAGE\]|$)/,
    in: ["tool"],
    events: ([, text = ""]) => [{ type: "relayed", text }],
  },
  {
    pattern:
      /\[Subdirectory context discovered: ([^\]\n]{1,500})\]\n[\s\S]*?(?=\n\n?\[(?:Subdirectory context discovered: |OUT-OF-BAND USER MESSAGE)|$)/,
    in: ["tool"],
    events: ([text, name = ""]) => [{ type: "loaded", name, text }],
  },
  {
    pattern: /^\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"\n]{1,200})"[\s\S]*/,
    in: ["user"],
    events: invokedSkill,
  },
  {
    pattern:
      /\[(?:IMPORTANT|SYSTEM): Background process (\S{1,100}) (.*)([\s\S]*?)(?=\n\n\[IMPORTANT: Background process |$)/,
    in: ["user"],
    events: endedProcess,
  },
  {
    // The task is repeated before the first line of dashes.
    pattern:
      /^\[ASYNC DELEGATION (?:BATCH )?COMPLETE — ([\w-]{1,100})\]\n(?:[\s\S]*?\n(?=--- )(?:--- RESULT ---\n)?)?([\s\S]*)/,
    in: ["user"],
    events: ([, id, text = ""]) => [{ type: "reported", id, text }],
  },
  {
    pattern: /^\[Continuing toward [\s\S]*/,
    in: ["user"],
    events: ([text]) => [{ type: "loaded", name: "goal", text }],
  },
  {
    pattern: new RegExp(`${PASSING_NOTE}${NOTE_END}|${MODEL_SWITCH}|^(?:${NUDGES.join("|")}).*`),
    in: ["user"],
    events: () => [],
  },
  { pattern: /<memory-context>[\s\S]*?(?:<\/memory-context>|$)/, in: ["user"], events: () => [] },
  {
    pattern: /^\[Your active task list was preserved.*((?:\n- \[.\] .*){0,500})/,
    in: ["user"],
    events([, lines = ""]) {
      const entries = [...lines.matchAll(/^- \[.\] (.{1,100}?)\. (.{1,4000}) \((\w+)\)$/gm)];
      return [{ type: "listed", tasks: entries.map(([, id, text, status]) => ({ id, text, status })), merge: true }];
    },
  },
];
