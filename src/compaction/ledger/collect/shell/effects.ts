// What a command may do to files. A program that is not listed here changes those that it names, and perhaps any other.
import { ANYWHERE, baseName, resolve } from "../../paths.ts";
import { type Command, gitCall, operands } from "./parse.ts";

const anyOf = (words: string): RegExp => new RegExp(`^(?:${words.trim().split(/\s+/).join("|")})$`, "i");

const LOOKS = anyOf(String.raw`
  cat head tail nl wc rg [ef]?grep ag ls tree pwd echo printf which type file stat d[uf] date uname whoami env printenv
  sleep true false : test \[ cut tr uniq sort [jy]q diff cmp comm column basename dirname realpath readlink xxd od seq
  (?:md5|sha\d+)sum base64 ps pgrep lsof cd pushd popd export set unset read exit find fd g?awk sed (?:get|select)-\w+`);
const LEAVES_FILES = anyOf("mkdir rmdir touch chmod p?kill wait disown open gh curl");
const GIT_LOOKS = anyOf(`
  diff log show status blame grep ls-files ls-tree ls-remote rev-parse rev-list merge-base describe shortlog reflog
  cat-file check-ignore for-each-ref show-ref version`);
const GIT_LEAVES_FILES = anyOf("add commit push fetch tag remote branch config init");

const TEST_PROGRAMS = anyOf(
  String.raw`pytest unittest vitest jest mocha phpunit rspec ctest tox (?:run[_-]?)?tests?\.(?:sh|ps1)`,
);
/** These are given a task by name. */
const RUNNERS = anyOf(`
  p?npm yarn bun deno go cargo make just task mise rake mix dotnet swift zig dart flutter bazel sbt mvnw? gradlew?
  composer rails turbo playwright`);
/** The word after one of these chooses a package or a file, and is no task. */
const CHOOSES = /^(?:-[CFfpw]|--(?:filter|workspace|dir|cwd|prefix|package|project|manifest-path)|workspace)$/;
const TEST_TASK = /^(?:(?:[\w-]*:)*tests?(?:[:-][\w:-]+)?|nextest)$/;
const CHECK_TASK = /^(?:build|check|lint|clippy|vet|type-?check|list|ls|view|version|env|doc)(?:[:-][\w:-]+)?$/;
const CHECKERS = anyOf(
  "tsc tsgo mypy pyright flake8 pylint eslint oxlint biome ruff golangci-lint prettier gofmt goimports",
);
const FORMATTERS = anyOf("black isort rustfmt");
const FIX_WORD = /^(?:-w|-u|--(?:write|fix|apply|update)\S*|format|fmt|\S*:(?:fix|write|update|format))$/;
const INTERPRETERS = anyOf(String.raw`python[\d.]* node bun tsx deno ruby perl php (?:ba|z)?sh source`);
const WRITING_CODE =
  /write|append|open ?\([^)\n]{0,200}["'][wax>]|unlink|remove|rename|replace|\brm|cop(?:y|p)|move|system|exec|spawn|subprocess|dump|save|truncate|inplace|`/i;

const WALKING_CODE = /glob|walk|listdir|iterdir|readdir|scandir|\bfind\b/i;
const REWRITING_NAME =
  /fix|f(?:or)?ma?t|gen|migrat|updat|upgrad|bump|replac|rewrit|patch|mod\b|renam|clean|edit|tidy|unzip|\btar\b|rsync/i;

/** Files and folders, with wildcards. A command is expected to change the `changes`, and is merely able to change the `doubts`. */
export type Effects = { changes: string[]; doubts: string[] };

const NONE: Effects = { changes: [], doubts: [] };
const EVERYTHING: Effects = { changes: [ANYWHERE], doubts: [] };

function taskOf({ program, args }: Command): string | undefined {
  const isChoice = (at: number): boolean => args[at] === "workspace" || CHOOSES.test(args[at - 1] ?? "");
  const [first, second] = args.filter((arg, at) => !/^[-+]|^\w+=/.test(arg) && !isChoice(at));
  return RUNNERS.test(program)
    ? first === "run" && program !== "go" && program !== "cargo"
      ? second
      : first
    : undefined;
}

export function runsTests(command: Command): boolean {
  const { program, args } = command;
  if (args.some((arg) => /^--(?:version|help)$/.test(arg))) return false;
  return (
    TEST_PROGRAMS.test(program) ||
    TEST_TASK.test(taskOf(command) ?? "") ||
    (program === "node" && args.includes("--test"))
  );
}

function editsInPlace({ program, args }: Command): boolean {
  const option = /^(?:sed|perl|ruby|yq)$/.test(program) && /^-(?:[0a-zE]{0,4}i|-in-?place)/;
  return !!option && args.some((arg) => option.test(arg));
}

/** Whether an argument has a program that otherwise only looks write, or start another program. */
function actsByOption({ program, args }: Command): boolean {
  const patterns: Record<string, RegExp> = {
    find: /^-(?:delete|fprint\w?|(?:exec|ok)(?:dir)?)$/,
    fd: /^(?:-[xX]|--exec\S*)$/,
    sort: /^(?:-o|--output)/,
    sed: /(?:^|[;/\d])w /,
    awk: /^-i|>|system ?\(/,
    gawk: /^-i|>|system ?\(/,
    curl: /^(?:-\w*[oO]$|--output|--remote-name)/,
    gh: /^(?:checkout|clone|download|sync|merge)$/,
  };
  const started = args[args.indexOf("-exec") + 1] ?? "";
  if (program === "find" && LOOKS.test(started) && !/sed|awk/.test(started) && !args.includes("-delete")) return false;
  return Object.hasOwn(patterns, program) && args.some((arg) => patterns[program]?.test(arg));
}

/** The files that a command names in order to write, move or delete them. */
export function namedTargets(command: Command): string[] {
  const { program, args, writes } = command;
  const git = gitCall(command);
  const words = operands(git?.args ?? args);
  const inPlace = editsInPlace(command)
    ? words
        .filter(Boolean)
        .slice(1)
        .filter((word) => !/^s\W.*\W[a-z]*$/.test(word))
    : [];
  const named = /^(?:mv|rm|tee|unlink)$/.test(git?.verb ?? program)
    ? words
    : program === "cp"
      ? words.slice(-1)
      : inPlace;
  const paths = named.map((word) => resolve(git?.directory ?? command.directory, word));
  return [...writes, ...paths].filter((path) => !path.startsWith("/dev/"));
}

/** Those of `namedTargets` that the command deletes or moves away. */
export function removedTargets(command: Command): string[] {
  const verb = gitCall(command)?.verb ?? command.program;
  const targets = namedTargets({ ...command, writes: [] });
  if (verb === "mv") return command.args.some((arg) => /^(?:-t$|--target)/.test(arg)) ? [] : targets.slice(0, -1);
  return /^(?:rm|unlink)$/.test(verb) && !command.args.includes("--cached") ? targets : [];
}

function gitTargets(verb: string, args: string[]): string[] {
  const has = (option: RegExp): boolean => args.some((arg) => option.test(arg));
  const words = operands(args);
  if (GIT_LOOKS.test(verb) || GIT_LEAVES_FILES.test(verb) || verb === "rm" || verb === "mv") return [];
  if (verb === "restore") return has(/^(?:--staged|-S)$/) && !has(/^(?:--worktree|-W)$/) ? [] : words;
  if (verb === "checkout" && args.includes("--")) return args.slice(args.indexOf("--") + 1);
  const staysPut =
    (/^(?:checkout|switch)$/.test(verb) && has(/^-q?[bc]$/) && words.length === 1) ||
    (verb === "reset" && !has(/^--(?:hard|merge|keep)$/)) ||
    (verb === "stash" && /^(?:list|show|drop)$/.test(words[0] ?? "")) ||
    (verb === "worktree" && /^(?:list|add|prune)$/.test(words[0] ?? ""));
  return staysPut ? [] : [ANYWHERE];
}

/** A formatter changes the files that it is given, and with none any file. */
function formatted(args: string[]): string[] {
  const isValue = (at: number): boolean => /^-/.test(args[at - 1] ?? "") && !FIX_WORD.test(args[at - 1] ?? "");
  const paths = args.filter((arg) => !/^(?:-|(?:format|fmt|check|lint|run)$)/.test(arg));
  return args.some((arg, at) => paths.includes(arg) && !isValue(at)) ? paths : [ANYWHERE];
}

/** What an unlisted program names: its arguments, but for the script that it runs. A name may say that it rewrites files. */
function unlisted(command: Command): Effects {
  const { program, args, input } = command;
  const code = /^(?:-[cep]|-)$/.test(args[0] ?? "-") ? `${args[1] ?? ""}${input}` : "";
  const isCode = INTERPRETERS.test(program) && !program.endsWith("sh") && code !== "";
  if (/^--(?:version|help)$/.test(args.join(" ")) || (isCode && !WRITING_CODE.test(code))) return NONE;
  const words = operands(args).filter((word) => word !== "run");
  const runsScript = INTERPRETERS.test(program) || RUNNERS.test(program);
  const rewrites = REWRITING_NAME.test(`${program} ${runsScript && !isCode ? baseName(words[0] ?? "") : ""}`);
  if (rewrites || program === ANYWHERE || (isCode && WALKING_CODE.test(code))) return EVERYTHING;
  const named = [...words.slice(runsScript && !input ? 1 : 0), ...args.flatMap((arg) => arg.split("=").slice(1))];
  return { changes: named.filter((word) => /^[^\s?[{]+$/.test(word) && word !== ANYWHERE), doubts: [ANYWHERE] };
}

/** The effects beside those on `namedTargets`, with paths as they are written. */
function otherEffects(command: Command): Effects {
  const { program, args } = command;
  const changing = (changes: string[]): Effects => ({ changes, doubts: [] });
  const git = gitCall(command);
  if (git) return changing(gitTargets(git.verb, git.args));
  if (editsInPlace(command)) return changing(operands(args).filter(Boolean));
  if (/^(?:mv|rm|tee|unlink|cp)$/.test(program))
    return args.some((arg) => /^(?:-t$|--target)/.test(arg)) ? EVERYTHING : NONE;
  if (LOOKS.test(program) || LEAVES_FILES.test(program)) return actsByOption(command) ? EVERYTHING : NONE;
  const fixes = args.some((arg) => FIX_WORD.test(arg));
  const respaces = /^go(?:fmt|imports)$/.test(program) ? !args.includes("-r") : program === "go" && args[0] === "fmt";
  if (respaces) return fixes ? { changes: [], doubts: formatted(args) } : NONE;
  if (FORMATTERS.test(program) || CHECKERS.test(program))
    return fixes || FORMATTERS.test(program) ? changing(formatted(args)) : NONE;
  if (runsTests(command) || CHECK_TASK.test(taskOf(command) ?? "")) return fixes ? EVERYTHING : NONE;
  return unlisted(command);
}

export function effectsOf(command: Command): Effects {
  const directory = gitCall(command)?.directory ?? command.directory;
  // Some programs match patterns themselves, and some take `dir/...` or `:/` for a whole tree.
  const resolved = (word: string): string =>
    resolve(directory, word.replace(/\*\*\/|[?[{].*|\.\.\.$|^:.*/gs, ANYWHERE));
  const { changes, doubts } = otherEffects(command);
  return { changes: [...namedTargets(command), ...changes.map(resolved)], doubts: doubts.map(resolved) };
}

export function mayWrite(command: Command): boolean {
  const { changes, doubts } = effectsOf(command);
  return changes.length + doubts.length > 0;
}

export function onlyLooks(command: Command): boolean {
  const looks = LOOKS.test(command.program) || GIT_LOOKS.test(gitCall(command)?.verb ?? "");
  return looks && !mayWrite(command);
}
