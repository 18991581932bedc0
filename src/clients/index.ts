import { claudeCode } from "./claude-code/index.ts";
import type { Client, Connectable } from "./client.ts";
import { cline } from "./cline/index.ts";
import { codex } from "./codex/index.ts";
import { hermes } from "./hermes/index.ts";
import { opencode } from "./opencode/index.ts";
import { pi } from "./pi/index.ts";
import { qwenCode } from "./qwen-code/index.ts";
import { anthropicSdk, openaiSdk } from "./sdks.ts";

/** Where two profiles claim a request, the earlier one wins. */
export const CLIENTS: Client[] = [codex, claudeCode, hermes, opencode, pi, cline, qwenCode, openaiSdk, anthropicSdk];

export const CONNECTABLE = CLIENTS.filter((client): client is Connectable => !!client.setUp);
