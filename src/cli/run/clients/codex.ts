// Codex lists and resumes threads by their provider's id, so its own provider keeps that id and gets a new address.
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "smol-toml";
import { asObject, asString, isObject, type Json } from "../../../base/json.ts";
import { KEY_VARIABLE } from "../../../clients/client.ts";
import { codex } from "../../../clients/codex/index.ts";
import { presetUrl } from "../../../providers/index.ts";
import { variable } from "../../home.ts";
import { alreadyConnected, cannotFollow, findOptions, type Launcher, type Run, readSettings } from "./launcher.ts";

export const BUILT_IN = "openai";
/** The provider that a run adds where the client's own is not used. */
export const ADDED = "foldgate";
/** The built-in provider takes no more headers, but sends these variables in two. The gateway finds its key there. */
const CARRIERS = ["OPENAI_PROJECT", "OPENAI_ORGANIZATION"];

export function codexHome(): string {
  return variable("CODEX_HOME") ?? join(homedir(), ".codex");
}

function overlay(base: Json, top: Json): Json {
  const laid = Object.entries(top).map(([key, value]) => [
    key,
    isObject(value) ? overlay(asObject(base[key]), value) : value,
  ]);
  return { ...base, ...Object.fromEntries(laid) };
}

/** As Codex reads `-c a.b=value`: what is no TOML is a string. */
function overrideOf(text: string): Json {
  const [path = "", ...rest] = text.split("=");
  let value: unknown = rest.join("=").trim();
  try {
    value = parse(`value = ${value}`).value;
  } catch {}
  return asObject(path.split(".").reduceRight((inner, key) => ({ [key.trim()]: inner }), value));
}

/** A project's own files cannot choose a provider. */
export function codexConfig(args: string[]): Json {
  const profile = findOptions(args, "-p", "--profile").at(-1)?.value;
  const own = args.includes("--ignore-user-config")
    ? []
    : ["config.toml", ...(profile ? [`${profile}.config.toml`] : [])];
  const files = ["/etc/codex/config.toml", ...own.map((name) => join(codexHome(), name))];
  const overrides = findOptions(args, "-c", "--config").map(({ value }) => overrideOf(value));
  return [...files.map((path) => readSettings(path, parse)), ...overrides].reduce(overlay);
}

function addedProvider(origin: string, fields: Json): Json {
  const all = { base_url: `${origin}/v1`, "capabilities.remote_compaction": "v2", ...fields };
  const entries = Object.entries(all).map(([field, value]) => [`model_providers.${ADDED}.${field}`, value]);
  return { model_provider: ADDED, ...Object.fromEntries(entries) };
}

function providerSettings({ origin, key, isOwn, args }: Run): { settings: Json; env?: Record<string, string> } {
  if (!isOwn) return { settings: addedProvider(origin, { name: "Foldgate", env_key: KEY_VARIABLE }) };
  const id = asString(codexConfig(args).model_provider) || BUILT_IN;
  const keyHeader = "env_http_headers.x-foldgate-key";
  if (id !== BUILT_IN) {
    const table = `model_providers.${id}`;
    return { settings: { [`${table}.base_url`]: `${origin}/v1`, [`${table}.${keyHeader}`]: KEY_VARIABLE } };
  }
  const carrier = CARRIERS.find((name) => !variable(name));
  if (carrier) {
    // A program that the agent starts would send it to OpenAI.
    const hidden = { [`shell_environment_policy.set.${carrier}`]: "" };
    return { settings: { openai_base_url: `${origin}/v1`, ...hidden }, env: { [carrier]: key } };
  }
  return {
    settings: addedProvider(origin, {
      name: "OpenAI",
      requires_openai_auth: true,
      [keyHeader]: KEY_VARIABLE,
      "env_http_headers.openai-project": "OPENAI_PROJECT",
      "env_http_headers.openai-organization": "OPENAI_ORGANIZATION",
    }),
  };
}

export const codexLauncher: Launcher = {
  client: codex,
  install: "npm install -g @openai/codex",

  destination(args) {
    const config = codexConfig(args);
    const id = args.includes("--oss") ? "--oss" : asString(config.model_provider) || BUILT_IN;
    const provider = id === BUILT_IN ? { base_url: config.openai_base_url } : asObject(config.model_providers)[id];
    if (id === ADDED) throw alreadyConnected(codex);
    if (!isObject(provider) || provider.aws)
      throw cannotFollow(codex, `uses ${id}, which Foldgate cannot stand before`);
    const version = asString(asObject(provider.query_params)["api-version"]);
    const url = asString(provider.base_url).replace(/\/+$/, "");
    if (url) return { type: "own", url: version ? `${url}?api-version=${version}` : url };
    const backend = asString(config.chatgpt_base_url).replace(/\/+$/, "");
    return {
      type: "own",
      url: presetUrl("openai"),
      subscriptionUrl: backend ? `${backend}/codex` : presetUrl("chatgpt"),
    };
  },

  launch(run) {
    const { settings, env } = providerSettings(run);
    const all = {
      ...settings,
      // Codex copies its shell's variables into a file, which a closed terminal leaves behind.
      [`shell_environment_policy.set.${KEY_VARIABLE}`]: "",
      "mcp_servers.foldgate.url": `${run.origin}/mcp`,
      "mcp_servers.foldgate.bearer_token_env_var": KEY_VARIABLE,
      "mcp_servers.foldgate.required": true,
    };
    const flags = Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${JSON.stringify(value)}`]);
    // The last setting wins, and those of the user's that name a provider are taken into account.
    const at = findOptions(run.args, "-c", "--config").at(-1)?.end ?? 0;
    return { args: run.args.toSpliced(at, 0, ...flags), env, tiesThreads: settings.model_provider === ADDED };
  },
};
