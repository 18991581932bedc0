// The ledger's first step: writes down what each event proves, with no regard to room.
import { clip } from "../../../base/text.ts";
import type { Event, Happened } from "../events.ts";
import { ANYWHERE, baseName, isNamed, mayBeSame, mayCover, resolve } from "../paths.ts";
import type { Ledger, Line } from "../schema.ts";
import { noteCommand, notePoll } from "./commands.ts";
import { noteActing, noteCall, noteChange } from "./conversation.ts";
import { noteEdit, unnumbered, withoutText } from "./edits.ts";
import { addExcerpt, doubtFiles, notePart, revise, voidFiles } from "./files.ts";
import { noteTasks } from "./plans.ts";
import { endProcess, findProcess, startProcess } from "./processes.ts";
import { noteRulesChanged, noteRulesRead, noteStanding } from "./standing.ts";

/** What collecting needs beside the events. */
export interface Collecting {
  /** The id of the checkpoint that is being made. */
  checkpoint: string;
  /** Matches the path of a file that holds a skill or a folder's rules. */
  rulesFile: RegExp;
}

type Of<Type extends Event["type"]> = Extract<Event, { type: Type }> & { item: number };

const SPEAKERS = { user: "user", agent: "reply", system: "system", client: "notice" } as const;
const MAX_SHOWN = 300;

function pathOf(ledger: Ledger, path: string): string {
  return resolve(ledger.directory?.path ?? "", clip(path, 1_000));
}

/** Skills and rules are in a section of their own, and in the working set only once the agent works on them. */
function isFollowed(ledger: Ledger, path: string, rulesFile: RegExp): boolean {
  return rulesFile.test(path) && !ledger.changed.some((each) => mayBeSame(each.path, path));
}

function noteRead(ledger: Ledger, { item, path, excerpts, whole }: Of<"read">, { rulesFile }: Collecting): void {
  ledger.read.push(path);
  if (rulesFile.test(path)) noteRulesRead(ledger, item, path, excerpts, whole);
  if (whole) revise(ledger, path, () => []);
  for (const lines of isFollowed(ledger, path, rulesFile) ? [] : excerpts)
    notePart(ledger, { item, path, ...lines, ...(whole && excerpts.length === 1 && { whole }) });
}

function noteQuoted(ledger: Ledger, { item, path, text, how }: Of<"quoted">, { rulesFile }: Collecting): void {
  if (how === "given") addExcerpt(ledger, { item, path, text, form: how, edited: [0] });
  else {
    ledger.read.push(path);
    if (rulesFile.test(path)) noteRulesRead(ledger, item, path, [{ text }], false);
    if (!isFollowed(ledger, path, rulesFile)) notePart(ledger, { item, path, text, form: how });
  }
}

function noteTouched(ledger: Ledger, { text, old, wholeLines }: Of<"touched">): void {
  ledger.files = ledger.files.flatMap((excerpt) => {
    if (text !== undefined && !text.includes(baseName(excerpt.path))) return [excerpt];
    if (!old?.trim()) return [];
    return withoutText(excerpt, { old: old.replaceAll("\r\n", "\n"), wholeLines, loose: true }).map(unnumbered);
  });
}

function noteEntered(ledger: Ledger, { item, directory }: Of<"entered">): void {
  const path = resolve("", directory);
  delete ledger.shellDirectory;
  if (path === ledger.directory?.path) return;
  delete ledger.branch;
  // The paths so far may start from a directory that was never named.
  if (!ledger.directory) voidFiles(ledger, (each) => resolve(path, each) !== each);
  ledger.directory = { path, ...(item > 0 && { item }) };
}

function noteDelegated(ledger: Ledger, { item, task, handle, onlyReads }: Of<"delegated">): void {
  const text = clip(task, 120);
  ledger.conversation.push({ item, kind: "report", about: text, text: "" });
  doubtFiles(ledger, item, () => !onlyReads);
  if (handle) startProcess(ledger, { item, text, ...handle, onlyReads });
}

function noteReported(ledger: Ledger, { item, id, text }: Of<"reported">): void {
  const { conversation } = ledger;
  const agent = findProcess(ledger, id);
  endProcess(ledger, agent);
  doubtFiles(ledger, item, () => id !== undefined && !agent?.onlyReads);
  const last = conversation.at(-1);
  const report = text.trim();
  if (id === undefined && last?.kind === "report" && last.item === item && !last.text) last.text = report;
  else if (report && !conversation.some((line) => line.kind === "report" && line.text === report))
    conversation.push({ item, kind: "report", about: agent?.text, text: report });
}

function note(ledger: Ledger, event: Happened, collecting: Collecting): void {
  const { item } = event;
  const say = (kind: Line["kind"], text: string, more?: Partial<Line>): void =>
    void ledger.conversation.push({ item, kind, text, ...more });
  switch (event.type) {
    case "said":
      say(
        SPEAKERS[event.speaker],
        event.speaker === "user" ? event.text : event.text.trim(),
        event.media ? { media: event.media } : {},
      );
      break;
    case "answered":
      say("reply", clip(event.question, 1_300));
      say("user", event.text);
      break;
    case "relayed":
      say("relayed", event.text);
      break;
    case "interrupted":
      say("interrupt", "");
      break;
    case "loaded":
      noteStanding(ledger, {
        ...event,
        via: event.via === "tool" || event.via === "system" ? event.via : "client",
      });
      break;
    case "entered":
      noteEntered(ledger, event);
      break;
    case "read":
      noteRead(ledger, event, collecting);
      break;
    case "quoted":
      noteQuoted(ledger, event, collecting);
      break;
    case "edited":
      noteEdit(ledger, item, event.path, event.change);
      noteChange(ledger, item, event.path);
      ledger.shown = ledger.shown.filter(({ path }) => !mayBeSame(path, event.path));
      noteRulesChanged(ledger, item, event.path);
      break;
    case "touched":
      noteTouched(ledger, event);
      break;
    case "ran":
      for (const read of noteCommand(ledger, item, event, event.via === "user"))
        note(ledger, { ...read, item, via: "tool" }, collecting);
      break;
    case "polled":
      notePoll(ledger, item, event);
      break;
    case "surveyed":
      for (const { id } of ledger.running.filter((process) => !event.text.includes(process.id)))
        notePoll(ledger, item, { type: "polled", id, output: "", outcome: "unseen" });
      break;
    case "planned":
      ledger.plan = event.text ? { item, text: event.text, ...(event.fromOutput && { fromOutput: true }) } : undefined;
      break;
    case "listed":
      noteTasks(ledger, event.tasks, event.merge);
      break;
    case "delegated":
      noteDelegated(ledger, event);
      break;
    case "reported":
      noteReported(ledger, event);
      break;
    case "shown": {
      const { key, call, path } = event;
      const others = ledger.shown.filter((each) => each.key !== key).slice(1 - MAX_SHOWN);
      ledger.shown = [...others, { key, path, item, call, checkpoint: collecting.checkpoint }];
      break;
    }
    case "other":
      noteCall(ledger, {
        item,
        kind: event.looks ? "look" : "call",
        about: event.label,
        output: event.output,
        outcome: event.outcome,
      });
      break;
    case "pointed":
      break;
  }
}

export function collect(ledger: Ledger, event: Happened, collecting: Collecting): void {
  if (event.via === "tool") noteActing(ledger);
  const resolved = "path" in event ? { ...event, path: pathOf(ledger, event.path) } : event;
  if (!("path" in resolved) || isNamed(resolved.path)) note(ledger, resolved, collecting);
  else if (resolved.type === "edited" && "path" in event) {
    voidFiles(ledger, (path) => mayCover(resolved.path, path));
    noteChange(ledger, event.item, `${ANYWHERE}/${baseName(event.path)}`);
  }
}
