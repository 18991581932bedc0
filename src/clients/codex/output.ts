// Reads what Codex writes around a program's output.
import { asObject, type Json } from "../../base/json.ts";
import type { Handle, Outcome } from "../../compaction/ledger/events.ts";
import { fieldsIn } from "./json.ts";

/** A program's output and its status. Neither `outcome` nor `handle` is set where Codex ran no process of its own. */
export interface Printed {
  output: string;
  stretches?: string[];
  outcome?: Outcome;
  handle?: Handle;
}

const SESSION_STATUS =
  /^(?:Command: [\s\S]*?\n(?=Chunk ID: ))?(?:Chunk ID: \S+\n)?Wall time: [\d.]+ seconds\n(?:Process exited with code (?<code>-?\d+)\n)?(?:Process running with session ID (?<session>\d+)\n)?(?:Original token count: (?<tokens>\d+)\n)?Output:(?:\n|$)/;
const SHELL_STATUS =
  /^Exit code: (?<code>-?\d+)\nWall time: [\d.]+ seconds\n(?:Total output lines: \d+\n)?Output:(?:\n|$)/;
/** Stands before an output that was cut. A script's output may be cut twice. */
const CUT_HEADING =
  /^(?:(?:Warning: truncated output \(original token count: (\d+)\)\n)?(?:Total output lines: \d+|\.\.\. \d+ bytes omitted \.\.\.)\n\n){1,2}/;
const CUT =
  /…\d{1,12} (?:tokens|chars) truncated…|\n\.\.\. \d{1,12} bytes omitted \.\.\.\n|\n\[\.\.\. (?:omitted|output truncated|removed) [\w ]{1,60} \.\.\.\]\n{0,2}/;
const ABORTED = /^(?:Wall time: [\d.]+ seconds\n)?aborted(?: by user(?: after [\d.]+s)?)?$/;

const REFUSALS = [
  String.raw`exec_command failed(?: for \x60[\s\S]*?\x60)?: CreateProcess \{ message: "Rejected\(\\"(?!Failed to create ).*`,
  "user rejected MCP tool call",
  "(?:exec command|patch) rejected(?: by user|: .*)",
  String.raw`This action was rejected due to unacceptable risk\.\n[\s\S]*`,
];
/** The result of a call that the user, a policy or the reviewer did not let run. */
export const REFUSED = new RegExp(`^(?:${REFUSALS.join("|")})$`);

/** `tokens` is the size that the status gives for all of the output. */
export function stretchesOf(output: string, tokens?: unknown): string[] | undefined {
  if (!CUT.test(output)) return [output];
  const [heading = "", claimed] = CUT_HEADING.exec(output) ?? [];
  // A heading that gives another size may be the program's own text.
  if (claimed && tokens !== undefined && claimed !== String(tokens)) return undefined;
  const pieces = output.slice(heading.length).split(CUT);
  return pieces.map((piece, at) => {
    const from = at === 0 ? 0 : piece.indexOf("\n") + 1 || piece.length;
    return piece.slice(from, at === pieces.length - 1 ? undefined : piece.lastIndexOf("\n") + 1);
  });
}

function printed(output: string, code: unknown, session?: unknown, tokens?: unknown): Printed {
  const stretches = stretchesOf(output, tokens);
  if (code !== undefined && code !== null) {
    return { output, stretches, outcome: String(code) === "0" ? "succeeded" : "failed" };
  }
  return session ? { output, handle: { kind: "session", id: String(session) } } : { output, stretches };
}

/** Reads the object that a script gets from `exec_command` or `write_stdin`. */
export function printedInFields(fields: Json): Printed | undefined {
  const { output, exit_code, session_id, original_token_count, wall_time_seconds } = fields;
  if (typeof output !== "string" || typeof wall_time_seconds !== "number") return undefined;
  return printed(output, exit_code, session_id, original_token_count);
}

/** Reads the result of a shell tool or of a patch, in any release's form. */
export function printedIn(text: string): Printed | undefined {
  const status = SESSION_STATUS.exec(text) ?? SHELL_STATUS.exec(text);
  if (status) {
    const { code, session, tokens } = status.groups ?? {};
    return printed(text.slice(status[0].length), code, session, tokens);
  }
  const { output, metadata } = fieldsIn(text);
  const code = asObject(metadata).exit_code;
  return typeof output === "string" && typeof code === "number" ? printed(output, code) : undefined;
}

/** How a call ended that was cut off. Codex writes the bare word in the place of a result that is missing. */
export function abortedOutcome(text: string): Outcome | undefined {
  if (!ABORTED.test(text)) return undefined;
  return text === "aborted" ? "unseen" : "stopped";
}
