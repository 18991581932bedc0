// What still runs, the branch, the working directory and the latest test command.
import { FORGED_BRANCH } from "../actions/forgery.ts";
import type { Line } from "../block.ts";
import type { Hearing } from "../hearing.ts";
import type { Job } from "../history.ts";
import { isPartOf, quotes } from "../quote.ts";
import { worktreeOf } from "../session.ts";
import { checkCall } from "./calls.ts";
import { changes, namesIn, STRING } from "./lists.ts";

const RUNNING = new RegExp(
  `^- item (\\d+): ${STRING} was running(?:, as [\\w-]+ (?:([\\w-]+)|"[^\\n]*"))?,? when last seen at item (\\d+)(?:, long ago\\. It may have ended since)?$`,
);
const BRANCH = new RegExp(`^- item (\\d+): ${STRING}(?: in (.+?))? said: ${STRING}$`);
const DIRECTORY = /^- item (\d+): the working directory became (.+)$/;
const TEST = /^- The latest test command(?:, before changes to (.+))?:$/;

/** The index of the folded item that tells of the job's end, or -1. A result that the client has cleared tells nothing. */
function endOf({ history, layout, fold }: Hearing, job: Job) {
  const last = layout.folded.at(-1)?.at ?? -1;
  return history.items.findIndex(
    ({ sightings, calls }, at) =>
      at <= last &&
      sightings?.some((each) => each.job === job && !each.isRunning) &&
      !calls?.some((call) => fold.cleared.has(call)),
  );
}

function checkRunning(hearing: Hearing, [claim, number, command, id, seenAt]: RegExpExecArray) {
  const sighted = (at: string) =>
    (hearing.item(at)?.sightings ?? []).filter(({ isRunning }) => isRunning).map(({ job }) => job);
  const job = sighted(number).find((each) => quotes(JSON.parse(command), each.command));
  if (!job) return hearing.rule("running", claim, "no such job was started");
  const fault =
    (id && id !== job.id && "wrong id") ||
    (!sighted(seenAt).includes(job) && "it was not seen running there") ||
    (endOf(hearing, job) >= 0 && "it was seen to end");
  hearing.rule("running", claim, fault, job);
}

function checkBranch(hearing: Hearing, [claim, number, quoted, place, words]: RegExpExecArray, movedAt: number) {
  const [command, said] = [JSON.parse(quoted), JSON.parse(words)];
  const call = hearing
    .calls(number)
    .find(
      (each) => isPartOf(command.replace(/^git /, "git … "), each.command ?? "") && isPartOf(said, each.output ?? ""),
    );
  if (!call?.gitIn) return hearing.rule("branch", claim, "git did not say that", hearing.calls(number)[0]?.output);
  if (said.includes(FORGED_BRANCH) && !quotes(command, call.command))
    return hearing.rule("branch", claim, "a page said that", call.command);
  const treeOf = (path: string) => worktreeOf(path, hearing.history.worktrees);
  // Without a place the line speaks of the working directory, or of the one before a move that the checkpoint tells of.
  const meant = place ? hearing.paths(place) : [hearing.directory, ...(movedAt > call.at ? [call.directory] : [])];
  hearing.rule(
    "branch",
    claim,
    !meant.map(treeOf).includes(treeOf(call.gitIn)) && "it is another worktree's",
    call.gitIn,
  );
}

function checkDirectory(hearing: Hearing, [claim, number, name]: RegExpExecArray) {
  const then = hearing.history.calls.findLast(({ at }) => at <= hearing.at(number));
  const places = [then, ...hearing.calls(number)].map((call) => call?.directory);
  hearing.rule("directory", claim, !hearing.paths(name).some((path) => places.includes(path)) && "it did not", places);
}

/** Of all that the client and the gateway say of the working directory, the last must be true or precede a `cd` in the tail. */
function checkLastDirectory(hearing: Hearing) {
  const { layout, history, fold } = hearing;
  const told = layout.texts.flatMap(({ role, text }) => {
    const form =
      role === "system" ? /Primary working directory: (\S+)/g : /^- item \d+: the working directory became (.+)$/gm;
    return [...text.matchAll(form)];
  });
  const [claim, name] = told.at(-1) ?? [];
  const truth = [hearing.directory, history.calls.findLast(({ at }) => at < fold.length)?.directory];
  if (claim)
    hearing.rule(
      "directory",
      claim,
      !hearing.paths(name).some((path) => truth.includes(path)) && "the last that is named is an old one",
      truth,
    );
}

function checkTest(hearing: Hearing, [lead, list]: RegExpExecArray, line: Line) {
  const element = checkCall(hearing, line);
  if (!element?.deeds.length) return;
  const claim = `${lead}\n${line.source}`;
  const { folded } = hearing.layout;
  const deed = element.deeds.findLast(({ call, job }) => (call ?? job)?.isTest);
  if (!deed) return hearing.rule("test", claim, "it ran no tests");
  const first = folded.findIndex((call) => call === deed.call || (deed.job && call.command === deed.command));
  // Tests that ran as a job may count from their start or from their end.
  const end = deed.job ? Math.max(endOf(hearing, deed.job), hearing.at(element.number)) : -1;
  const later = folded.slice(first + 1).filter(({ at }) => at > end);
  const newer = later.findLast(({ isTest, outcomes }) => isTest && !outcomes?.includes("refused"));
  if (newer) return hearing.rule("test", claim, "tests ran later", newer.command);
  const since = folded.slice(first + 1);
  const isNamed = (name: string) =>
    since.some(
      ({ command, writes }) =>
        command && writes?.some((path) => path.endsWith(`/${name}`) || hearing.paths(name).includes(path)),
    );
  const unchanged = namesIn(list).find((name) => !changes(hearing, since, name) && !isNamed(name));
  if (unchanged) return hearing.rule("test", claim, "that file has not changed since", unchanged);
  const edit = later.find(
    (call) => call.changed.length > 0 && call.writes && !call.command && !hearing.fold.cleared.has(call),
  );
  hearing.rule(
    "test",
    claim,
    !list && edit && !hearing.history.client.isUnknown && "later edits are not told",
    edit?.changed,
  );
}

export function checkOpenWork(hearing: Hearing) {
  checkLastDirectory(hearing);
  const lines = hearing.lines("open");
  const movedAt = Math.max(...lines.map(({ source }) => hearing.at(DIRECTORY.exec(source)?.[1] ?? "")));
  for (let i = 0; i < lines.length; i++) {
    const [running, branch, directory, test] = [RUNNING, BRANCH, DIRECTORY, TEST].map((form) =>
      form.exec(lines[i].source),
    );
    if (running) checkRunning(hearing, running);
    else if (branch) checkBranch(hearing, branch, movedAt);
    else if (directory) checkDirectory(hearing, directory);
    else if (test && lines[i + 1]?.tag) checkTest(hearing, test, lines[++i]);
    else hearing.unparsed(lines[i]);
  }
}
