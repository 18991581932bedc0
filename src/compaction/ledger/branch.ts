// The git branch, from the commands that name or change it.

import { ends } from "../../base/text.ts";
import type { Ledger } from "./schema.ts";
import { type Command, commandsIn, gitArgs } from "./shell.ts";

const DETACHED = "HEAD";
const SWITCHED = /^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '(\S{1,200})'/gm;
const CHECKED_OUT = [SWITCHED, /^(HEAD) is now at /gm];
const STATUS = [/^On branch (\S{1,200})$/gm, /^(HEAD) detached /gm];
const SHORT_STATUS = /^## (?:No commits yet on )?(\S{1,200}?)(?:\.\.\.\S.*| \(no branch\))?$/gm;
const COMMITTED = /^\[(?:detached (?=HEAD))?(\S{1,200})(?: \(root-commit\))? [\da-f]{7,40}\] /gm;
const LISTED = /^\* \(?([^\s(]{1,200})/gm;
const FIRST_LINE = /^([^\s:]{1,200})(?=\r?\n|$)/g;

/** How a command's output names the branch. A bare name counts only where nothing is printed before it. */
function patternsFor(command: Command, isFirst: boolean): RegExp[] {
  const [verb, ...args] = gitArgs(command);
  if (command.program === "gh") return command.args[1] === "checkout" ? CHECKED_OUT : [];
  if (/^(?:--show-current|--abbrev-ref HEAD)$/.test(args.join(" "))) return isFirst ? [FIRST_LINE] : [];
  if (verb === "status") return args.some((arg) => /^-s?bs?$|^--branch$/.test(arg)) ? [SHORT_STATUS] : STATUS;
  if (verb === "commit") return [COMMITTED, ...STATUS];
  if (verb === "branch") return [LISTED];
  return verb === "checkout" || verb === "switch" ? CHECKED_OUT : [];
}

/** Where a command that prints nothing known has gone. A checkout may be of a tag or a commit, so that is no branch. */
function destination(command: Command): string | undefined {
  const [verb, ...args] = gitArgs(command);
  const [name, ...more] = args.filter((arg) => !arg.startsWith("-"));
  const has = (option: RegExp): boolean => args.some((arg) => option.test(arg));
  if (verb === "switch") return !name || has(/^-d$|^--detach$/) ? DETACHED : name;
  if (verb !== "checkout") return undefined;
  if (has(/^-q?[bB]$/)) return name;
  return has(/^--(?:ours|theirs)?$|\.[a-zA-Z]*$/) || more.length > 0 ? undefined : DETACHED;
}

export function noteBranch(ledger: Ledger, item: number, script: string, output: string, failed: boolean): void {
  const commands = commandsIn(script).filter(({ program }) => program !== "cd");
  const text = ends(output, 4_000);
  const [said] = commands
    .flatMap((command, at) => patternsFor(command, at === 0))
    .flatMap((pattern) => [...text.matchAll(pattern)])
    .sort((a, b) => b.index - a.index);
  const stays = failed || /^(?:error|fatal):|^Updated \d+ path/m.test(text);
  const branch = said?.[1] ?? (stays ? undefined : commands.map(destination).findLast(Boolean));
  if (branch === DETACHED) delete ledger.branch;
  else if (branch && !branch.includes("$")) ledger.branch = { item, text: branch };
}
