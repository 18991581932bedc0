// The ledger's second step: cuts each section down to its part of the budget.
import { ends, lineEnds, start } from "../../../base/text.ts";
import { isUnfinished } from "../collect/plans.ts";
import { baseName, isAbsolute, mayBeSame } from "../paths.ts";
import {
  fileElements,
  GAP,
  HEADINGS,
  LINES,
  lineTokens,
  omittedLine,
  type Status,
  statusLines,
  total,
} from "../render/lines.ts";
import type { Ledger, Line, Process } from "../schema.ts";
import { Conversation } from "./conversation.ts";
import { fitFiles } from "./files.ts";
import { fitMessages } from "./messages.ts";
import { fitSteps, isProse, isStep } from "./steps.ts";

/** How sections share the room when each could use more. What one does not need goes to the others. */
const SHARES = {
  typed: 12,
  relayed: 12,
  steps: 40,
  files: 66,
  instructions: 8,
  notices: 1,
  plan: 5,
  tasks: 4,
  changed: 6,
  read: 1,
  names: 35,
};

type Section = keyof typeof SHARES;
type Headed = Section & keyof typeof HEADINGS;

/** Before any sharing, this much of the budget is there to keep every typed message. */
const TYPED_FIRST = 0.7;
/** Open work comes next, since a lost handle cannot be worked out again. It may take this much of the rest. */
const RUNNING_NEXT = 0.8;
/** Then relayed words. They come after typed messages because a tool could make up any number of them. */
const RELAYED_NEXT = 0.6;
/** A bare name tells little, so names get no more than this, however much is free. */
const MOST_FOR_NAMES = { share: 0.22, tokens: 3_000 };
/** Of each end of a text, in characters. What lies further in is not looked at. */
const ENDS = { user: 200_000, notice: 1_000, other: 30_000 };
const MAX_PATHS = 1_000;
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

/** The entries that fit in `room`, chosen in the order of `preferred` and returned in their own. */
function choose<T>(entries: T[], preferred: T[], line: (entry: T) => string, room: number): T[] {
  const chosen = new Set<T>();
  let left = room;
  for (const entry of preferred) {
    const tokens = chosen.has(entry) ? Infinity : lineTokens(line(entry));
    if (tokens > left) continue;
    chosen.add(entry);
    left -= tokens;
  }
  return entries.filter((entry) => chosen.has(entry));
}

/** Each entry once, where it last occurred. An entry without a key is like no other. */
function latest<T>(entries: T[], key: (entry: T) => string | undefined): T[] {
  const last = new Map(entries.map((entry, at) => [key(entry), at]));
  return entries.filter((entry, at) => key(entry) === undefined || last.get(key(entry)) === at);
}

/** Commands are cut short before any handle is dropped. */
function fitRunning(running: Process[], room: number): Process[] {
  const cutTo = (length: number): Process[] => running.map((entry) => ({ ...entry, text: start(entry.text, length) }));
  const cut = [cutTo(300), cutTo(60)].find((all) => total(all, LINES.running) <= room) ?? cutTo(24);
  return choose(cut, cut.toReversed(), LINES.running, room);
}

/** A command that was run again has a newer output. Two that were cut short may only start alike. */
function repeatKey({ kind, about = "", text }: Line): string | undefined {
  if (kind === "system" || kind === "notice") return text;
  return (kind === "command" || kind === "look") && !about.includes("…") ? about : undefined;
}

/** Each file in one list, once. Of two paths that may be one file, the proven change stays, and else the absolute path. */
function fileLists(ledger: Ledger): Pick<Ledger, "changed" | "read"> {
  const proven = new Set(ledger.changed.flatMap(({ path, perhaps }) => (perhaps ? [] : path)));
  const paths = [ledger.changed.map(({ path }) => path), ledger.read];
  const [written = [], read = []] = paths.map((all) => latest(all, String).slice(-MAX_PATHS));
  const byName = new Map<string, string[]>();
  const isFirst = (path: string): boolean => {
    const others = byName.get(baseName(path)) ?? [];
    if (others.some((other) => mayBeSame(other, path))) return false;
    byName.set(baseName(path), [...others, path]);
    return true;
  };
  const rank = (path: string): number => 2 * Number(proven.has(path)) + Number(isAbsolute(path));
  const distinct = (all: string[]): string[] => {
    const first = new Set(all.toSorted((a, b) => rank(b) - rank(a)).filter(isFirst));
    return all.filter((path) => first.has(path));
  };
  const removed = latest(ledger.changed, ({ path }) => path).filter((each) => each.removed);
  const changed = distinct(written).map((path) => ({
    path,
    ...(!proven.has(path) && { perhaps: true }),
    ...(removed.slice(-MAX_PATHS).some((each) => mayBeSame(each.path, path)) && { removed: true }),
  }));
  return { changed, read: distinct(read) };
}

/** The ledger with nothing in it twice, and no text of a length that no budget holds. */
function tidy(ledger: Ledger, budget: number): Ledger {
  const { tests } = ledger;
  const bounded = (line: Line): Line => {
    const length = ENDS[line.kind === "user" || line.kind === "notice" ? line.kind : "other"];
    return line.text.length > 2 * length ? { ...line, text: ends(line.text, length, ` ${GAP} `) } : line;
  };
  return {
    ...ledger,
    conversation: latest(ledger.conversation.map(bounded), repeatKey).sort((a, b) => a.item - b.item),
    tests: tests && {
      ...tests,
      about: start(tests.about ?? "", 200),
      text: lineEnds(tests.text, Math.min(200, Math.floor(budget / 8)), "\n…\n"),
    },
    plan: ledger.plan && { ...ledger.plan, text: ends(ledger.plan.text, ENDS.other, ` ${GAP} `) },
    ...fileLists(ledger),
  };
}

/** Cuts the working set down to `room`, and the calls with their output to as much again. */
export function fitOutput(ledger: Ledger, room: number): Ledger {
  const calls = ledger.conversation.filter((line) => isStep(line) && !isProse(line));
  const kept = fitSteps(calls, room);
  const fitted = new Map(calls.map((line, at) => [line, kept[at] ?? []]));
  return {
    ...ledger,
    conversation: ledger.conversation.flatMap((line) => fitted.get(line) ?? line),
    files: fitFiles(ledger, room),
  };
}

function fitPlan(plan: Ledger["plan"], room: number): Ledger["plan"] {
  const [line] = plan ? fitMessages([{ item: plan.item, kind: "notice", text: plan.text }], room) : [];
  return plan && line && { ...plan, text: line.text };
}

/** Cuts every section but the names down to its part of the budget. */
export function fit(whole: Ledger, budget: number): { ledger: Ledger; forNames: number } {
  const ledger = tidy(whole, budget);
  const { directory, branch, tests, plan, omitted } = ledger;
  const conversation = new Conversation(ledger);
  const heading = (section: keyof typeof HEADINGS): number => lineTokens(HEADINGS[section]) + 1;
  const need = <T>(section: keyof typeof HEADINGS, entries: T[], line: (entry: T) => string): number =>
    entries.length > 0 ? heading(section) + total(entries, line) : 0;

  const overhead =
    heading("conversation") +
    heading("outputs") +
    conversation.need("requests") +
    total(omitted ? [omitted] : [], omittedLine);
  const least = conversation.leastTyped;
  const first = Math.max(0, Math.min(least, Math.floor(budget * TYPED_FIRST) - overhead));
  const forOpenWork = (budget - overhead - first) * RUNNING_NEXT - heading("running");
  const running = fitRunning(ledger.running, forOpenWork);
  const fits = (status: Status): boolean =>
    total(statusLines(status), String) + total(running, LINES.running) <= forOpenWork;
  const status: Status = [
    { directory, branch, tests },
    { directory, branch },
  ].find(fits) ?? { directory };
  const taken = overhead + first + need("running", [...running.map(LINES.running), ...statusLines(status)], String);
  const forRelayed = Math.min(conversation.need("relayed"), Math.max(0, Math.floor((budget - taken) * RELAYED_NEXT)));
  const allNames =
    heading("names") + Object.keys(ledger.names).length * TOKENS_PER_NAME + ledger.defined.length * TOKENS_PER_FILE;
  const rooms = share(
    {
      typed: conversation.need("typed") - first,
      relayed: conversation.need("relayed") - forRelayed,
      steps: conversation.need("steps"),
      files: need("files", fileElements(ledger.files), String),
      instructions: conversation.need("instructions"),
      notices: least > first ? 0 : conversation.need("notices"),
      plan: need("plan", plan ? [plan] : [], LINES.plan),
      tasks: need("tasks", ledger.tasks, LINES.tasks),
      changed: need("changed", ledger.changed, LINES.changed),
      read: need("read", ledger.read, LINES.read),
      names: Math.min(allNames, Math.floor(budget * MOST_FOR_NAMES.share), MOST_FOR_NAMES.tokens),
    },
    Math.max(0, budget - taken - forRelayed),
  );
  const room = (section: Headed): number => rooms[section] - heading(section);
  const newest = <T>(section: Headed, entries: T[], line: (entry: T) => string, urgent: T[] = []): T[] =>
    choose(entries, [...urgent, ...entries.toReversed()], line, room(section));

  const fitted: Ledger = {
    ...ledger,
    ...conversation.fit({ ...rooms, typed: first + rooms.typed, relayed: forRelayed + rooms.relayed }),
    branch: status.branch,
    tests: status.tests,
    running,
    plan: plan && total([plan], LINES.plan) <= room("plan") ? plan : fitPlan(plan, room("plan")),
    files: fitFiles(ledger, room("files")),
    tasks: newest("tasks", ledger.tasks, LINES.tasks, ledger.tasks.filter(isUnfinished)),
    changed: newest("changed", ledger.changed, LINES.changed),
    read: newest("read", ledger.read, LINES.read),
  };
  return { ledger: fitted, forNames: rooms.names };
}
