// The ledger's third step: writes the text that the model reads, in two parts. The record holds no tool's output.

import { estimateTokens } from "../../tokens.ts";
import type { View } from "../../view.ts";
import { namesIn, readable } from "../collect/names.ts";
import { fit, fitOutput } from "../fit/index.ts";
import { fitStanding } from "../fit/standing.ts";
import { isAbsolute } from "../paths.ts";
import type { Ledger, Line, Standing } from "../schema.ts";
import {
  fileElements,
  HEADINGS,
  LINES,
  lineTokens,
  omittedLine,
  quoted,
  spoken,
  standingElement,
  statusLines,
  total,
} from "./lines.ts";
import { withoutRepeats } from "./unseen.ts";

const RELATIVE = "Relative paths start from the first working directory";
/** In items. */
const LONG_AGO = 60;

/** What else a rendering depends on. */
export interface Surroundings {
  /** What the model still sees verbatim. */
  visible?: View[];
  /** The numbers of the folded messages that stay whole, and of the items of the carrier. */
  requests?: number[];
  carrier?: number[];
  /** The most tokens for the working set, and as many for calls and their output. */
  forOutput?: number;
  /** The most tokens for standing instructions. */
  forStanding?: number;
}

/** `output` is all that came as a tool's output. */
export type Rendered = { record: string; output: string };

function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? [[heading, ...lines].join("\n")] : [];
}

/** All in one list, so that an answer follows its question, and a deed its request. */
function conversation({ conversation: lines, omitted }: Ledger): string[] {
  const texts = lines.map(spoken);
  return omitted
    ? texts.toSpliced(lines.findLastIndex(({ item }) => item <= omitted.item) + 1, 0, omittedLine(omitted))
    : texts;
}

function planSection({ plan }: Ledger, fromOutput: boolean): string[] {
  return section(HEADINGS.plan, plan && !!plan.fromOutput === fromOutput ? [LINES.plan(plan)] : []);
}

function recordSections(ledger: Ledger): string[] {
  const hasMoved = !!ledger.directory?.item;
  const files = (heading: string, paths: string[], lines: string[]): string[] =>
    section(hasMoved && !paths.every(isAbsolute) ? `${heading}. ${RELATIVE}` : heading, lines);
  return [
    ...planSection(ledger, false),
    ...section(HEADINGS.tasks, ledger.tasks.map(LINES.tasks)),
    ...files(
      HEADINGS.changed,
      ledger.changed.map(({ path }) => path),
      ledger.changed.map(LINES.changed),
    ),
    ...files(HEADINGS.read, ledger.read, ledger.read.map(LINES.read)),
    ...section(HEADINGS.conversation, conversation(ledger)),
  ];
}

function outputSections(ledger: Ledger): string[] {
  const { tests } = ledger;
  const calls = ledger.conversation.filter(({ item, kind }) => item !== tests?.item || kind !== tests.kind);
  return [
    ...planSection(ledger, true),
    ...section(HEADINGS.outputs, calls.map(quoted).filter(Boolean)),
    ...section(HEADINGS.running, [...ledger.running.map(LINES.running), ...statusLines(ledger)]),
    ...section(HEADINGS.files, fileElements(ledger.files)),
  ];
}

/** As many of the best names as fit, by the file that defines them. Those that the model sees anyway are left out. */
function index(ledger: Ledger, shown: string[], room: number): string[] {
  const seen = new Set(shown.flatMap((text) => [...namesIn(text).keys()]));
  const files = new Map(ledger.defined);
  const groups = new Map<string, string[]>();
  let left = room - lineTokens(HEADINGS.names);
  for (const name of Object.keys(ledger.names)) {
    if (seen.has(name) || !/^[\w.-]+$/.test(name)) continue;
    const file = files.get(name);
    const lead = file ? LINES.defined(file.split(/[\\/]/).slice(-3).join("/")) : "";
    // An estimate is rounded up and charges for the start of a line, which a word in a list does not pay.
    left -= estimateTokens(`${name} `) - 1.2 + (groups.has(lead) ? 0 : lineTokens(lead));
    if (left < 0) break;
    groups.set(lead, [...(groups.get(lead) ?? []), name]);
    for (const inner of namesIn(`${lead} ${name}`).keys()) seen.add(inner);
  }
  const lines = [...groups].sort(([a], [b]) => Number(!a) - Number(!b));
  return section(
    HEADINGS.names,
    lines.map(([lead, names]) => [lead, ...names].join(" ").trim()),
  );
}

/** Without a carrier there is no place for tools' output, and its room goes to the conversation. */
function withoutOutput(ledger: Ledger): Ledger {
  const conversation = ledger.conversation.map((line) => (quoted(line) ? { ...line, text: "…" } : line));
  const none = {
    files: [],
    running: [],
    names: {},
    defined: [],
    branch: undefined,
    tests: undefined,
    directory: undefined,
  };
  return { ...ledger, ...none, conversation, standing: ledger.standing.filter(({ via }) => via !== "tool") };
}

/** The conversation without what the items that stay show. Results that share a message with a request are folded all the same. */
function withoutKept({ conversation }: Ledger, requests: number[], carrier: number[]): Line[] {
  const stays = ({ item, kind }: Line): boolean =>
    requests.includes(item)
      ? kind === "user" || kind === "notice"
      : carrier.includes(item) && kind !== "relayed" && kind !== "notice";
  const textOf = (item: number): string =>
    conversation.find((line) => line.item === item && line.kind === "user")?.text ?? "";
  const marks = requests.map((item): Line => ({ item, kind: "request", text: textOf(item) }));
  // Only a line of changes that began before the carrier, and stands after it, has to say where it began.
  const first = carrier[0] ?? Infinity;
  const placed = ({ from, ...line }: Line): Line =>
    from && from < first && line.item > first ? { ...line, from } : line;
  return [...conversation.filter((line) => !stays(line)).map(placed), ...marks].sort((a, b) => a.item - b.item);
}

/** The ledger as Markdown: the standing instructions, and at most `budget` estimated tokens more. */
export function renderLedger(whole: Ledger, budget: number, surroundings: Surroundings = {}): Rendered {
  const { visible = [], requests = [], carrier = [], forOutput = budget, forStanding = Infinity } = surroundings;
  const shown = visible.flatMap((view) => view.parts.filter((part) => part.type !== "reasoning").map(readable));
  const tests = whole.tests && carrier.includes(whole.tests.item) ? { ...whole.tests, text: "" } : whole.tests;
  const newest = whole.conversation.at(-1)?.item ?? 0;
  const running = whole.running.map((process) => ({ ...process, isOld: newest - process.seen > LONG_AGO }));
  const folded = { ...whole, tests, running, conversation: withoutKept(whole, requests, carrier) };
  const ledger = fitOutput(withoutRepeats(carrier.length > 0 ? folded : withoutOutput(folded), shown), forOutput);
  const notes =
    total(ledger.standing, standingElement) > forStanding ? fitStanding(ledger.standing, forStanding) : ledger.standing;
  const standing = (keeps: (note: Standing) => boolean): string[] =>
    section(HEADINGS.standing, notes.filter(keeps).map(standingElement));
  const [rules, fetched] = [standing(({ via }) => via !== "tool"), standing(({ via }) => via === "tool")];
  for (let room = budget; room > 0; room = Math.floor(room * 0.97)) {
    const { ledger: fitted, forNames } = fit(ledger, room);
    const [record, output] = [recordSections(fitted), outputSections(fitted)];
    const left = room - total([...record, ...output], String);
    output.push(...index(ledger, [...shown, ...rules, ...fetched, ...record, ...output], Math.min(left, forNames)));
    if (total([...record, ...output], String) <= budget)
      return { record: [...rules, ...record].join("\n\n"), output: [...fetched, ...output].join("\n\n") };
  }
  return { record: rules.join(""), output: fetched.join("") };
}
