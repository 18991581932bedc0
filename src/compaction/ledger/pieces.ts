// Splits a step into sentences and lines, each with what its form says of its worth, and joins those that are chosen.

import { start } from "../../base/text.ts";
import { estimateTokens } from "../tokens.ts";
import { LINES, lineTokens } from "./lines.ts";
import type { Step } from "./schema.ts";
import { MADE } from "./steps.ts";

/** What a piece's form says of it. */
const WORTH = {
  question: 3,
  choice: 1.8,
  opening: 1.8,
  answer: 1.8,
  reason: 1.3,
  output: 0.8,
  code: 0.6,
  intent: 0.55,
};
/** A short output is an answer, such as a hash or a number. */
const SHORT_OUTPUT = 300;
const LONGEST_PIECE = 400;
const LONGEST_CALL = 140;

const PIECE_END = /(?<=\n)|(?<=[^\d\s][.!?] )(?=[^a-z])|(?<=[。！？])(?!\n)/;
const FENCE = /^ {0,8}```/;
const QUESTION = /[?？]\s*$/m;
const NUMBERED = /^\W{0,5}(?:\d{1,2}|[A-Da-d]|Option \w)[.):]/;
/** These only shift the ranking, so a language that they do not know loses little. */
const REASON =
  /\b(?:because|since|so|but|instead|cause[sd]?|due to|problem|issue|means|why|fails?|failed|not|only)\b|n't\b|因[为為]|所以|但|原因|ため|ので|потому|поэтому|\b(?:weil|porque|parce)\b/i;
const INTENT =
  /^(?:(?:now|next|first|then|ok(?:ay)?),? )?(?:let me|let's|i(?:['’]ll| will|['’]m (?:going to|\w+ing))) /i;

/** A sentence, or a line of a list, a command or its output. */
export interface Piece {
  text: string;
  tokens: number;
  worth: number;
  /** It is part of the call, not of its output. */
  inCall: boolean;
}

export interface SplitStep {
  step: Step;
  /** Tokens of what stays as long as any piece does: the tags and the start of the call. */
  frame: number;
  pieces: Piece[];
}

export function isProse({ kind }: Step): boolean {
  return kind === "reply" || kind === "remark" || kind === "report";
}

/** Markdown without what only lays it out. */
function squeeze(text: string): string {
  return text
    .replace(/\[([^[\]\n]{1,200})\]\(\/[^()\s]{1,400}\)/g, "$1")
    .replace(/(?<![\w/*])\*\*(?=[^\s/*])([^*\n]{1,200})\*\*/g, "$1")
    .replace(/^[ |:-]{3,200}$/gm, "")
    .replace(/(?<=\S) {2,200}/g, " ")
    .replace(/\n{2,}/g, "\n");
}

function piece(whole: string, worth: number, inCall = false): Piece {
  const text = whole.length > LONGEST_PIECE ? `${start(whole, LONGEST_PIECE)} ` : whole;
  return { text, tokens: estimateTokens(text), worth, inCall };
}

function sentences(text: string, isReply: boolean): Piece[] {
  const texts = squeeze(text).split(PIECE_END);
  // A reply's questions, and the choices that it lists, are what the user's next "yes" or "2" answers.
  const offers = isReply && QUESTION.test(texts.slice(-12).join("\n"));
  let inCode = false;
  return texts.flatMap((each, at) => {
    if (FENCE.test(each)) inCode = !inCode;
    if (FENCE.test(each)) return [];
    if (inCode) return piece(each, WORTH.code);
    if (isReply && (QUESTION.test(each) || at === texts.length - 1)) return piece(each, WORTH.question);
    if (offers && NUMBERED.test(each)) return piece(each, WORTH.choice);
    if (INTENT.test(each)) return piece(each, WORTH.intent);
    return piece(each, (REASON.test(each) ? WORTH.reason : 1) * (at === 0 && isReply ? WORTH.opening : 1));
  });
}

function outputLines(text: string, failed: boolean): Piece[] {
  const isWhole = !text.includes("…");
  if (isWhole && text.length <= SHORT_OUTPUT) return [piece(text, WORTH.answer)];
  return text.split(/(?<=\n)/).flatMap((line, at) => {
    const worth =
      line.length > SHORT_OUTPUT
        ? WORTH.code / 2
        : (failed ? at === 0 : line.search(MADE) === 0)
          ? WORTH.answer
          : WORTH.output;
    return line.trim() ? piece(line, worth) : [];
  });
}

export function splitStep(step: Step): SplitStep {
  const [call = "", ...callLines] = (step.about ?? "").split("\n");
  const text = step.end === undefined ? step.text : `${step.text}\n…\n${step.end}`;
  const own = isProse(step) ? sentences(text, step.kind === "reply") : outputLines(text, step.outcome === "failed");
  const head = { ...step, about: step.about && start(call, LONGEST_CALL), text: "", end: undefined };
  const pieces = [...callLines.map((line) => piece(`${line}\n`, WORTH.output, true)), ...own];
  return { step: head, frame: lineTokens(LINES.steps(head)) + 2, pieces };
}

function join(pieces: Piece[], chosen: Set<Piece>): string {
  const isKept = (piece?: Piece): boolean => !!piece && chosen.has(piece) && piece.text.trim() !== "…";
  const texts = pieces.map((piece, at) => {
    if (isKept(piece)) return piece.text;
    return at === 0 || isKept(pieces[at - 1]) ? "… " : "";
  });
  return texts
    .join("")
    .replace(/…(?:\s…)+/g, "…")
    .trimEnd();
}

export function joinStep({ step, pieces }: SplitStep, chosen: Set<Piece>): Step[] {
  if (!pieces.some((piece) => chosen.has(piece))) return [];
  const [call, text] = [true, false].map((inCall) =>
    join(
      pieces.filter((piece) => piece.inCall === inCall),
      chosen,
    ),
  );
  return [{ ...step, ...(call && { about: `${step.about}\n${call}` }), text: text as string }];
}
