import { asObjects, asString } from "../../base/json.ts";
import { type Client, type Fields, KEY_VARIABLE } from "../client.ts";
import { addedAt, INJECTED, NOTICES, PREAMBLE } from "./notices.ts";
import { CLEARED, REFUSED } from "./results.ts";
import { withSkillBodies } from "./skills.ts";
import { TOOLS } from "./tools.ts";

const SESSION = "x-claude-code-session-id";
const AGENT = "x-claude-code-agent-id";
const FOCUS_LABEL = "Additional Instructions:";
const EMPTY_LIST_BYTES = 8;

function recognises(headers: Headers): boolean {
  return headers.has(SESSION) || !!headers.get("user-agent")?.startsWith("claude-cli");
}

/** Only its prompt marks a title request. It comes without tools, so no turn's prompt is decoded for this. */
function asksForTitle(body: Fields): boolean {
  if (body.size("tools") > EMPTY_LIST_BYTES) return false;
  return asObjects(body.get("system")).some(({ text }) => asString(text).startsWith("You are naming a coding session"));
}

function shellText(origin: string, model: string | undefined, credential: string): string {
  return `${model ? `export ANTHROPIC_MODEL="${model}"\n` : ""}export ANTHROPIC_BASE_URL=${origin}
export ${credential}
claude mcp add --transport http --scope user foldgate ${origin}/mcp --header "Authorization: Bearer $${KEY_VARIABLE}"`;
}

export const claudeCode: Client = {
  name: "claude",
  title: "Claude Code",
  setUp: {
    dialect: "messages",
    text: (origin, model) => shellText(origin, model, `ANTHROPIC_AUTH_TOKEN=$${KEY_VARIABLE}`),
    subscription: {
      preset: "claude",
      text: (origin, model) => shellText(origin, model, `ANTHROPIC_CUSTOM_HEADERS="x-foldgate-key: $${KEY_VARIABLE}"`),
    },
    note: `Claude Code names its threads in ${SESSION}. The last line gives the model the recall tool.`,
  },
  recognises,
  threadHeaders: [SESSION],
  describe(headers, body, threadHeader) {
    // A sub-agent sends its parent's session id beside its own.
    const agent = threadHeader === SESSION && headers.get(AGENT)?.slice(0, 64);
    const parent = headers.get(SESSION) as string;
    const isSubagent = headers.has(AGENT) || headers.get("x-claude-code-request-class") === "subagent";
    const task = recognises(headers) && asksForTitle(body) ? "title" : isSubagent ? "subagent" : undefined;
    return { ...(agent && { thread: `${parent}.${agent}`, parent }), task };
  },
  injected: INJECTED,
  notices: NOTICES,
  tools: TOOLS,
  results: { addedAt, refused: REFUSED, cleared: CLEARED },
  view: withSkillBodies,
  compaction: {
    dialect: "messages",
    // It compacts as it nears its window, which is a million at most.
    fullContext: 990_000,
    // Its cost meter believes the reported size, so it is prompted only where nothing else can fold.
    promptsAtTrigger: (policy) => policy.retention_days === 0,
    asks: (text, headers) =>
      (text.startsWith("CRITICAL: Respond with TEXT ONLY") && text.includes("<summary>")) ||
      headers.has("x-claude-code-compaction"),
    focus(text) {
      const label = text.indexOf(FOCUS_LABEL);
      return label < 0 ? undefined : text.slice(label + FOCUS_LABEL.length).split("\n\nREMINDER:")[0];
    },
    wrap: (summary) => `<summary>\n${summary}\n</summary>`,
    preamble: PREAMBLE,
  },
};
