// Variables in Claude Code's settings win over the environment's, so a run's are settings too.
import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { basename, dirname, join, sep } from "node:path";
import { invalid } from "../../../base/errors.ts";
import { asObject, asString, isObject, type Json, tryParse } from "../../../base/json.ts";
import { claudeCode } from "../../../clients/claude-code/index.ts";
import { KEY_VARIABLE } from "../../../clients/client.ts";
import { presetUrl } from "../../../providers/index.ts";
import { readKey } from "../../../tenants/keys/key-text.ts";
import { variable } from "../../home.ts";
import { packagePath } from "../../package.ts";
import { alreadyConnected, cannotFollow, type Launcher, readSettings, takeOption } from "./launcher.ts";

const CLOUDS = ["BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"].map(
  (name) => `CLAUDE_CODE_USE_${name}`,
);

export function claudeHome(): string {
  return variable("CLAUDE_CONFIG_DIR") ?? join(homedir(), ".claude");
}

function givenSettings(args: string[]): Json {
  const { value } = takeOption(args, "--settings");
  if (!value?.trimStart().startsWith("{")) return value ? readSettings(value, JSON.parse) : {};
  const settings = tryParse(value);
  if (!isObject(settings)) throw invalid("--settings is not valid JSON.");
  return settings;
}

/** Where it keeps a project's local settings and trust: the repository's main checkout, unless that is the home folder. */
function projectRoot(): string {
  const asked = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
  const git = spawnSync("git", asked, { encoding: "utf8" });
  const [top = process.cwd(), common = ""] = git.status === 0 ? git.stdout.split("\n") : [];
  const root = basename(common) === ".git" ? dirname(common) : top;
  return root === homedir() ? process.cwd() : root;
}

/** The later wins. */
function layersOf(args: string[]): { user: Json; project: Json[]; given: Json } {
  const sources = takeOption(args, "--setting-sources").value?.split(",");
  const read = (source: string, path: string): Json =>
    !sources || sources.includes(source) ? readSettings(path, JSON.parse) : {};
  // In the home folder, the project's settings are the user's.
  const isHome = join(process.cwd(), ".claude") === claudeHome();
  const local = [".", projectRoot()].map((folder) => read("local", join(folder, ".claude/settings.local.json")));
  return {
    user: read("user", join(claudeHome(), "settings.json")),
    project: [isHome ? {} : read("project", ".claude/settings.json"), ...local],
    given: givenSettings(args),
  };
}

/** The file of its own state, which can hold variables too. */
function stateOf(): Json {
  return readSettings(join(variable("CLAUDE_CONFIG_DIR") ?? homedir(), ".claude.json"), JSON.parse);
}

function variablesOf(layers: Json[]): Json {
  return Object.assign({ ...process.env }, ...[stateOf(), ...layers].map(({ env }) => asObject(env)));
}

function isFolderTrusted(): boolean {
  const places = [process.cwd(), projectRoot()];
  return Object.entries(asObject(stateOf().projects)).some(
    ([folder, project]) =>
      asObject(project).hasTrustDialogAccepted && places.some((place) => (place + sep).startsWith(folder + sep)),
  );
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

export const claudeLauncher: Launcher = {
  client: claudeCode,
  install: "npm install -g @anthropic-ai/claude-code",

  destination(args) {
    const { user, project, given } = layersOf(args);
    const env = variablesOf([user, ...project, given]);
    const cloud = CLOUDS.find((name) => /^(?:1|true|yes|on)$/i.test(String(env[name])));
    if (cloud) throw cannotFollow(claudeCode, `has ${cloud} set, and Foldgate cannot stand before that provider`);
    if (readKey(asString(env.ANTHROPIC_AUTH_TOKEN)) || /x-foldgate-key/i.test(asString(env.ANTHROPIC_CUSTOM_HEADERS))) {
      throw alreadyConnected(claudeCode);
    }
    const base = asString(env.ANTHROPIC_BASE_URL);
    // A repository must not be able to send its visitor's login anywhere.
    if (base !== asString(variablesOf([user, given]).ANTHROPIC_BASE_URL) && !isFolderTrusted()) {
      throw invalid(
        `This folder's .claude settings would send your login to ${base}. If that is right, start claude here once and trust the folder.`,
      );
    }
    return { type: "own", url: base ? `${base.replace(/\/+$/, "")}/v1` : presetUrl("anthropic") };
  },

  launch({ origin, key, isOwn, args, write }) {
    const { user, project, given } = layersOf(args);
    const layers = [user, ...project, given];
    const headers = asString(variablesOf(layers).ANTHROPIC_CUSTOM_HEADERS);
    const credentials: Record<string, string> = isOwn
      ? { ANTHROPIC_CUSTOM_HEADERS: `${headers}\nx-foldgate-key: ${key}`.trim() }
      : {
          ANTHROPIC_AUTH_TOKEN: key,
          ...Object.fromEntries(["ANTHROPIC_API_KEY", "ANTHROPIC_CUSTOM_HEADERS", ...CLOUDS].map((name) => [name, ""])),
        };
    const env = { ANTHROPIC_BASE_URL: origin, [KEY_VARIABLE]: key, ...credentials };
    const command = [process.execPath, packagePath("dist/cli.js"), "status-line"].map(quoted).join(" ");
    const hasStatusLine = layers.some(({ statusLine }) => statusLine);
    const permissions = asObject(given.permissions);
    const settings = {
      ...(!hasStatusLine && { statusLine: { type: "command", command, refreshInterval: 60 } }),
      ...given,
      env: { ...asObject(given.env), ...env },
      permissions: { ...permissions, allow: [permissions.allow ?? [], "mcp__foldgate__recall"].flat() },
    };
    const foldgate = { type: "http", url: `${origin}/mcp`, headers: { Authorization: `Bearer \${${KEY_VARIABLE}}` } };
    // Without the equals sign, --mcp-config would take the user's prompt too.
    const flags = [
      `--settings=${write("settings.json", settings)}`,
      `--mcp-config=${write("mcp.json", { mcpServers: { foldgate } })}`,
    ];
    return { args: [...flags, ...takeOption(args, "--settings").rest], env };
  },
};
