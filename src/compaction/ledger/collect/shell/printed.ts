// The lines of files in what a script has printed. An output is taken apart only where its lines prove the parts.
import type { Event, Lines, Ran } from "../../events.ts";
import { isNamed, resolve } from "../../paths.ts";
import { mayWrite } from "./effects.ts";
import { type Command, operands } from "./parse.ts";

type Read = Extract<Event, { type: "read" }>;

/** What one pipeline prints: at most `count` lines, from line `from` of a file. Either is undefined where it is not known. */
interface Part {
  path?: string;
  from?: number;
  count?: number;
  isNumbered?: boolean;
}

const SILENT = /^(?:cd|true|export|set|sleep|mkdir|touch|chmod|mv|cp|rm)$/;
const NUMBERED = /^ {0,8}(\d{1,7})(?:\t|$)/;
const COMPLAINT = /^(?:\S{0,20}sh: .{0,20})?(?:cat|sed|head|tail|nl|cd|mv|cp|rm|mkdir|Get-Content) ?: /m;
const UNKNOWN: Part[] = [{}];

/** The ranges that `sed -n` prints, if they follow each other in the file. */
function sedRanges(script: string): Part[] | undefined {
  const ranges = script.split(";").map((each) => /^ ?(\d{1,9})(?:,(\d{1,9}|\$))?p$/.exec(each));
  let end = 0;
  const parts = ranges.map((range): Part | undefined => {
    const [from, to] = [Number(range?.[1]), range?.[2] === "$" ? Infinity : Number(range?.[2] ?? range?.[1])];
    const follows = from > end && to >= from;
    end = to;
    return follows ? { from, count: to - from + 1 } : undefined;
  });
  return parts.every((part) => part !== undefined) ? parts : undefined;
}

/** Which lines of its input a command passes on, and the files that it takes as that input. */
function selection({ program, args }: Command): { parts: Part[]; files: string[] } | undefined {
  const options = args.filter((arg) => arg.startsWith("-")).join(" ");
  const all = { from: 1, count: Infinity };
  if (/^(?:cat|get-content)$/i.test(program) && options === "") return { parts: [all], files: args };
  if (`${program} ${options}` === "cat -n" || `${program} ${options}` === "nl -ba")
    return { parts: [{ ...all, isNumbered: true }], files: operands(args) };
  const parts = program === "sed" && options === "-n" && args[0] === "-n" ? sedRanges(args[1] ?? "") : undefined;
  if (parts) return { parts, files: args.slice(2) };
  const [, plus, count = "10", file] = /^(?:-(?:n ?)?(\+?)(\d{1,9})(?: |$))?([^-].*)?$/.exec(args.join(" ")) ?? [0];
  if (!/^(?:head|tail)$/.test(program) || (args.length > 0 && !plus && !file && !/\d$/.test(args.join(""))))
    return undefined;
  const tail = plus ? { from: Number(count), count: Infinity } : { count: Number(count) };
  return {
    parts: [program === "head" ? { from: 1, count: Number(count) } : tail],
    files: args.filter((arg) => !/^[-+]|^\d+$/.test(arg)),
  };
}

function partsOf([first, ...filters]: Command[]): Part[] {
  const last = filters.at(-1) ?? first;
  if (!first || !last || !first.isPlain) return UNKNOWN;
  const isSilent = SILENT.test(first.program) || (first.program === "sed" && mayWrite(first));
  if (last.writes.length > 0 || (isSilent && filters.length === 0)) return [];
  const source = selection(first);
  const path = source?.files.length === 1 ? resolve(first.directory, source.files[0] as string) : undefined;
  if (!source || !path || !isNamed(path)) return UNKNOWN;
  let { parts } = source;
  for (const filter of filters) {
    const [input, chosen] = [parts.length === 1 ? parts[0] : undefined, selection(filter)];
    if (!input || !chosen || chosen.files.length > 0 || chosen.parts[0]?.isNumbered) return UNKNOWN;
    parts = chosen.parts.map(({ from, count = Infinity }) => ({
      from: from && input.from && input.from + from - 1,
      count: Math.min(count, (input.count ?? Infinity) - (from ?? 1) + 1),
      isNumbered: input.isNumbered,
    }));
  }
  return parts.map((part) => ({ ...part, path }));
}

/** Takes off the front of `lines` those that `part` has numbered. */
function takeNumbered(lines: string[], { from, count = Infinity }: Part): Lines[] {
  const line = from ?? Number(NUMBERED.exec(lines[0] ?? "")?.[1]);
  const end = lines.findIndex((each, at) => at >= count || Number(NUMBERED.exec(each)?.[1]) !== line + at);
  const own = lines.splice(0, end < 0 ? lines.length : end);
  return own.length > 0 ? [{ line, text: own.map((each) => each.replace(NUMBERED, "")).join("\n") }] : [];
}

/** The excerpt of each part, as far as the parts can be told apart from the start of `lines` on. */
function split(parts: Part[], lines: string[], isAll: boolean): Lines[][] {
  const total = parts.reduce((sum, { count = Infinity }) => sum + count, 0);
  const isOneFile = parts.every(({ path, from = 0 }, at) => {
    const before = parts[at - 1];
    return (
      path && (!before || (before.path === path && from >= (before.from ?? Infinity) + (before.count ?? Infinity)))
    );
  });
  const isCounted = isOneFile || (isAll && total === lines.length);
  const excerpts: Lines[][] = [];
  for (const [at, part] of parts.entries()) {
    const { path, from, count, isNumbered } = part;
    // A numbered part that ends early is followed by lines that may have the next numbers by chance.
    const isLast = at === parts.length - 1;
    if (!path || !(isNumbered || isCounted || isLast)) break;
    const own = isNumbered ? takeNumbered(lines, part) : [{ line: from, text: lines.splice(0, count).join("\n") }];
    if (isNumbered && own.length === 0) break;
    excerpts.push(own);
  }
  return excerpts;
}

function linesOf(stretch: string): string[] {
  return stretch === "" ? [] : stretch.replace(/\r?\n$/, "").split(/\r?\n/);
}

/** A later stretch starts at an unknown line, unless its lines are numbered. */
function laterExcerpts({ isNumbered }: Part, stretches: string[]): Lines[] {
  return stretches
    .map(linesOf)
    .flatMap((lines) => (isNumbered ? takeNumbered(lines, {}) : [{ text: lines.join("\n") }]));
}

/** The files that the script prints, each with the lines of it that the output proves. */
export function printedFiles(commands: Command[], { command: source, stretches = [], trimmed, outcome }: Ran): Read[] {
  const pipelines: Command[][] = [];
  for (const command of commands) {
    if (command.isPiped) pipelines.at(-1)?.push(command);
    else pipelines.push([command]);
  }
  const parts = pipelines.flatMap(partsOf);
  const [first = "", ...later] = stretches;
  const firstPrinter = pipelines.findIndex((pipeline) => partsOf(pipeline).length > 0);
  const isChangedAfter = pipelines.slice(firstPrinter).flat().some(mayWrite);
  const isSound =
    (outcome ?? "succeeded") === "succeeded" && !isChangedAfter && !stretches.some((each) => COMPLAINT.test(each));
  if (!isSound || stretches.length === 0) return [];

  const lines = linesOf(first);
  const isShifted =
    trimmed && !parts[0]?.isNumbered && lines.length !== parts.reduce((sum, { count = Infinity }) => sum + count, 0);
  const fillsRange = lines.length >= (parts[0]?.count ?? Infinity);
  const excerpts = isShifted && parts.length > 1 ? [] : split(parts, lines, later.length === 0);
  const hidesErrors = /[2&]>(?!&1)/.test(source);
  return parts.flatMap((part, at): Read[] => {
    const first = (excerpts[at] ?? []).map((each) => (isShifted ? { text: each.text } : each));
    const own = parts.length > 1 ? first : [...first, ...laterExcerpts(part, later)];
    if (!part.path || (hidesErrors && !own.some(({ text }) => text))) return [];
    const isAll = part.from === 1 && later.length === 0 && !fillsRange && (!trimmed || part.count === Infinity);
    return [{ type: "read", path: part.path, excerpts: own, whole: parts.length === 1 && isAll }];
  });
}
