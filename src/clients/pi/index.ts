import { type Client, KEY_VARIABLE } from "../client.ts";
import { injected, notices } from "./notices.ts";
import { results, tools } from "./tools.ts";

export const pi: Client = {
  name: "pi",
  title: "pi",
  setUp: {
    dialect: "chat",
    file: "~/.pi/agent/models.json",
    // It sends its session id only when told to. The window is above every preset's ceiling, so the gateway folds first.
    text: (origin, model = "MODEL") => `{
  "providers": {
    "foldgate": {
      "baseUrl": "${origin}/v1",
      "apiKey": "$${KEY_VARIABLE}",
      "api": "openai-completions",
      "compat": { "sendSessionAffinityHeaders": true, "sessionAffinityFormat": "openrouter" },
      "models": [{ "id": "${model}", "contextWindow": 1000000 }]
    }
  }
}`,
    note: "pi needs the model's name, and names its threads in x-session-id.",
    recall: (origin) =>
      `pi mcp add foldgate --url ${origin}/mcp --bearer-token-env-var ${KEY_VARIABLE} --exposure direct`,
  },
  recognises: (headers) => /^pi(?:\/\d| \()/.test(headers.get("user-agent") ?? ""),
  injected,
  notices,
  tools,
  results,
};
