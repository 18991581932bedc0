// Chooses what stays of messages that give orders. A short one is whole or left out, and a long one loses its filler first.
// What stays takes along each later text that shares a rare word with it, since that text may withdraw it.
import { wordsIn } from "../../words.ts";
import { GAP, lineTokens, total, wholeLine } from "../render/lines.ts";
import type { Line } from "../schema.ts";
import { chooseWithin, joinPieces, type Piece, pieceOf, piecesOf } from "./pieces.ts";

/** A message of up to this many characters is never shortened. */
const SHORT = 500;
/** The newest message that is longer than this may well be the one that is still being worked on. */
const REQUEST = 160;
/** A piece's worth is its rank, and less than 1 more for what is new in it, its place and its age. */
const RANKS = { filler: 0, request: 1, opening: 2, rule: 3, short: 4, shortRule: 5 };
/** A word is rare if at most half of the pieces have it, within these bounds. */
const RARE = { least: 3, most: 12 };
/** A word's first letters stand for it, so that its ending may differ. */
const STEM = 4;
/** A piece's place in its message counts half as much at this many characters from either end. */
const HALF_DISTANCE = 400;

/** Words with which people lay down a rule or withdraw one. They only raise a piece's rank. */
const RULE = new RegExp(
  [
    String.raw`(?<!\p{L})(?:never|always|must|don['’]?t|do not|rule|remember|from now on|important|stop|no longer|any ?more|forget|instead`,
    "nie(?:mals)?|immer|nicht mehr|jamais|toujours|nunca|siempre|sempre|mai|nooit|altijd|nigdy|zawsze|nikdy|aldrig|alltid|älä|koskaan",
    String.raw`asla|jangan|selalu|đừng|никогда|всегда|нельзя|правило|больше не|ніколи|завжди|ποτέ|πάντα|לעולם|תמיד|कभी|हमेशा)(?!\p{L})`,
    "不要|不再|必[须須]|禁止|永[远遠]|切勿|必ず|ないで|絶対|やめ|항상|절대|ห้าม|أبد|دائم",
  ].join("|"),
  "iu",
);

interface Split {
  message: Line;
  /** Tokens of what stays as long as any piece does. */
  frame: number;
  pieces: Piece[];
}

function stemsOf({ text }: Piece): Set<string> {
  return new Set(wordsIn(text).flatMap((word) => (/^\p{N}+$/u.test(word) ? [] : word.slice(0, STEM))));
}

function rankOf({ message, pieces }: Split, at: number, isRequest: boolean, isNew: boolean): number {
  const isRule = isNew && RULE.test(pieces[at]?.text ?? "");
  if (message.text.length <= SHORT) return isRule ? RANKS.shortRule : RANKS.short;
  if (isRule && !pieces[at]?.isCode) return RANKS.rule;
  return at === 0 || at === pieces.length - 1 ? RANKS.opening : isRequest ? RANKS.request : RANKS.filler;
}

/** A pasted text shares words with many short messages, so only a rule's claim raises a sentence of a long one far. */
function claimOnLong(claim: number): number {
  const rank = Math.floor(claim);
  return rank === RANKS.short ? RANKS.request : Math.min(claim, RANKS.short);
}

function appraise(all: Split[]): void {
  const stems = new Map(all.flatMap(({ pieces }) => pieces.map((piece) => [piece, stemsOf(piece)] as const)));
  const counts = new Map<string, number>();
  for (const stem of [...stems.values()].flatMap((own) => [...own])) counts.set(stem, (counts.get(stem) ?? 0) + 1);
  const mostForRare = Math.max(RARE.least, Math.min(RARE.most, stems.size / 2));
  const request = all.findLast(({ message }) => message.text.length > REQUEST);
  /** For each rare stem, the greatest worth of a rule or a short message so far that has it. */
  const claimed = new Map<string, number>();
  const newest = new Map([...stems.keys()].map((piece) => [piece.text.trim(), piece]));
  for (const [index, each] of all.entries()) {
    const age = all.length - 1 - index;
    const isShort = each.message.text.length <= SHORT;
    let offset = 0;
    for (const [at, piece] of each.pieces.entries()) {
      const own = [...(stems.get(piece) ?? [])];
      const rare = own.filter((stem) => (counts.get(stem) ?? 0) <= mostForRare);
      const novelty = own.reduce((sum, stem) => sum + (counts.get(stem) ?? 1) ** -0.5, 0) / Math.max(own.length, 1);
      const place = isShort
        ? 0.5 ** (age / 40)
        : 1 / (1 + Math.min(offset, each.message.text.length - offset) / HALF_DISTANCE);
      const isNew = newest.get(piece.text.trim()) === piece;
      const rank = rankOf(each, at, each === request, isNew);
      // The first messages set the terms and the newest are the work at hand, so both rank with the rules.
      const isOuter = isShort && (index < 2 || age < 3);
      const worth = (isOuter ? RANKS.shortRule : rank) + 0.5 * novelty + 0.4 * place + (0.09 * index) / all.length;
      const claims = rare.map((stem) => claimed.get(stem) ?? 0);
      piece.worth = Math.max(worth, ...claims.map((claim) => (isShort ? claim : claimOnLong(claim))));
      if (isShort || rank === RANKS.rule)
        for (const stem of rare) claimed.set(stem, Math.max(claimed.get(stem) ?? 0, piece.worth));
      offset += piece.text.length;
    }
  }
}

function split(message: Line, extra: number): Split {
  const { text } = message;
  const frame = lineTokens(wholeLine({ ...message, text: text && "." })) + extra;
  return { message, frame, pieces: text.length <= SHORT ? [pieceOf(text)] : piecesOf(text) };
}

function join({ message, pieces }: Split, chosen: Set<Piece>): Line | undefined {
  const count = pieces.filter((piece) => chosen.has(piece)).length;
  if (count === 0) return undefined;
  return count === pieces.length ? message : { ...message, text: joinPieces(pieces, chosen, GAP) };
}

/** The room in which every short message is there, and of each long one its two ends and its rules, and the request whole. */
export function leastFor(messages: Line[], extra: (message: Line) => number): number {
  const all = messages.map((message) => split(message, extra(message)));
  const request = all.findLast(({ message }) => message.text.length > REQUEST);
  const needed = (each: Split): Piece[] =>
    each.pieces.filter((_, at) => rankOf(each, at, each === request, true) > RANKS.filler);
  return all.reduce(
    (sum, each) => needed(each).reduce((tokens, piece) => tokens + piece.tokens + 3, sum + each.frame),
    0,
  );
}

/** Each message as it fits in `room`, or undefined where none of it does. `extra` is what keeping one costs elsewhere. */
export function fitMessages(
  messages: Line[],
  room: number,
  extra: (message: Line) => number = () => 0,
): (Line | undefined)[] {
  const sizeOf = (lines: (Line | undefined)[]): number =>
    lines.reduce((sum, line, at) => sum + (line ? total([line], wholeLine) + extra(messages[at] as Line) : 0), 0);
  if (sizeOf(messages) <= room) return messages;
  const all = messages.map((message) => split(message, extra(message)));
  appraise(all);
  const ranked = all
    .flatMap((of) => of.pieces.map((piece) => ({ of, piece })))
    .reverse()
    .sort((a, b) => b.piece.worth - a.piece.worth);
  return chooseWithin(ranked, room, (chosen) => all.map((each) => join(each, chosen)), sizeOf);
}
