// Codex takes a patch through a tool of its own, and as a here-document in a shell command.
import type { Event } from "../../compaction/ledger/events.ts";
import { patchEvents } from "../patch.ts";
import { abortedOutcome, printedIn } from "./output.ts";

const APPLIED = /^Success\. Updated the following files:\r?\n(?:[AMD] .*(?:\r?\n|$)){1,1000}/;
/** Codex checks a patch before it writes any of it. */
export const NOT_APPLIED = /^apply_patch verification failed: /;
const HERE_DOCUMENT =
  /^\s*(?:cd (?:'(?<quoted>[^'\n]+)'|(?<bare>[\w./][\w./-]*)) && )?apply_?patch ?<< ?(?<quote>['"]?)(?<end>\w{1,40})\k<quote>\n(?<patch>[\s\S]*?)\n\k<end>(?:\n|$)/;
const PROGRAMS = ["apply_patch", "applypatch"];
const PROGRAM = new RegExp(`\\b(?:${PROGRAMS.join("|")})\\b`);
const MOST_PATCHES = 20;

function within(directory: string | undefined, path: string): string {
  return !directory || /^(?:[\\/]|\w:)/.test(path) ? path : `${directory}/${path}`;
}

function editsWithin(directory: string | undefined, patch: string): Event[] {
  return patchEvents(patch).map((event) =>
    event.type === "edited" ? { ...event, path: within(directory, event.path) } : event,
  );
}

/** The events of a call that is one patch and nothing else. */
export function patchCallEvents(patch: string, text: string, label: string, directory?: string): Event[] | undefined {
  if (NOT_APPLIED.test(text)) return [{ type: "other", label, output: text, outcome: "failed" }];
  const { output = text, outcome = abortedOutcome(text) } = printedIn(text) ?? {};
  if (outcome !== "failed" && APPLIED.test(output)) return editsWithin(directory, patch);
  if (!outcome || outcome === "succeeded") return undefined;
  const paths = patchEvents(patch).flatMap((event) => (event.type === "edited" ? event.path : []));
  return [
    { type: "touched", text: paths.join("\n") },
    { type: "other", label, output, outcome },
  ];
}

interface LeadingPatch {
  patch: string;
  directory?: string;
  /** A shell would change the text before it passed the patch on. */
  expands: boolean;
  /** The commands after the patch. */
  rest: string;
}

/** The patch with which a shell command begins. */
export function leadingPatch(command: string, directory?: string): LeadingPatch | undefined {
  const match = HERE_DOCUMENT.exec(command);
  if (!match) return undefined;
  const { quoted, bare = quoted, quote, patch = "" } = match.groups ?? {};
  return {
    patch,
    directory: bare ? within(directory, bare) : directory,
    expands: !quote && /[$`\\]/.test(patch),
    rest: command.slice(match[0].length),
  };
}

/**
 * Puts the patches that a shell ran around its `ran` event. Only those that open both the command and its output are
 * proved: further on, another program may have printed the same words, or have shown a file before its patch.
 */
export function withPatches(ran: Extract<Event, { type: "ran" }>): Event[] {
  if (!PROGRAM.test(ran.command)) return [ran];
  let { command, output, directory } = ran;
  let edits: Event[] = [];
  for (let count = 0; count < MOST_PATCHES; count++) {
    const leading = leadingPatch(command, directory);
    const applied = APPLIED.exec(output)?.[0];
    if (!leading || leading.expands || !applied) break;
    edits = edits.concat(editsWithin(leading.directory, leading.patch));
    [command, output, directory] = [leading.rest, output.slice(applied.length), leading.directory];
  }
  const unproved: Event[] = PROGRAM.test(command) ? [{ type: "touched", text: `${command}\n${output}` }] : [];
  return [...edits, { ...ran, ownPrograms: PROGRAMS }, ...unproved];
}
