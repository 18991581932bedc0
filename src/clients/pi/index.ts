import { type Client, KEY_VARIABLE } from "../client.ts";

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
  injected: {
    openings: [
      "Attached image(s) from tool result:",
      "The conversation history before this point was compacted into the following summary:",
      "The following is a summary of a branch that this conversation came back from:",
    ],
    // Not `file`, around a file named on its command line: that is often the request itself.
    tags: "skill",
  },
};
