// Agents name their tools differently but describe them alike, so calls are read by the shape of their arguments.
import { asString, type Json, tryParse } from "../../base/json.ts";
import { clip, start, strings, undoEscapes } from "../../base/text.ts";
import { fileEffects } from "./commands.ts";
import { fieldEdits, patchEdits } from "./edits.ts";
import type { Action } from "./schema.ts";
import { scriptOf } from "./shell.ts";

const PATH_KEY = /^(?:(?:target|absolute|relative|notebook)_?)?(?:file_?)?(?:path|file|filename)s?$/i;
const CHANGES = /edit|write|create|patch|replace|insert|delete|remove|rename|move|append|save/i;
const READS = /read|view|open|cat\b/i;
const PATCHED = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.{1,300})$/gm;
const SCRIPTED_COMMAND = /\b(?:cmd|command)"?: ?("(?:[^"\\]|\\.)*")/g;
const RANGE_KEY = /offset|limit|line|range/i;
const COMMAND_CHARACTERS = 1_500;
const HANDLE_KEY = /^(?:(?:session|task|bash|shell|process|cell|job|terminal)_?|p)id$/i;
const SCRIPTED_HANDLE = /\bsession_id"?: ?"?([\w-]{1,64})/;
/** A shell's own way: `&`, and then the pid is printed, with no wait for it. */
const DETACHED = /[^&>|]&\s(?=[^&]{0,200}\$!)/;

function found(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), (match) => (match[1] as string).trim());
}

/** Arguments that are a script which calls the tools, as some clients have their models write. */
function scripted(script: string): Record<string, unknown> {
  const commands = found(script.slice(0, 4_000), SCRIPTED_COMMAND).flatMap((quoted) => strings(tryParse(quoted)));
  const id = SCRIPTED_HANDLE.exec(script.slice(0, 4_000))?.[1];
  return { input: undoEscapes(script), session_id: id, ...(commands.length > 0 && { cmd: commands.join("\n") }) };
}

/** The id that a call names. One that sets a status is about a to-do list, whose ids may be a process's too. */
function targetOf(fields: Json): string | undefined {
  const key = Object.keys(fields).find((name) => HANDLE_KEY.test(name));
  const id = key && !fields.status ? fields[key] : undefined;
  return typeof id === "string" || typeof id === "number" ? clip(String(id), 64) : undefined;
}

function isBackground(fields: Json): boolean {
  const [command = ""] = strings(fields.command ?? fields.cmd).slice(-1);
  if (DETACHED.test(command)) return !/\b(?:wait|kill) /.test(command.slice(command.indexOf("$!") - 10));
  return Object.keys(fields).some((key) => /background$/i.test(key) && fields[key] === true);
}

/** The line from which a tool reads, where it may not read all. */
function firstLine(fields: Json): Pick<Action, "from"> {
  if (!Object.keys(fields).some((key) => RANGE_KEY.test(key) && fields[key] !== null)) return {};
  const [line = 1] = [fields.offset ?? fields.start_line ?? fields.view_range].flat();
  return { from: Number.isSafeInteger(line) && Number(line) >= 0 ? Math.max(1, Number(line)) : 0 };
}

/** The files that a call touches and the command that it runs. */
function readEffects(
  name: string,
  fields: Json,
): Pick<Action, "command" | "changed" | "read" | "shown" | "from" | "edits"> {
  const paths = Object.keys(fields)
    .filter((key) => PATH_KEY.test(key))
    .flatMap((key) => strings(fields[key]).map((path) => clip(path, 300)));
  const words = strings(fields.command ?? fields.cmd ?? (/shell|bash|exec/i.test(name) ? fields.input : undefined));
  const command = scriptOf(words);
  const patches = [...new Set([...words, ...strings(fields.input ?? fields.patch ?? fields.patchText)])];
  const patched = patches.flatMap((text) => found(text, PATCHED));
  if (patched.length > 0) return { changed: patched, read: [], edits: patches.flatMap(patchEdits) };
  // An editor tool takes a verb as its `command`.
  if (command && !(paths.length > 0 && /^\w+$/.test(command))) {
    const effects = fileEffects(command, start(asString(fields.workdir), 300));
    return { command: start(command.trim(), COMMAND_CHARACTERS), ...effects };
  }
  const verb = command || name;
  if (!CHANGES.test(verb))
    return READS.test(verb) ? { changed: [], read: paths, ...firstLine(fields) } : { changed: [], read: [] };
  const isKnown = paths.length === 1 && !/append|insert/i.test(verb);
  return { changed: paths, read: [], ...(isKnown && { edits: fieldEdits(paths[0] as string, fields) }) };
}

/** What a call does. `parsed` is the input's fields, where it is a JSON object. */
export function readAction(name: string, input: string, parsed: Json | undefined): Omit<Action, "id" | "item"> {
  const script = !parsed && /\btools\.\w/.test(input);
  const fields = parsed ?? (script ? scripted(input) : { input });
  const effects = readEffects(name, fields);
  const files = [...effects.changed, ...effects.read].slice(0, 10).join(" ");
  const target = targetOf(fields);
  return {
    ...effects,
    label: clip(`${name} ${effects.command ?? (files || strings(fields.plan)[0] || input)}`, 200),
    ...(target && { target }),
    ...(script && { script }),
    ...(isBackground(fields) && { background: true }),
  };
}

export function toolOf({ label = "" }: Action): string {
  return label.split(" ", 1)[0] as string;
}
