// The plaintext form of a summary item: the summary, the ledger, and a comment that holds the rest as JSON.
import { asObject, type Json, tryParse } from "../../base/json.ts";
import { type Checkpoint, inertSummary, ledgerOnlyNotice } from "./checkpoint.ts";

const REST_OPEN = "<!-- foldgate:1 ";
const REST_CLOSE = " -->";
/** How version 0.1.0 worded the notice that stands in for a summary. */
const FIRST_NOTICE = "This is a ledger-only checkpoint: no summary could be written of the folded items.";
const LEDGER_MARK = /<!-- foldgate:ledger (cmp_[0-9a-f]{32}) -->/;

export function isPlaintext(text: string): boolean {
  return text.includes(REST_OPEN) || LEDGER_MARK.test(text);
}

/** `rest` is all but the checkpoint's summary and facts. */
export function writePlaintext(checkpoint: Checkpoint, rest: Json): string {
  // Nothing in the JSON may end the comment, look like a client's own tags, or be a pattern in its text replacement.
  const json = JSON.stringify(rest).replace(/[<>$]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  const prose = inertSummary(checkpoint) || ledgerOnlyNotice();
  return `${prose}\n\n<!-- foldgate:ledger ${checkpoint.id} -->\n${checkpoint.facts}\n\n${REST_OPEN}${json}${REST_CLOSE}`;
}

export interface Plaintext {
  summary: string;
  facts: string;
  /** The checkpoint's id, while its mark stands. */
  id: string | undefined;
  /** Empty when the comment was removed or no longer parses. */
  rest: Json;
  /** What follows the comment. */
  after: string;
}

/** Reads whatever editing has left: any text is a summary. */
export function readPlaintext(text: string): Plaintext {
  const open = text.lastIndexOf(REST_OPEN);
  const close = open < 0 ? -1 : text.indexOf(REST_CLOSE, open);
  const rest = close < 0 ? undefined : tryParse(text.slice(open + REST_OPEN.length, close));
  // A comment that does not parse stays in the text: the model can still read the newest steps out of it.
  const prose = rest === undefined ? text : text.slice(0, open);
  const mark = LEDGER_MARK.exec(prose);
  const summary = prose.slice(0, mark?.index).trim();
  return {
    summary: summary === ledgerOnlyNotice() || summary === FIRST_NOTICE ? "" : summary,
    facts: mark ? prose.slice(mark.index + mark[0].length).replace(/^\r?\n|\r?\n\r?\n$/g, "") : "",
    id: mark?.[1],
    rest: asObject(rest),
    after: rest === undefined ? "" : text.slice(close + REST_CLOSE.length).trim(),
  };
}
