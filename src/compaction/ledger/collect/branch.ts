// Quotes the line in which git last named the branch. A command that may have left that branch ends the quotation.
import { ends } from "../../../base/text.ts";
import { isAbsolute, isNamed } from "../paths.ts";
import type { Ledger } from "../schema.ts";
import { type Command, gitCall, operands } from "./shell/parse.ts";

const SWITCHED = /^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '(\S{1,200})'$/gm;
const STATUS = /^On branch (\S{1,200})$/gm;
const SHORT_STATUS = /^## (?:No commits yet on )?(\S{1,200}?)(?:\.\.\.\S.{0,200})?$/gm;
const COMMITTED = /^\[(\S{1,200})(?: \(root-commit\))? [\da-f]{7,40}\]/gm;
const LISTED = /^\* ([^\s(]{1,200})$/gm;
const WHOLE_OUTPUT = /^(?!HEAD\s*$)([^\s:]{1,200})(?=\s*$)/g;
/** The programs that print no file's text, which could hold any of those lines. */
const QUIET = /^(?:git|cd|true|ls|pwd|wc|head|tail|sleep)$/;

function patternFor(command: Command, isAlone: boolean): RegExp | undefined {
  const { verb, args = [] } = gitCall(command) ?? {};
  if (/^(?:--show-current|--abbrev-ref HEAD)$/.test(args.join(" "))) return isAlone ? WHOLE_OUTPUT : undefined;
  if (verb === "status") return args.some((arg) => /^-s?bs?$|^--branch$/.test(arg)) ? SHORT_STATUS : STATUS;
  if (verb === "commit") return COMMITTED;
  if (verb === "branch") return LISTED;
  return verb === "checkout" || verb === "switch" ? SWITCHED : undefined;
}

function mayMove(command: Command): boolean {
  const { verb = "", args = [] } = gitCall(command) ?? {};
  if (command.program === "gh") return command.args.some((arg) => arg === "checkout" || arg === "merge");
  if (verb === "branch") return args.some((arg) => /^(?:-[mM]|--move)$/.test(arg));
  if (verb === "stash") return operands(args)[0] === "branch";
  return /^(?:switch|rebase|bisect|symbolic-ref)$/.test(verb) || (verb === "checkout" && !args.includes("--"));
}

export function noteBranch(ledger: Ledger, item: number, commands: Command[], output: string): void {
  const moved = commands.findLastIndex(mayMove);
  if (moved >= 0) delete ledger.branch;
  const directories = new Set(commands.flatMap((command) => gitCall(command)?.directory ?? []));
  const [directory = ""] = directories;
  const home = ledger.directory?.path ?? "";
  const mayBeHome = isNamed(directory) && (directory === home || (home === "" && isAbsolute(directory)));
  const printsFile = ({ program, args }: Command): boolean =>
    !QUIET.test(program) && !(program === "echo" && args.every(isNamed));
  if (directories.size !== 1 || !mayBeHome || commands.some(printsFile)) return;
  const text = ends(output, 4_000);
  const isAlone = commands.filter(({ program }) => program !== "cd").length === 1;
  const said = commands.slice(Math.max(moved, 0)).flatMap((command) => {
    const pattern = patternFor(command, isAlone);
    return [...(pattern ? text.matchAll(pattern) : [])].map(([line, name]) => ({ command, line, name }));
  });
  const last = said.at(-1);
  if (!last || said.some(({ name }) => name !== last.name)) return;
  // What names a branch before a quiet move looks like what names one after it.
  if (moved > 0 && commands.slice(0, moved).some((each) => patternFor(each, false) === patternFor(last.command, false)))
    return;
  const { verb, args = [] } = gitCall(last.command) ?? {};
  const command = ["git", verb, ...(last.line === last.name ? args : [])].join(" ");
  ledger.branch = { item, command, text: last.line, ...(directory !== home && { directory }) };
}
