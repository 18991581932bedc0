// Reads a shell script into its simple commands, each with the directory that it runs in. Nothing is expanded.
import { forEachChild, parse, type Redirection, type SyntaxNode, type Word, type WordPart } from "unbash";
import { ANYWHERE, baseName, resolve } from "../../paths.ts";

export interface Command {
  /** Without its folder, and without what only starts it, such as `env` or `npx`. */
  program: string;
  /** A `*` stands for whatever the shell would fill in. */
  args: string[];
  /** The files that its output is sent to. */
  writes: string[];
  /** The text of its here-document. */
  input: string;
  directory: string;
  /** Its input is the output of the command before. */
  isPiped: boolean;
  /** It runs once, in its place, if the script succeeds: in no loop, branch, substitution or background job. */
  isPlain: boolean;
  isBackground: boolean;
  /** Its output becomes a word of another command, as with `$(…)`. */
  isSubstituted?: boolean;
}

export interface Script {
  commands: Command[];
  /** Where the script leaves its shell. */
  directory: string;
}

type Context = Pick<Command, "isPiped" | "isPlain" | "isBackground" | "isSubstituted" | "writes"> & {
  shell: { directory: string };
};

const MOST_CHARACTERS = 200_000;
const MOST_COMMANDS = 200;
const MOST_DEPTH = 40;
/** Words that only start the program after them, with their own options and settings. */
const STARTER =
  /^(?:env|time|timeout|sudo|nice|nohup|exec|xargs|npx|bunx|uvx|(?:uv|poetry|pdm|pipenv) run|(?:p?npm|yarn|bundle) (?:exec|dlx)|python[\d.]* -m) /;
const SETTING = /^(?:-|\w+=|\d+[smh]?$|\{\}$)/;
const TAKES_VALUE =
  /^(?:xargs -[dEILnPs]|(?:sudo|env) -u|timeout -[ks]|npx -p|uv(?:x| run) --(?:with|from|python|project))$/;

function partValue(part: WordPart): string {
  if (part.type === "DoubleQuoted") return part.parts.map(partValue).join("");
  return part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted" ? part.value : ANYWHERE;
}

function wordValue(word: Word): string {
  // A backslash between letters is part of a Windows path, and no escape.
  if (/^[\w.:\\-]+$/.test(word.text)) return word.text.replace(/^\\/, "");
  return word.parts ? word.parts.map(partValue).join("") : word.value;
}

function written(redirects: readonly Redirection[]): string[] {
  return redirects.flatMap((redirect) => {
    if (redirect.type !== "Redirect" || !redirect.target || !redirect.operator.includes(">")) return [];
    const target = wordValue(redirect.target);
    const isErrors = redirect.descriptor?.type === "FileDescriptor" && redirect.descriptor.value === 2;
    return /^(?:\d|-)$/.test(target) || (isErrors && target.startsWith("/dev/")) ? [] : [target];
  });
}

function withoutStarters(all: string[], depth = 0): string[] {
  if (depth > MOST_DEPTH) return [ANYWHERE];
  const starter = STARTER.exec(`${all.slice(0, 3).join(" ")} `)?.[0].trim();
  const rest = starter ? all.slice(starter.split(" ").length) : [];
  const at = rest.findIndex((word, index) => !SETTING.test(word) && !TAKES_VALUE.test(`${starter} ${rest[index - 1]}`));
  return at < 0 ? all : withoutStarters([...rest.slice(at), ...(starter === "xargs" ? [ANYWHERE] : [])], depth + 1);
}

class Reader {
  readonly commands: Command[] = [];
  #depth = 0;

  script(source: string, context: Context): void {
    const script = source.length <= MOST_CHARACTERS ? parse(source) : undefined;
    if (script) this.#visit(script, context);
    if (!script || script.errors?.length) this.#add([ANYWHERE], "", context);
  }

  /** A command whose program is `*` stands for what could not be read, and may do anything. */
  #add(words: string[], input: string, context: Context): void {
    if (this.commands.length > MOST_COMMANDS) return;
    const { shell, writes, ...flags } = context;
    const [name = "", ...args] = this.commands.length < MOST_COMMANDS ? withoutStarters(words) : [ANYWHERE];
    const program = baseName(name.replaceAll("\\", "/")).replace(/\.(?:exe|cmd|bat)$/i, "");
    if (/^(?:ba|z|da)?sh$/.test(program) && /^-l?c$/.test(args[0] ?? "") && this.#depth < MOST_DEPTH) {
      this.script(args[1] ?? "", { ...context, shell: { ...shell } });
      return;
    }
    const { directory } = shell;
    this.commands.push({ program, args, writes, input, directory, ...flags });
    if (!/^(?:cd|pushd|popd)$/.test(program)) return;
    const to = args.find((arg) => !/^-[LP-]$/.test(arg)) ?? (program === "cd" ? "~" : "-");
    shell.directory = context.isPlain && to !== "-" ? resolve(directory, to) : ANYWHERE;
  }

  #visit(node: SyntaxNode, context: Context): void {
    if (++this.#depth > MOST_DEPTH) this.#add([ANYWHERE], "", context);
    else this.#read(node, context);
    this.#depth--;
  }

  #read(node: SyntaxNode, context: Context): void {
    const children = (changes: Partial<Context>): void =>
      forEachChild(node, (child) => this.#visit(child, { ...context, ...changes }));
    const subshell = { shell: { ...context.shell } };
    const writing = (redirects: readonly Redirection[]): string[] => [
      ...context.writes,
      ...written(redirects).map((path) => resolve(context.shell.directory, path)),
    ];
    switch (node.type) {
      case "Command": {
        children({ isPlain: false, isPiped: false, isSubstituted: true, writes: [], ...subshell });
        const args = node.args.map((arg) => (arg.type === "Word" ? wordValue(arg) : arg.text));
        const input = node.redirects.map((each) => (each.type === "HereDoc" ? each.body.text : "")).join("");
        const words = node.name ? [wordValue(node.name), ...args] : ["true"];
        this.#add(words, input, { ...context, writes: writing(node.redirects) });
        break;
      }
      case "Pipeline":
        for (const [at, command] of node.commands.entries()) {
          const piped = node.commands.length > 1 && { shell: { ...context.shell }, isPiped: context.isPiped || at > 0 };
          this.#visit(command, { ...context, ...piped });
        }
        break;
      case "AndOr": {
        const firstOr = node.operators.indexOf("||");
        for (const [at, command] of node.commands.entries())
          this.#visit(command, firstOr >= 0 && at > firstOr ? { ...context, isPlain: false } : context);
        break;
      }
      case "Statement":
        children(node.background ? { ...subshell, isPlain: false, isBackground: true } : {});
        break;
      case "Redirected":
        children({ writes: writing(node.redirects) });
        break;
      case "Subshell":
        children(subshell);
        break;
      case "Script":
      case "CompoundList":
      case "BraceGroup":
        children({});
        break;
      default:
        children({ isPlain: false });
        break;
    }
  }
}

/** `directory` is where the script starts. */
export function readScript(source: string, directory: string): Script {
  const reader = new Reader();
  const shell = { directory };
  reader.script(source, { shell, writes: [], isPiped: false, isPlain: true, isBackground: false });
  return { commands: reader.commands, directory: shell.directory };
}

/** The arguments that are no options. */
export function operands(args: string[]): string[] {
  return args.filter((arg) => !arg.startsWith("-"));
}

/** A git command from its verb on, and the directory that it works in. Undefined for any other program. */
export function gitCall({
  program,
  args,
  directory,
}: Command): { verb: string; args: string[]; directory: string } | undefined {
  const at = args.findIndex((arg, index) => !arg.startsWith("-") && !/^-[Cc]$/.test(args[index - 1] ?? ""));
  if (program !== "git") return undefined;
  const options = at < 0 ? args : args.slice(0, at);
  const moved = options.includes("-C") ? (options[options.indexOf("-C") + 1] ?? ANYWHERE) : ".";
  const elsewhere = options.some((option) => /^--(?:git-dir|work-tree)/.test(option));
  return {
    verb: args[at] ?? "version",
    args: at < 0 ? [] : args.slice(at + 1),
    directory: elsewhere ? ANYWHERE : resolve(directory, moved),
  };
}
