import { claudeCode } from "./claude-code.ts";
import { cline } from "./cline.ts";
import { codex } from "./codex.ts";
import { hermes } from "./hermes.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";
import { sdk } from "./sdk.ts";

export const CLIENTS = [claudeCode, codex, hermes, opencode, pi, cline, sdk];
