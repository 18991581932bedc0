// Chooses among the sentences and lines of the agent's steps: those first that say most that is new, for their tokens.
import { ends, start } from "../../../base/text.ts";
import { wordsIn } from "../../words.ts";
import { MADE } from "../collect/conversation.ts";
import { lineTokens, total, wholeLine } from "../render/lines.ts";
import type { Line } from "../schema.ts";
import { chooseWithin, joinPieces, type Piece, pieceOf, piecesOf, withNeeds } from "./pieces.ts";

/** In this order, too, steps get the credit for saying a thing first. */
const WEIGHTS = new Map<Line["kind"], number>([
  ["reply", 1],
  ["report", 0.85],
  ["remark", 0.85],
  ["change", 0.8],
  ["command", 0.75],
  ["call", 0.7],
  ["look", 0.4],
]);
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
/** The newest steps count this much more, and half as much more after so many others. */
const FRESH = { more: 1.5, steps: 15 };
const HALF_AGE = 2_000;
/** A word counts this much less each time that it comes again, and a pair of words this much beside a word. */
const REPEATED = 0.6;
const PAIR = 0.4;
/** A sentence of a long text counts less, so that one text does not take all the room. */
const LONG_TEXT = 0.12;
/** A short output is an answer, such as a hash or a number. */
const SHORT_OUTPUT = 300;
/** A long call keeps both ends, since its last command may undo its first. */
const CALL_END = 70;
const LONGEST_LINE = 400;
/** Of a reply's last pieces, this many may hold the questions that the user's next message answers. */
const CLOSING = { pieces: 12, questions: 3 };

const QUESTION = /[?？؟][*_)）\s]*$/;
const NUMBERED = /^\W{0,5}(?:\d{1,2}|[A-Da-d]|Option \w)[.):]/;
/** These only shift the ranking, so a language that they do not know loses little. */
const REASON =
  /\b(?:because|since|so|but|instead|cause[sd]?|due to|problem|issue|means|why|fails?|failed|not|only)\b|n't\b|因[为為]|所以|但|原因|ため|ので|потому|поэтому|\b(?:weil|porque|parce)\b/i;
const INTENT =
  /^(?:(?:now|next|first|then|ok(?:ay)?),? )?(?:let me|let's|i(?:['’]ll| will|['’]m (?:going to|\w+ing))) /i;

interface Split {
  line: Line;
  /** Tokens of what stays as long as any piece does: the tags and the start of the call. */
  frame: number;
  /** The lines of the call after its first, and the words or the output. */
  call: Piece[];
  text: Piece[];
}

export function isStep({ kind }: Line): boolean {
  return WEIGHTS.has(kind);
}

export function isProse({ kind }: Line): boolean {
  return kind === "reply" || kind === "remark" || kind === "report";
}

/** Markdown without what only lays it out. */
function squeeze(text: string): string {
  return text
    .replace(/\[([^[\]\n]{1,200})\]\(\/[^()\s]{1,400}\)/g, "$1")
    .replace(/(?<![\w/*])\*\*(?=[^\s/*])([^*\n]{1,200})\*\*/g, "$1")
    .replace(/^[ |:-]{3,200}\n/gm, "")
    .replace(/(?<=\S) {2,200}/g, " ");
}

function sentences({ text, kind }: Line): Piece[] {
  // Every second part is code, in which spaces and stars count.
  const parts = text.split("```");
  const pieces = piecesOf(parts.map((part, at) => (at % 2 === 0 ? squeeze(part) : part)).join("```"));
  const isReply = kind === "reply";
  // A reply's questions, and the choices that it lists, are what the user's next "yes" or "2" answers.
  const offers = isReply && pieces.slice(-CLOSING.pieces).some((piece) => QUESTION.test(piece.text));
  const worthOf = ({ text: each, isCode }: Piece, at: number): number => {
    if (isCode) return WORTH.code;
    if (isReply && (QUESTION.test(each) || at === pieces.length - 1)) return WORTH.question;
    if (offers && NUMBERED.test(each)) return WORTH.choice;
    if (INTENT.test(each)) return WORTH.intent;
    return (REASON.test(each) ? WORTH.reason : 1) * (at === 0 && isReply ? WORTH.opening : 1);
  };
  for (const [at, piece] of pieces.entries()) piece.worth = worthOf(piece, at);
  return pieces.length > 0 ? pieces : [pieceOf("", WORTH.answer)];
}

function linePiece(line: string, worth: number): Piece {
  return pieceOf(line.length > LONGEST_LINE ? `${start(line, LONGEST_LINE)}\n` : line, worth);
}

function outputLines({ text, outcome }: Line): Piece[] {
  if (!text.includes("…") && text.length <= SHORT_OUTPUT) return [pieceOf(text, WORTH.answer)];
  return text.split(/(?<=\n)/).flatMap((line, at) => {
    const isAnswer = outcome === "failed" ? at === 0 : line.search(MADE) === 0;
    const worth = line.length > SHORT_OUTPUT ? WORTH.code / 2 : isAnswer ? WORTH.answer : WORTH.output;
    return line.trim() ? linePiece(line, worth) : [];
  });
}

function split(line: Line): Split {
  const [first = "", ...rest] = (line.about ?? "").split("\n");
  const head = { ...line, about: line.about && ends(first, CALL_END, "…"), text: /[^\s…]/.test(line.text) ? "." : "" };
  const call = rest.map((each) => linePiece(`${each}\n`, WORTH.output));
  return {
    line: head,
    frame: lineTokens(wholeLine(head)) + 2,
    call,
    text: isProse(line) ? sentences(line) : outputLines(line),
  };
}

/** The pieces without which a short answer to this reply would mean nothing: its closing questions, or else its end. */
function asked(pieces: Piece[]): Piece[] {
  const questions = pieces.slice(-CLOSING.pieces).filter(({ text, isCode }) => !isCode && QUESTION.test(text));
  return questions.length > 0 ? questions.slice(-CLOSING.questions) : pieces.slice(-1);
}

/** What it costs to keep the question of a reply. */
export function questionTokens(reply: Line): number {
  const { frame, text } = split(reply);
  const pieces = new Set(asked(text).flatMap((piece) => withNeeds(piece, new Set())));
  return [...pieces].reduce((sum, { tokens }) => sum + tokens, frame + 2);
}

/** Multiplies each piece's worth by its step's weight, and by how much it says that no better piece has said. */
function appraise(all: Split[]): void {
  const said = new Map<string, number>();
  const novelty = (text: string): number => {
    const words = wordsIn(text);
    let sum = 0;
    for (const [at, word] of words.entries()) {
      for (const term of [word, `${words[at - 1]} ${word}`]) {
        const left = said.get(term) ?? 1;
        said.set(term, left * REPEATED);
        sum += term === word ? left : left * PAIR;
      }
    }
    return sum;
  };
  const kinds = [...WEIGHTS.keys()];
  const newest = all.toReversed().map((each, age) => ({ ...each, age }));
  newest.sort((a, b) => kinds.indexOf(a.line.kind) - kinds.indexOf(b.line.kind));
  for (const { line, frame, call, text, age } of newest) {
    const pieces = [...call, ...text];
    const tokens = pieces.reduce((sum, piece) => sum + piece.tokens, frame);
    const freshness = (1 + FRESH.more * 0.5 ** (age / FRESH.steps)) / (1 + age / HALF_AGE);
    const weight = ((WEIGHTS.get(line.kind) ?? 0) * freshness) / tokens ** LONG_TEXT;
    // The call and the frame are shared out among the pieces, since any of them brings both.
    const ofCall = novelty(line.about ?? "") / pieces.length;
    for (const piece of pieces) {
      const news = Math.max(novelty(piece.text) + ofCall, piece.tokens * 0.15);
      piece.worth *= (weight * news) / (piece.tokens + frame / pieces.length + 2);
    }
  }
}

function join({ line, call, text }: Split, chosen: Set<Piece>): Line | undefined {
  if (![...call, ...text].some((piece) => chosen.has(piece))) return undefined;
  const rest = joinPieces(call, chosen, "…");
  return {
    ...line,
    ...(rest && { about: `${line.about}\n${rest}` }),
    text: joinPieces(text, chosen, "…").replace(/\n{2,}/g, "\n"),
  };
}

/** Each step as it fits in `room`, or undefined where none of it does. The questions of `answered` replies come first. */
export function fitSteps(steps: Line[], room: number, answered = new Set<Line>()): (Line | undefined)[] {
  if (total(steps, wholeLine) <= room) return steps;
  const all = steps.map(split);
  appraise(all);
  const questions = new Set(all.flatMap(({ text }, at) => (answered.has(steps[at] as Line) ? asked(text) : [])));
  const ranked = all
    .flatMap((of) => [...of.call, ...of.text].map((piece) => ({ of, piece, isAsked: questions.has(piece) })))
    .sort((a, b) => Number(b.isAsked) - Number(a.isAsked) || b.piece.worth - a.piece.worth);
  const build = (chosen: Set<Piece>): (Line | undefined)[] => all.map((each) => join(each, chosen));
  return chooseWithin(ranked, room, build, (lines) =>
    total(
      lines.flatMap((line) => line ?? []),
      wholeLine,
    ),
  );
}
