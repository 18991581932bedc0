// What a tool's result says, beneath what clients wrap it in, and whether its call failed.
import type { Json } from "../../base/json.ts";
import { clip, ends, fieldsOf, strings, unescaped } from "../../base/text.ts";

const EXIT_CODE = /(?:^|["\n] ?|(?:process|command) )exit(?:ed with)?[ _](?:code|status)"?:? ?(-?\d+)/i;
const DENIED =
  /^\s*(?:(?:error: )?the user (?:doesn't want to|denied|rejected)|[a-z ]{0,20}(?:rejected|aborted) by user)/i;
const ERROR = /^\s*(?:<tool_use_error>|error\b(?:.{0,200}:|.*\n?$)|apply_patch verification failed|script failed)/i;
/** Chat Completions and Responses have no mark for a failure, so only a file tool's words show it. */
const FILE_ERROR =
  /^(?:Could not (?:find|edit) |Found (?:\d+ occurrences|multiple matches) |No changes (?:made to|to apply)|File (?:not found|has not been read|.{0,300} not found)|You must read |Offset \d+ is |E[A-Z]{4,6}: |Operation aborted|Validation failed for tool|\S{0,20}(?:oldText must|oldString not)|edits\[\d)/;
const FIELD_ERROR = /^\{\s*(?:"success": ?false|"error": ?"[^"]|"content": ?"",[^{}]{0,300}"error": ?")/;
/** A file in JSON may have an `output` too, but none of these beside it. */
const WRAPPER_KEYS = ["exit_code", "metadata", "session_id", "status"];
const WRAPPED =
  /^(?:<(?:retrieval_status|status|task|output|std(?:out|err)|exit_code)|process|exit|script|command|wall|\[[^\]\n]{0,200}\] )/i;
/** The line after which some clients give a program's output. What they write before it is its status. */
export const OUTPUT = /^(?:output|here's the output)[^\n]{0,20}:$|<(?:output|stdout|stderr|result|event)>/im;
export const STATUS_CHARACTERS = 600;
const ERROR_LINE = /error|fail|panic|fatal|exception|denied|not found|no such|cannot/i;
/** What a client adds to the end of a result, on lines of its own. */
const TRAILER = /\n<(?:system-reminder|environment_details)>/;

/** A result without what some clients put first: the call over again, and how long it took. */
function withoutEcho(text: string): string {
  return text
    .replace(/^\[\w{1,60}(?: for [\s\S]{0,4000}?)?\] Result:\s/, "")
    .replace(/^Command: [\s\S]*?\n(?=Chunk ID: )/, "")
    .replace(/^(?:(?:Chunk ID|Wall time): .*\n){1,2}/, "");
}

/** What the tool gave, and what the client added after it. */
export function splitResult(text: string): [own: string, added: string] {
  const end = (text.trimEnd().endsWith(">") ? TRAILER.exec(text)?.index : undefined) ?? text.length;
  return [withoutEcho(text.slice(0, end)), text.slice(end)];
}

/** A result's fields, or those of the result that a script has printed. */
export function fieldsIn(text: string): Json | undefined {
  return fieldsOf(text.replace(/^Script completed\n.{0,80}\nOutput:\n/, ""));
}

/** What a program or a file says, without what a client has wrapped it in. */
export function outputOf(text: string): string {
  const fields = fieldsIn(text) ?? {};
  const printed = WRAPPER_KEYS.some((key) => key in fields) ? [fields.output, fields.output_preview] : [];
  const [inner] = strings([...printed, "total_lines" in fields && fields.content]);
  if (inner !== undefined) return inner;
  const mark = WRAPPED.test(text) && OUTPUT.exec(text.slice(0, STATUS_CHARACTERS));
  return mark ? text.slice(mark.index + mark[0].length).replace(/^\n|<\/(?:output|stdout|stderr)>/g, "") : text;
}

/** The lines of a long output that say most of why it failed. */
export function explainFailure(output: string): string {
  const lines = output.split("\n");
  return clip(
    lines
      .filter((line) => ERROR_LINE.test(line))
      .slice(0, 3)
      .join(" | "),
    240,
  );
}

/** The user did not let the call run. */
export function wasDenied(text: string): boolean {
  return DENIED.test(text);
}

function saysFailure(text: string): boolean {
  const start = text.slice(0, STATUS_CHARACTERS);
  return wasDenied(start) || [ERROR, FILE_ERROR, FIELD_ERROR].some((pattern) => pattern.test(start));
}

export function hasFailed(result: { text: string; failed: boolean }): boolean {
  const text = unescaped(ends(result.text, 4_000));
  const code = (EXIT_CODE.exec(text.slice(0, 300)) ?? EXIT_CODE.exec(text.slice(-120)))?.[1];
  return result.failed || (code === undefined ? saysFailure(text) : code !== "0");
}
