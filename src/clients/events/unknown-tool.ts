// A call that no table explains. The shape of its arguments only adds a quotation, or voids the copy of a file.
import { asString, type Json, strings } from "../../base/json.ts";
import type { Event, Outcome } from "../../compaction/ledger/events.ts";

const PATH_KEY = /^(?:(?:target|absolute|relative|notebook)_?)?(?:file_?)?(?:path|file|filename)$/i;
const OLD_KEY = /^(?:old_?(?:string|str|text)|search)$/i;
const NEW_KEY = /^(?:contents?|file_?text|new_?(?:string|str|text)|replace)$/i;
const READS = /(?:^|[^a-z])(?:read|view|open|cat|show|get)(?![a-z])/i;
/** A result that opens with such a word is not quoted as a file's text, nor is the text that its call was given. */
const DOUBTFUL = /^.{0,200}(?:error|fail|denied|reject|refus|abort|cancel|invalid|unable|n't|\bnot?\b|cannot)/i;
const ERROR_CODE = /^.{0,200}\bE[A-Z]{4}/;

/** What a call was answered with. Only the wire format, or a result that is missing, gives an outcome. */
export interface QuotedCall {
  label: string;
  output: string;
  outcome?: Outcome;
}

function textAt(args: Json, key: RegExp): string | undefined {
  return strings(Object.keys(args).flatMap((name) => (key.test(name) ? args[name] : [])))[0];
}

/** The path that a call's arguments name. */
export function pathIn(args: Json): string | undefined {
  return textAt(args, PATH_KEY);
}

/** The shell command that a call's arguments hold. An editor takes a verb as its `command`, beside a path. */
export function commandIn(args: Json): string | undefined {
  const words = strings(args.command ?? args.cmd);
  if (words.length === 0 || (pathIn(args) && /^\w+$/.test(words.join(" ")))) return undefined;
  return words.length === 1 || /^-l?c$/.test(words[1] ?? "") ? words.at(-1) : words.join(" ");
}

function textsIn(value: unknown, depth = 0): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value && depth < 4
    ? Object.values(value).flatMap((each) => textsIn(each, depth + 1))
    : [];
}

/** `isListed` is set for a tool of the client's own, whose table has not found its marks of success in the result. */
export function unknownCall(name: string, args: Json, answered: QuotedCall, isListed: boolean): Event[] {
  const { output, outcome } = answered;
  const command = commandIn(args);
  if (command) {
    const directory = asString(args.workdir ?? args.cwd) || undefined;
    return [{ type: "ran", command, directory, output, outcome, unverified: true }];
  }
  const other: Event = { type: "other", ...answered, ...(isListed && { unconfirmed: true }) };
  const path = pathIn(args);
  if (!path) return [{ type: "touched", text: textsIn(args).join("\n") }, other];
  const given = textAt(args, NEW_KEY);
  const isSound = !outcome && !DOUBTFUL.test(output) && !ERROR_CODE.test(output);
  const verb = `${name} ${asString(args.command)}`.replace(/(?<=[a-z])(?=[A-Z])/g, " ");
  if (given === undefined && READS.test(verb)) {
    const isText = !outcome && output.trim().includes("\n");
    return [isText ? { type: "quoted", path, text: output, how: "returned" } : { ...other, looks: true }];
  }
  const quoted: Event[] = given && isSound && !isListed ? [{ type: "quoted", path, text: given, how: "given" }] : [];
  return [{ type: "touched", text: path, old: textAt(args, OLD_KEY) || undefined }, other, ...quoted];
}
