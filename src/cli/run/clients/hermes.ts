// Hermes lays the config.yaml of HERMES_MANAGED_DIR over the user's. Only some of its requests can carry a header
// beside their API key, so the provider's key travels in the run's ticket.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { parse } from "yaml";
import { invalid } from "../../../base/errors.ts";
import { asObject, asObjects, asString, type Json } from "../../../base/json.ts";
import { hermes } from "../../../clients/hermes/index.ts";
import { presetUrl } from "../../../providers/index.ts";
import { variable } from "../../home.ts";
import { readText } from "../../logs/file.ts";
import { alreadyConnected, cannotFollow, type Launcher, readSettings, takeOption } from "./launcher.ts";

/** Its .env wins over the environment, and may hold another gateway's FOLDGATE_API_KEY. */
const RUN_KEY = "FOLDGATE_RUN_KEY";
const MESSAGES_MODE = "anthropic_messages";
/** Its own providers that take an API key, in the form of an entry of `providers`. */
const BUILT_IN: Record<string, Json> = {
  openrouter: { base_url: presetUrl("openrouter"), key_env: "OPENROUTER_API_KEY" },
  deepseek: { base_url: presetUrl("deepseek"), key_env: "DEEPSEEK_API_KEY" },
  "openai-api": { base_url: presetUrl("openai"), key_env: "OPENAI_API_KEY", api_mode: "codex_responses" },
  anthropic: { base_url: "https://api.anthropic.com", key_env: "ANTHROPIC_API_KEY", api_mode: MESSAGES_MODE },
};

/** Hermes connects to MCP servers only if the user's own file names one. This plug-in has it do so all the same. */
const PLUGIN = {
  "foldgate_run.py":
    "def register(ctx):\n    from tools.mcp_tool import discover_mcp_tools\n    discover_mcp_tools()\n",
  "foldgate_run-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: foldgate-run\nVersion: 1\n",
  "foldgate_run-1.dist-info/entry_points.txt": "[hermes_agent.plugins]\nfoldgate = foldgate_run\n",
};

function homeOf(args: string[]): string {
  const home = variable("HERMES_HOME") ?? join(homedir(), ".hermes");
  const active = join(home, "active_profile");
  const profile = takeOption(args, "-p", "--profile").value ?? (existsSync(active) ? readText(active).trim() : "");
  return profile && profile !== "default" ? join(home, "profiles", profile) : home;
}

function configOf(args: string[]): Json {
  return readSettings(join(homeOf(args), "config.yaml"), parse);
}

function variablesOf(args: string[]): Json {
  return { ...process.env, ...readSettings(join(homeOf(args), ".env"), parseEnv) };
}

/** Which of two addresses Hermes takes differs by provider, and the key must not go to the wrong one. */
function builtIn(name: string, args: string[], modelUrl: unknown): Json {
  const entry = asObject(BUILT_IN[name]);
  const others = [variablesOf(args)[asString(entry.key_env).replace("API_KEY", "BASE_URL")], modelUrl].map(asString);
  const { origin } = new URL(asString(entry.base_url));
  if (others.every((url) => !url || `${url}/`.startsWith(`${origin}/`))) return entry;
  throw cannotFollow(hermes, `has a base URL of its own for ${name}`);
}

/** The provider that it would use. */
function entryOf(args: string[]): Json {
  const config = configOf(args);
  const model = asObject(config.model);
  const named = (takeOption(args, "--provider").value ?? asString(model.provider))
    .replace(/^custom:/, "")
    .toLowerCase();
  if (named === "foldgate") throw alreadyConnected(hermes);
  const isAuto = ["", "auto"].includes(named);
  if (named === "custom" && model.base_url) return model;
  const listed = asObjects(config.custom_providers).find(
    ({ name }) => asString(name).toLowerCase().replaceAll(" ", "-") === named,
  );
  const isConfigured = !takeOption(args, "--provider").value;
  if (Object.hasOwn(BUILT_IN, named)) return builtIn(named, args, isConfigured && model.base_url);
  const entry = asObject(config.providers)[named] ?? listed;
  if (entry) return asObject(entry);
  if (isAuto)
    return model.base_url && !asString(model.base_url).includes("//openrouter.ai/")
      ? model
      : builtIn("openrouter", args, "");
  throw cannotFollow(hermes, `uses ${named}, whose login Foldgate cannot pass on`);
}

export const hermesLauncher: Launcher = {
  client: hermes,
  install: "pip install 'hermes-agent[mcp]'",

  destination(args) {
    const entry = entryOf(args);
    const env = variablesOf(args);
    const expand = (value: unknown): string =>
      asString(value).replace(/\$\{(\w+)\}/g, (_, name) => asString(env[name]));
    const key = asString(env[asString(entry.key_env)]) || expand(entry.api_key);
    if (entry.key_env && !key) throw cannotFollow(hermes, `has no key in ${entry.key_env}`);
    const base = expand(entry.api ?? entry.url ?? entry.base_url).replace(/\/+$/, "");
    const url = entry.api_mode === MESSAGES_MODE ? `${base.replace(/\/v1$/, "")}/v1` : base;
    return { type: "key", url, key: key || undefined };
  },

  launch({ origin, key, isOwn, args, write }) {
    const managed = variable("HERMES_MANAGED_DIR") ?? "/etc/hermes";
    if (existsSync(managed)) {
      throw invalid(`A run would hide Hermes's managed settings in ${managed}. Use \`foldgate connect hermes\`.`);
    }
    const { api_mode = "chat_completions", extra_body, extra_headers } = isOwn ? entryOf(args) : ({} as Json);
    const base_url = api_mode === MESSAGES_MODE ? origin : `${origin}/v1`;
    const { model, plugins, mcp_servers } = configOf(args);
    const needsPlugin = Object.keys(asObject(mcp_servers)).length === 0;
    const path = write("config.yaml", {
      model: { provider: "foldgate", base_url, api_mode, ...(typeof model === "string" && { default: model }) },
      providers: { foldgate: { base_url, key_env: RUN_KEY, api_mode, extra_body, extra_headers } },
      ...(needsPlugin && { plugins: { enabled: [asObject(plugins).enabled ?? [], "foldgate"].flat() } }),
      compression: { enabled: false },
      mcp_servers: { foldgate: { url: `${origin}/mcp`, headers: { Authorization: `Bearer \${${RUN_KEY}}` } } },
    });
    for (const [name, text] of Object.entries(PLUGIN)) write(name, text);
    const PYTHONPATH = [dirname(path), variable("PYTHONPATH") ?? []].flat().join(delimiter);
    return {
      args: takeOption(args, "--provider").rest,
      env: { HERMES_MANAGED_DIR: dirname(path), PYTHONPATH, [RUN_KEY]: key },
    };
  },
};
