import { type Client, KEY_VARIABLE } from "../client.ts";
import { injected, notices } from "./notices.ts";
import { results } from "./results.ts";
import { tools } from "./tools.ts";

export const hermes: Client = {
  name: "hermes",
  title: "Hermes Agent",
  setUp: {
    dialect: "chat",
    file: "~/.hermes/config.yaml",
    text: (origin, model) => `model:
  provider: foldgate${model ? `\n  default: ${model}` : ""}
providers:
  foldgate:
    base_url: ${origin}/v1
    key_env: ${KEY_VARIABLE}
    api_mode: chat_completions
compression:
  enabled: false
mcp_servers:
  foldgate:
    url: ${origin}/mcp
    headers:
      Authorization: Bearer \${${KEY_VARIABLE}}`,
    note: "Hermes sends no thread header, so the gateway knows a thread by its start. Recall needs hermes-agent[mcp].",
  },
  injected,
  notices,
  tools,
  results,
};
