import { join } from "node:path";
import { CLIENTS, jsonLines, type Sandbox } from "./sandbox.ts";

const OFFLINE = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_TELEMETRY: "1", DISABLE_AUTOUPDATER: "1" };

/** The real Claude Code with these variables. The result runs it in print mode. */
export function launchClaudeCode(sandbox: Sandbox, env: Record<string, string>) {
  return async (prompt: string, ...args: string[]) => {
    const command = join(CLIENTS, "node_modules/.bin/claude");
    const flags = ["-p", prompt, "--output-format", "stream-json", "--verbose", ...args];
    const events = jsonLines(await sandbox.run(command, flags, { ...OFFLINE, ...env }));
    return { events, answer: events.findLast(({ type }) => type === "result").result as string };
  };
}
