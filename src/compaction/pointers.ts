// A client that takes the model to have a result answers a repeated call with a pointer: "unchanged, see above".
import { isDeepStrictEqual } from "node:util";
import { fieldsOf, isSamePath } from "../base/text.ts";
import { readAction } from "./ledger/actions.ts";
import { hasFailed } from "./ledger/results.ts";
import type { View } from "./view.ts";

const MAX_POINTER_CHARACTERS = 1_000;
const MAX_HINT_CHARACTERS = 300;

const GIVEN = "(?:read|loaded|shown|provided|returned|retrieved|fetched|sent|seen|viewed|searched|given|included)";
const SAME = "(?:unchanged|unmodified|not[ _](?:been )?(?:changed|modified)|n't changed|no[ _]changes?|identical)";
const REFERS = new RegExp(
  [
    String.raw`\b(?:refer|see|use|same|identical|duplicate|matches)\b[^.\n]{0,50}\b(?:earlier|previous|prior|above|before)\b`,
    String.raw`\balready[ _](?:been )?(?:${GIVEN}|ha(?:ve|s) (?:this|it|the)|in (?:\w+ )?(?:context|conversation))`,
    String.raw`\b${GIVEN} (?:above|earlier|previously|before)\b|\bpreviously ${GIVEN}`,
    String.raw`${SAME} (?:since|from) (?:\w+ ){0,2}(?:last|previous|earlier)`,
  ].join("|"),
  "i",
);
/** Commands print these words for reasons of their own, so they count only from another kind of tool. */
const HINTS = new RegExp(String.raw`${SAME}|\bdedup|\bduplicate|\bcached\b`, "i");
/** Arguments that do not say where a result starts, and that a model gives or leaves out at will. */
const OPTIONAL_KEY = /limit|max|description|explanation|reason/i;

/** Opens what the gateway adds to a pointer. */
const RESTORED_MARK = "[Foldgate: this call repeats an earlier one";

export interface Call {
  name: string;
  input: string;
}

/** A quick test, which an item's JSON text passes if one of its results could be a pointer. */
export function mayPoint(text: string): boolean {
  return HINTS.test(text) || REFERS.test(text);
}

/** As far as a result's words can say, without its call. */
export function looksLikePointer(text: string): boolean {
  return text.length <= MAX_POINTER_CHARACTERS && !text.includes(RESTORED_MARK) && mayPoint(text);
}

function actionOf({ name, input }: Call): ReturnType<typeof readAction> {
  return readAction(name, input, fieldsOf(input));
}

export function isPointer(text: string, call: Call): boolean {
  if (!looksLikePointer(text)) return false;
  const { command, read, changed } = actionOf(call);
  if (changed.length > 0) return false;
  return REFERS.test(text) || (text.length <= MAX_HINT_CHARACTERS && (!command || read.length > 0));
}

/** Whether two calls ask for the same, however they spell it. `paths` are those that `call` reads. */
function repeats(call: Call, paths: string[], earlier: Call): boolean {
  if (call.name !== earlier.name) return false;
  const [fields, earlierFields] = [fieldsOf(call.input), fieldsOf(earlier.input)];
  if (!fields || !earlierFields) return call.input === earlier.input;
  return Object.keys({ ...fields, ...earlierFields }).every((key) => {
    const [a, b] = [fields[key], earlierFields[key]];
    if (a === undefined || b === undefined) return OPTIONAL_KEY.test(key) || !(a ?? b) || (a ?? b) === 1;
    if (typeof a !== "string" || typeof b !== "string") return isDeepStrictEqual(a, b);
    return a === b || OPTIONAL_KEY.test(key) || (paths.includes(a) && isSamePath(a, b));
  });
}

/** What a stretch of history says of a pointer's call. */
export interface Trace {
  /** The newest real result of that call: its item, and its call's id. */
  source?: { item: number; id: string };
  /** A file that the call reads was changed after that, or with no source anywhere in the stretch. */
  edited: boolean;
}

/** Is given items, oldest first. */
export class Tracer {
  trace: Trace = { edited: false };
  readonly #call: Call;
  readonly #paths: string[];
  readonly #open = new Map<string, "repeat" | "edit">();

  constructor(call: Call) {
    this.#call = call;
    // Whatever its tool is called, it reads the files that it names.
    this.#paths = actionOf({ ...call, name: "read" }).read;
  }

  /** While it waits for no result, it needs only the items that make calls. */
  get waits(): boolean {
    return this.#open.size > 0;
  }

  add(item: number, { parts }: View): void {
    for (const part of parts) {
      if (part.type === "call" && repeats(this.#call, this.#paths, part)) this.#open.set(part.id, "repeat");
      else if (part.type === "call" && this.#edits(part)) this.#open.set(part.id, "edit");
      if (part.type !== "result") continue;
      const kind = this.#open.get(part.id);
      this.#open.delete(part.id);
      if (kind === "edit" && !hasFailed(part)) this.trace.edited = true;
      if (kind === "repeat" && !isPointer(part.text, this.#call))
        this.trace = { source: { item, id: part.id }, edited: false };
    }
  }

  #edits(call: Call): boolean {
    const changed = this.#paths.length > 0 ? actionOf(call).changed : [];
    return changed.some((path) => this.#paths.some((read) => isSamePath(path, read)));
  }
}

const REMEDY = "To see it, ask in another way, such as for another range or with another tool.";
const NOTES = {
  restored: "whose result was folded out of the context. That result follows.",
  edited: `whose result was folded out of the context. The file was edited since, so that result is out of date. ${REMEDY}`,
  large: `whose result was folded out of the context, and there is no room to bring it back. ${REMEDY}`,
  gone: `or seems to. If that was folded, its result is gone: the older history is no longer held. ${REMEDY}`,
};

export type Outcome = keyof typeof NOTES;

export function noteFor(outcome: Outcome): string {
  return `\n\n${RESTORED_MARK}, ${NOTES[outcome]}]\n`;
}
