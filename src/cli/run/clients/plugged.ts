// opencode and pi have many providers, and change between them while they run. A plug-in redirects their requests.

import { pathToFileURL } from "node:url";
import { invalid } from "../../../base/errors.ts";
import { asObject, isObject, tryParse } from "../../../base/json.ts";
import type { Connectable } from "../../../clients/client.ts";
import { opencode } from "../../../clients/opencode/index.ts";
import { pi } from "../../../clients/pi/index.ts";
import { variable } from "../../home.ts";
import { packagePath } from "../../package.ts";
import { MODEL_VARIABLE, OWN_VARIABLE } from "../plugins/redirect.ts";
import { findOptions, type Launcher, type Run, takeOption } from "./launcher.ts";

/** These must come first, and call no model. */
const PI_COMMANDS = ["install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"];

/** A model that the user names for the gateway's upstream is one that the client need not know, or have a login for. */
function withGatewayModel({ isOwn, args }: Run, ...names: string[]): { args: string[]; model?: string } {
  const found = findOptions(args, ...names).at(-1);
  if (isOwn || !found) return { args };
  const model = found.value.replace(/^foldgate\//, "");
  return { model, args: args.toSpliced(found.start, found.end - found.start, "--model", `foldgate/${model}`) };
}

export const opencodeLauncher: Launcher = {
  client: opencode,
  install: "npm install -g opencode-ai",
  destination: () => ({ type: "own" }),

  launch(run) {
    const { args, model } = withGatewayModel(run, "-m", "--model");
    const given = tryParse(variable("OPENCODE_CONFIG_CONTENT") ?? "{}");
    if (!isObject(given)) throw invalid("OPENCODE_CONFIG_CONTENT must be plain JSON, since the run adds to it.");
    const { provider, mcp } = JSON.parse((opencode as Connectable).setUp.text(run.origin));
    const config = {
      ...given,
      plugin: [given.plugin ?? [], pathToFileURL(packagePath("dist/plugins/opencode.js")).href].flat(),
      mcp: { ...asObject(given.mcp), ...mcp },
      provider: {
        ...asObject(given.provider),
        ...(model && { foldgate: { ...provider.foldgate, models: { [model]: {} } } }),
      },
    };
    return { args, env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config), [OWN_VARIABLE]: String(run.isOwn) } };
  },
};

export const piLauncher: Launcher = {
  client: pi,
  install: "npm install -g @earendil-works/pi-coding-agent",
  destination: () => ({ type: "own" }),

  launch(run) {
    if (PI_COMMANDS.includes(run.args[0] ?? "")) return { args: run.args };
    const { args, model = "" } = withGatewayModel(run, "--model");
    return {
      args: ["--extension", packagePath("dist/plugins/pi.js"), ...(model ? takeOption(args, "--provider").rest : args)],
      env: { [MODEL_VARIABLE]: model, [OWN_VARIABLE]: String(run.isOwn) },
    };
  },
};
