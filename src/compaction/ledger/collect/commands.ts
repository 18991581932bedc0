// What a shell command proves: a line of the conversation, copies of files that are void or new, the branch and the tests.
import { start } from "../../../base/text.ts";
import type { Event, Handle, Outcome, Ran } from "../events.ts";
import { ANYWHERE, baseName, isNamed, mayCover, resolve } from "../paths.ts";
import type { Ledger } from "../schema.ts";
import { noteBranch } from "./branch.ts";
import { noteCall, withoutColours } from "./conversation.ts";
import { doubtFiles, voidFiles } from "./files.ts";
import { endProcess, findProcess, startProcess } from "./processes.ts";
import { effectsOf, namedTargets, onlyLooks, removedTargets, runsTests } from "./shell/effects.ts";
import { type Command, operands, readScript, type Script } from "./shell/parse.ts";
import { printedFiles } from "./shell/printed.ts";
import { noteRulesChanged } from "./standing.ts";

const COMMAND_CHARACTERS = 1_500;
const MAX_NAMED = 20;
/** Builds and tests write these, without naming them. */
const GENERATED = /(?:^|\/)(?:dist|build|target|out|coverage|tmp)\/[^/]*$|\.(?:log|snap|lock|out|sum)$|-lock\.\w+$/;
/** A check or a commit hook says that it has rewritten files. */
const REWROTE =
  /\b(?:fixed|(?:re)?formatted) [1-9]\d* files?|\b[1-9]\d* files? (?:re)?formatted|files were modified|lint-staged/i;
const CD_FAILED = /\bcd: .{0,300}(?:no such file|not a directory|permission denied)/i;

function noteEffects(ledger: Ledger, item: number, commands: Command[], output: string): void {
  if (commands.every(onlyLooks)) return;
  const effects = commands.map(effectsOf);
  const covering = (targets: string[]) => (path: string) => targets.some((target) => mayCover(target, path));
  const [changes, doubts] = [effects.flatMap((each) => each.changes), effects.flatMap((each) => each.doubts)];
  // The code that an unlisted program is given may name its files anywhere.
  const code = doubts.includes(ANYWHERE)
    ? commands.flatMap(({ input, args }) => [input, ...args.filter((arg) => /[\s(]/.test(arg))]).join("\n")
    : "";
  voidFiles(ledger, (path) => GENERATED.test(path) || covering(changes)(path) || code.includes(baseName(path)));
  doubtFiles(ledger, item, covering(REWROTE.test(output) ? [ANYWHERE] : doubts));
}

function noteTargets(ledger: Ledger, item: number, commands: Command[]): void {
  const targets = commands.flatMap((command) => {
    const removed = new Set(removedTargets(command));
    return namedTargets(command).map((path) => ({ path, perhaps: true, ...(removed.has(path) && { removed: true }) }));
  });
  for (const target of targets.filter(({ path }) => path && isNamed(path)).slice(0, MAX_NAMED)) {
    ledger.changed.push(target);
    noteRulesChanged(ledger, item, target.path);
  }
}

function noteLine(
  ledger: Ledger,
  item: number,
  source: string,
  commands: Command[],
  { byUser, ...result }: { output: string; outcome?: Outcome; byUser?: boolean },
): void {
  const tests = commands.filter(runsTests);
  const isTests = tests.some(({ isSubstituted }) => !isSubstituted);
  const about = `${byUser ? "The user ran: " : ""}$ ${start(source.trim(), COMMAND_CHARACTERS)}`;
  const line = noteCall(ledger, {
    item,
    kind: commands.length > 0 && commands.every(onlyLooks) ? "look" : "command",
    about,
    ...result,
    isTests,
  });
  if (isTests && result.outcome !== "unseen") ledger.tests = { ...line, since: [] };
  // A program that is not listed may run tests too.
  else if (
    tests.length > 0 ||
    commands.some((each) => effectsOf(each).doubts.length > 0 && /test|spec/.test(`${each.program} ${each.args}`))
  )
    delete ledger.tests;
}

/** Word of a process that a command has started. */
export function notePoll(
  ledger: Ledger,
  item: number,
  { id, output, outcome, handle }: Extract<Event, { type: "polled" }>,
): void {
  const process = findProcess(ledger, id);
  if (!process) return;
  Object.assign(process, { seen: item }, handle);
  if (outcome) endProcess(ledger, process);
  if (process.directory === undefined) {
    doubtFiles(ledger, item, () => !process.onlyReads);
    return;
  }
  const { commands } = readScript(process.text, process.directory);
  noteEffects(ledger, item, commands, output);
  if (!outcome) return;
  const { tests } = ledger;
  noteLine(ledger, item, process.text, commands, { output, outcome });
  // The tests ran on the files as they were when the process began, and a later test command stays the latest.
  if (tests && ledger.tests && tests.item >= process.item)
    ledger.tests = tests.item > process.item ? tests : { ...ledger.tests, since: tests.since };
}

/** The shell's own way to leave a process running: `&`, and then the pid is printed, with no wait for it. */
function detached(source: string, commands: Command[], output: string): Handle | undefined {
  const isLeft =
    commands.some(({ isBackground }) => isBackground) &&
    !commands.some(({ program }) => /^(?:wait|p?kill)$/.test(program));
  const id =
    isLeft &&
    /echo [^;&|\n]{0,40}\$!"?\s*$/.test(source.slice(-60)) &&
    /(?<!\d)(\d{2,7})\)?\s*$/.exec(output.slice(-40))?.[1];
  return id ? { kind: "pid", id } : undefined;
}

function noteKills(ledger: Ledger, item: number, commands: Command[]): void {
  const kills = commands.filter(
    ({ program, args }) =>
      program === "kill" && args.every((arg) => /^(?:\d+|-(?:9|15|2|(?:SIG)?(?:TERM|KILL|INT)))$/.test(arg)),
  );
  for (const id of kills.flatMap(({ args }) => operands(args))) {
    if (findProcess(ledger, id)?.kind === "pid")
      notePoll(ledger, item, { type: "polled", id, output: "", outcome: "stopped" });
  }
}

/** Follows a shell whose directory lasts. Of a script that did not succeed, only a `cd` at its very start is known to have run. */
function noteMove(ledger: Ledger, item: number, { keepsDirectory, outcome, handle }: Ran, script: Script): void {
  if (!keepsDirectory || handle || (keepsDirectory === "shell" && outcome === "failed")) return;
  const isEarly =
    outcome === "failed" && script.commands.slice(1).every(({ directory }) => directory === script.directory);
  const path = (outcome ?? "succeeded") === "succeeded" || isEarly ? script.directory : ANYWHERE;
  if (keepsDirectory === "shell") ledger.shellDirectory = path;
  else Object.assign(ledger, { directory: { path, item }, branch: undefined });
}

/** Notes a command, and returns the events for the files that it has printed. */
export function noteCommand(ledger: Ledger, item: number, ran: Ran, byUser: boolean): Event[] {
  const { command: source, outcome, unverified } = ran;
  const output = withoutColours(ran.output);
  const shell = ledger.shellDirectory ?? ledger.directory?.path ?? "";
  const directory = ran.directory === undefined ? shell : resolve(shell, ran.directory);
  const script = readScript(source, directory);
  const isLost = CD_FAILED.test(output);
  const commands = isLost ? script.commands.map((command) => ({ ...command, directory: ANYWHERE })) : script.commands;
  const succeeded = (outcome ?? "succeeded") === "succeeded";
  if (outcome === "refused") {
    noteLine(ledger, item, source, [], { output, outcome });
    return [];
  }
  const isOwn = ({ program, writes }: Command): boolean => writes.length === 0 && !!ran.ownPrograms?.includes(program);
  noteEffects(
    ledger,
    item,
    commands.filter((command) => !isOwn(command)),
    output,
  );
  const reads = ran.handle ? [] : printedFiles(commands, unverified ? { ...ran, stretches: [ran.output] } : ran);
  const isOnlyRead =
    reads.length > 0 && reads.every(({ excerpts }) => excerpts.length > 0) && commands.every(onlyLooks);
  if (!isOnlyRead)
    noteLine(ledger, item, source, commands, {
      output: reads.some(({ excerpts }) => excerpts.length > 0) ? "" : output,
      outcome,
      byUser,
    });
  noteTargets(ledger, item, commands);
  noteBranch(ledger, item, commands, unverified || isLost ? "" : output);
  if (script.directory !== shell) noteMove(ledger, item, ran, isLost ? { commands, directory: ANYWHERE } : script);
  const handle = ran.handle ?? (succeeded ? detached(source, commands, output) : undefined);
  if (handle) startProcess(ledger, { item, text: start(source.trim(), COMMAND_CHARACTERS), directory, ...handle });
  if (succeeded && !output.includes("kill: ")) noteKills(ledger, item, commands);
  if (!unverified) return succeeded ? reads : [];
  return reads.length === 1 && isOnlyRead
    ? reads.map(({ path }) => ({ type: "quoted", path, text: ran.output, how: "returned" }))
    : [];
}
