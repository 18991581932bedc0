import { start } from "../../base/text.ts";
import { fitFiles } from "./fit-files.ts";
import { fitSteps } from "./fit-steps.ts";
import {
  ANSWERS_NOTICE,
  choose,
  fileElements,
  HEADINGS,
  LINES,
  latest,
  lineTokens,
  omittedLine,
  statusLines,
  total,
} from "./lines.ts";
import { distinct, fitNotes, fitSaid, leastForTyped, shorten, workingRequest } from "./notes.ts";
import { isProse } from "./pieces.ts";
import { isUnfinished } from "./plans.ts";
import type { Answer, Ledger, Note, Process, Step } from "./schema.ts";

/** How sections share the room when each could use more. What one does not need goes to the others. */
const SHARES = {
  typed: 12,
  answers: 12,
  steps: 40,
  files: 66,
  instructions: 8,
  injected: 1,
  plan: 5,
  tasks: 4,
  changed: 6,
  read: 1,
  names: 35,
};

type Section = keyof typeof SHARES;

/** Before any sharing, this much of the budget is there to keep every typed message. */
const TYPED_FIRST = 0.7;
/** Open work comes next, since a lost handle cannot be worked out again. It may take this much of the rest. */
const RUNNING_NEXT = 0.8;
/** Then answers. They come after typed messages because a tool could make up any number of them. */
const ANSWERS_NEXT = 0.6;
/** A bare name tells little, so names get no more than this, however much is free. */
const MOST_FOR_NAMES = { share: 0.22, tokens: 3_000 };
const LONGEST_INJECTED = 2_000;
const TOKENS_PER_NAME = 6;
const TOKENS_PER_FILE = 16;

function share(needs: Record<Section, number>, budget: number): Record<Section, number> {
  const sections = (Object.keys(SHARES) as Section[]).sort((a, b) => needs[a] / SHARES[a] - needs[b] / SHARES[b]);
  const rooms = { ...needs };
  let left = budget;
  let shares = sections.reduce((sum, section) => sum + SHARES[section], 0);
  for (const section of sections) {
    rooms[section] = Math.min(needs[section], Math.floor((left * SHARES[section]) / shares));
    left -= rooms[section];
    shares -= SHARES[section];
  }
  return rooms;
}

/** Commands are cut short before any handle is dropped. */
function fitRunning(running: Process[], room: number): Process[] {
  const cutTo = (length: number): Process[] => running.map((entry) => ({ ...entry, text: start(entry.text, length) }));
  const cut = [cutTo(300), cutTo(60)].find((all) => total(all, LINES.running) <= room) ?? cutTo(24);
  return choose(cut, cut.toReversed(), LINES.running, room);
}

/** Questions are cut short before any answer is. */
function fitAnswers(answers: Answer[], room: number): Answer[] {
  if (total(answers, LINES.answers) <= room) return answers;
  const brief = answers.map((answer) => ({ ...answer, to: start(answer.to, 160) }));
  return fitSaid(brief, LINES.answers, room);
}

function tidy(ledger: Ledger, budget: number): Ledger {
  const cut = <T extends Note>(notes: T[], length = budget * 8): T[] => notes.map((note) => shorten(note, length));
  const changed = new Set(ledger.changed);
  // A command that was run again has a newer output. Two that were cut short may only start alike.
  const key = ({ item, kind, about = "", text }: Step): string =>
    (kind === "command" || kind === "look") && !about.includes("…") ? about : `${item}${about}${text}`;
  const { tests } = ledger;
  return {
    ...ledger,
    typed: cut(ledger.typed).sort((a, b) => a.item - b.item),
    answers: ledger.answers && cut(ledger.answers),
    steps: ledger.steps && latest(cut(ledger.steps), key),
    tests: tests && shorten({ ...tests, about: start(tests.about ?? "", 200) }, Math.min(400, Math.floor(budget / 4))),
    instructions: distinct(cut(ledger.instructions)),
    injected: distinct(cut(ledger.injected, LONGEST_INJECTED)),
    plan: ledger.plan && shorten(ledger.plan, budget * 8),
    tasks: ledger.tasks.filter((task) => task.status !== "deleted"),
    changed: latest(ledger.changed, String),
    read: latest(ledger.read, String).filter((path) => !changed.has(path)),
  };
}

/** Cuts the working set down to `room`, and the calls with their output to as much again. */
export function fitOutput(ledger: Ledger, room: number): Ledger {
  const { steps = [] } = ledger;
  const calls = fitSteps(
    steps.filter((step) => !isProse(step)),
    room,
  );
  return {
    ...ledger,
    steps: [...steps.filter(isProse), ...calls].sort((a, b) => a.item - b.item),
    files: fitFiles(ledger, room),
  };
}

/** Cuts every section but the names down to its part of the budget. */
export function fit(whole: Ledger, budget: number): { ledger: Ledger; forNames: number } {
  const tidied = tidy(whole, budget);
  const {
    plan: wholePlan,
    answers: allAnswers = [],
    running: allRunning = [],
    steps = [],
    files = [],
    branch,
    tests,
    ...ledger
  } = tidied;
  const plans = wholePlan ? [wholePlan] : [];
  const heading = (section: keyof typeof HEADINGS): number => lineTokens(HEADINGS[section]) + 1;
  const need = <T>(section: keyof typeof HEADINGS, entries: T[], line: (entry: T) => string): number =>
    entries.length > 0 ? heading(section) + total(entries, line) : 0;

  const notices = [omittedLine(ledger.omitted), ...(allAnswers.length > 0 ? [ANSWERS_NOTICE] : [])];
  const overhead = heading("typed") + total(notices, String);
  const request = workingRequest(ledger.typed);
  const least = overhead + leastForTyped(ledger.typed, LINES.typed, request);
  const first = Math.min(least, Math.floor(budget * TYPED_FIRST));
  const forOpenWork = (budget - first) * RUNNING_NEXT - heading("running");
  const running = fitRunning(allRunning, forOpenWork);
  const fits = (status: Partial<Ledger>): boolean =>
    total(statusLines(status), String) + total(running, LINES.running) <= forOpenWork;
  const status = [{ branch, tests }, { branch }].find(fits) ?? {};
  const taken = first + need("running", [...running.map(LINES.running), ...statusLines(status)], String);
  const forAnswers = Math.min(total(allAnswers, LINES.answers), Math.floor((budget - taken) * ANSWERS_NEXT));
  const rooms = share(
    {
      typed: Math.max(0, overhead + total(ledger.typed, LINES.typed) - first),
      answers: total(allAnswers, LINES.answers) - forAnswers,
      steps: total(steps, LINES.steps),
      files: need("files", fileElements(files), String),
      instructions: need("instructions", ledger.instructions, LINES.instructions),
      injected: least > first ? 0 : need("injected", ledger.injected, LINES.injected),
      plan: need("plan", plans, LINES.plan),
      tasks: need("tasks", ledger.tasks, LINES.tasks),
      changed: need("changed", ledger.changed, LINES.changed),
      read: need("read", ledger.read, LINES.read),
      names: Math.min(
        heading("names") +
          Object.keys(ledger.names).length * TOKENS_PER_NAME +
          (ledger.defined?.length ?? 0) * TOKENS_PER_FILE,
        Math.floor(budget * MOST_FOR_NAMES.share),
        MOST_FOR_NAMES.tokens,
      ),
    },
    budget - taken - forAnswers,
  );
  const room = (section: Section & keyof typeof HEADINGS): number => rooms[section] - heading(section);
  const newest = <T>(
    section: Section & keyof typeof HEADINGS,
    entries: T[],
    line: (entry: T) => string,
    urgent: T[] = [],
  ): T[] => choose(entries, [...urgent, ...entries.toReversed()], line, room(section));

  const typed = fitSaid(ledger.typed, LINES.typed, first + rooms.typed - overhead, request);
  const answers = fitAnswers(allAnswers, forAnswers + rooms.answers);
  const [plan] = fitNotes(plans, LINES.plan, room("plan"));
  const unfinished = ledger.tasks.filter(isUnfinished);
  const fitted = {
    ...ledger,
    ...status,
    ...(plan && { plan }),
    ...(answers.length > 0 && { answers }),
    ...(running.length > 0 && { running }),
    typed,
    omitted: ledger.omitted + ledger.typed.length - typed.length + allAnswers.length - answers.length,
    steps: fitSteps(steps, rooms.steps),
    files: fitFiles(tidied, room("files")),
    instructions: fitSaid(ledger.instructions, LINES.instructions, room("instructions")),
    injected: fitNotes(ledger.injected, LINES.injected, room("injected")),
    tasks: newest("tasks", ledger.tasks, LINES.tasks, unfinished),
    changed: newest("changed", ledger.changed, LINES.changed),
    read: newest("read", ledger.read, LINES.read),
  };
  return { ledger: fitted, forNames: rooms.names };
}
