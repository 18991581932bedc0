import type { Connectable } from "../../../clients/client.ts";
import { KEY_VARIABLE } from "../../../clients/client.ts";
import { pi as profile } from "../../../clients/pi/index.ts";
import { installRedirect, MODEL_VARIABLE, ORIGIN_VARIABLE, THREAD_HEADER } from "./redirect.ts";

type HeadersHandler = (
  event: { headers: Record<string, string> },
  context: { sessionManager: { getSessionId(): string } },
) => void;

/** The part of pi's extension API that is used here. */
interface Pi {
  on(event: "before_provider_headers", handler: HeadersHandler): void;
  registerMcpServer(name: string, config: object): void;
  registerProvider(name: string, config: object): void;
}

/** An extension must give what models.json may leave out. */
const MODEL_DEFAULTS = {
  reasoning: false,
  input: ["text"],
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  maxTokens: 16_384,
};

export default function foldgate(pi: Pi): void {
  const { [ORIGIN_VARIABLE]: origin = "", [MODEL_VARIABLE]: model, [KEY_VARIABLE]: key } = process.env;
  pi.registerMcpServer("foldgate", {
    url: `${origin}/mcp`,
    headers: { Authorization: `Bearer ${key}` },
    exposure: "direct",
  });
  if (model) {
    const { baseUrl, apiKey, api, models } = JSON.parse((profile as Connectable).setUp.text(origin)).providers.foldgate;
    pi.registerProvider("foldgate", {
      baseUrl,
      apiKey,
      api,
      models: [{ ...MODEL_DEFAULTS, ...models[0], id: model, name: model }],
    });
  }
  installRedirect();
  pi.on("before_provider_headers", ({ headers }, { sessionManager }) => {
    installRedirect();
    headers[THREAD_HEADER] = sessionManager.getSessionId();
  });
}
