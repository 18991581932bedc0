import { asObjects, asString } from "../../base/json.ts";
import { type Client, type Fields, KEY_VARIABLE } from "../client.ts";
import { injected, notices } from "./notices.ts";
import { results, tools } from "./tools.ts";

const SESSION = "x-opencode-session-id";
const PARENT = "x-opencode-parent-session-id";
/** A title request holds the prompt and the first message. Anything larger is not decoded to find out. */
const MAX_TITLE_BYTES = 65_536;

const recognises = (headers: Headers): boolean => headers.has(SESSION);

/** Only its prompt marks a title request, which comes without tools. Each dialect has its own place for a prompt. */
function asksForTitle(body: Fields): boolean {
  if (body.size("tools") || body.size("messages") + body.size("input") > MAX_TITLE_BYTES) return false;
  const [first] = asObjects(body.get("system") ?? body.get("messages") ?? body.get("input"));
  return asString(first?.text ?? first?.content).startsWith("You are a title generator.");
}

export const opencode: Client = {
  name: "opencode",
  title: "opencode",
  setUp: {
    dialect: "chat",
    file: "~/.config/opencode/opencode.json",
    text: (origin, model = "MODEL") => `{
  "model": "foldgate/${model}",
  "provider": {
    "foldgate": {
      "npm": "@ai-sdk/openai-compatible",
      "options": { "baseURL": "${origin}/v1", "apiKey": "{env:${KEY_VARIABLE}}" },
      "models": { "${model}": {} }
    }
  },
  "mcp": {
    "foldgate": {
      "type": "remote",
      "url": "${origin}/mcp",
      "headers": { "Authorization": "Bearer {env:${KEY_VARIABLE}}" },
      "oauth": false
    }
  }
}`,
    note: `opencode needs the model's name, and names its threads in ${SESSION}. mcp gives the model the recall tool.`,
  },
  recognises,
  threadHeaders: [SESSION],
  describe(headers, body) {
    if (!recognises(headers)) return {};
    const parent = headers.get(PARENT);
    return parent ? { parent, task: "subagent" } : { task: asksForTitle(body) ? "title" : undefined };
  },
  injected,
  notices,
  tools,
  results,
};
