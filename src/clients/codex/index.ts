import { asObject, asString, type Json, tryParse } from "../../base/json.ts";
import { isLoopback } from "../../base/loopback.ts";
import { type Client, KEY_VARIABLE } from "../client.ts";
import { injected, notices, withoutImageTags } from "./notices.ts";
import { results, tools } from "./tools.ts";

function metadata(headers: Headers): Json {
  const text = headers.get("x-codex-turn-metadata");
  return text ? asObject(tryParse(text)) : {};
}

function configText(origin: string, model: string | undefined, [name, ...settings]: string[]): string {
  // Over a socket it uploads only what is new, which gains nothing on loopback.
  if (!isLoopback(new URL(origin).hostname)) settings.push("supports_websockets = true");
  return `${model ? `model = "${model}"\n` : ""}model_provider = "foldgate"

[model_providers.foldgate]
${name}
base_url = "${origin}/v1"
${settings.join("\n")}
capabilities = { remote_compaction = "v2" }

[mcp_servers.foldgate]
url = "${origin}/mcp"
bearer_token_env_var = "${KEY_VARIABLE}"
required = true`;
}

export const codex: Client = {
  name: "codex",
  title: "Codex",
  setUp: {
    dialect: "responses",
    file: "~/.codex/config.toml",
    text: (origin, model) => configText(origin, model, ['name = "Foldgate"', `env_key = "${KEY_VARIABLE}"`]),
    subscription: {
      preset: "chatgpt",
      // Under this name Codex keeps what it offers only with OpenAI.
      text: (origin, model) =>
        configText(origin, model, [
          'name = "OpenAI"',
          "requires_openai_auth = true",
          `env_http_headers = { x-foldgate-key = "${KEY_VARIABLE}" }`,
        ]),
    },
    note: "Codex names its threads in the thread-id header. mcp_servers gives the model the recall tool.",
  },
  recognises: (headers) =>
    /^codex/i.test(headers.get("originator") || headers.get("user-agent") || "") ||
    headers.has("x-codex-turn-metadata") ||
    headers.has("x-codex-window-id"),
  // A sub-agent sends its own `thread-id` beside its parent's `session-id`.
  threadHeaders: ["thread-id", "thread_id"],
  describe(headers) {
    const { thread_source, forked_from_thread_id } = metadata(headers);
    const subagent = headers.get("x-openai-subagent") === "collab_spawn" ? "subagent" : undefined;
    return {
      parent: headers.get("x-codex-parent-thread-id") || asString(forked_from_thread_id),
      task: thread_source === "thread_title" ? "title" : subagent,
      // The reviewer of approvals reads its parent's summary item.
      borrowsItem: headers.get("x-openai-subagent") === "guardian",
    };
  },
  injected,
  notices,
  tools,
  results,
  view: withoutImageTags,
  compaction: {
    dialect: "responses",
    fullContext: 10_000_000,
    promptsAtTrigger: (policy) => policy.notify_codex,
    asks: (text, headers) =>
      text.startsWith("You are performing a CONTEXT CHECKPOINT COMPACTION") ||
      metadata(headers).request_kind === "compaction",
    preamble: "Another language model started to solve this problem",
  },
  ignoresItems: true,
};
