import { join } from "node:path";
import { documented } from "./documented.ts";
import { CLIENTS, type Program, type Sandbox } from "./sandbox.ts";

/** Writes the documented settings, with `change` applied. Requests for memories and suggestions are turned off. */
export function setUpQwen(sandbox: Sandbox, origin: string, key: string, change?: (settings: any) => void): Program {
  const settings = {
    ...JSON.parse(documented("Qwen Code", "json", origin)),
    general: { enableAutoUpdate: false },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    memory: { enableManagedAutoMemory: false },
    ui: { enableFollowupSuggestions: false },
  };
  change?.(settings);
  sandbox.write(join(sandbox.home, ".qwen/settings.json"), JSON.stringify(settings));
  const env = { FOLDGATE_API_KEY: key, QWEN_CODE_MODELS_DEV: "off" };
  return { command: join(CLIENTS, "node_modules/.bin/qwen"), args: [], env };
}
