// Splits a text into sentences and lines that can be left out one by one, and joins those that are chosen. A piece names
// the others without which it would mean something else, by the text's form alone, so this holds in any language.
import { sliceWhole } from "../../../base/text.ts";
import { estimateTokens } from "../../tokens.ts";

const LONGEST_PIECE = 400;
const MOST_LEADS = 20;
const CODE_DEPTH = 1_000;
const SENTENCE_END = /(?<=[^\d\s][.!?؟।] )(?=[^a-z])|(?<=[。！？])(?![\n」』）])/;
const BREAKS = [/[.!?;] /g, / (?=\p{Lu})/gu, /, |[、，]/g, / /g];
/** A text that was shortened before has such a mark at the start of a line. */
const CUT = String.raw`(?:\[?…\]? )?`;
const FENCE = new RegExp(`^${CUT} {0,8}\`\`\``);
const LIST_ITEM = new RegExp(
  String.raw`^${CUT}([ \t]{0,40})(?:[-*+] |[•・‣–|]|\(?(?:\p{Nd}{1,3}|[A-Za-z])[.)、．）](?!\p{Nd}))`,
  "u",
);
const CODE_INDENT = new RegExp(String.raw`^${CUT}([\s│├└─]{0,80})`);
const HEADING = new RegExp(`^${CUT}#{1,6} `);
const ANNOUNCES = /[:：][*_ \t]{0,8}\r?\n?$/;

export interface Piece {
  text: string;
  tokens: number;
  worth: number;
  /** The line that leads its list, the start of its own list item, or what it announces. */
  needs: Piece[];
  isCode: boolean;
}

/** A line that leads those after it: a heading, an announcement, a list item, or any line before a list. */
interface Lead {
  piece: Piece;
  /** A lead ends at the next line of the same or a lower depth. */
  depth: number;
  /** It says nothing without the line after it. */
  announces: boolean;
}

export function pieceOf(text: string, worth = 1, isCode = false): Piece {
  return { text, tokens: estimateTokens(text), worth, needs: [], isCode };
}

/** Where the first part of a long sentence ends: at the best kind of break that its second half has. */
function partEnd(sentence: string): number {
  if (sentence.length <= LONGEST_PIECE) return sentence.length;
  const half = sentence.slice(LONGEST_PIECE / 2, LONGEST_PIECE);
  for (const pattern of BREAKS) {
    const last = [...half.matchAll(pattern)].at(-1);
    if (last) return LONGEST_PIECE / 2 + last.index + last[0].length;
  }
  return LONGEST_PIECE;
}

/** The second part of a long sentence needs the first. What goes on for longer is data, and no sentence. */
function sentencesOf(line: string, isCode: boolean): Piece[] {
  return (isCode ? [line] : line.split(SENTENCE_END)).flatMap((sentence) => {
    const parts: Piece[] = [];
    for (let rest = sentence; rest; rest = rest.slice(parts.at(-1)?.text.length)) {
      const text = sliceWhole(rest, 0, partEnd(rest));
      parts.push({ ...pieceOf(text, 1, isCode), needs: parts.length === 1 ? [...parts] : [] });
    }
    return parts;
  });
}

/** Headings have depth 0, announcements 1, other paragraphs 2, and list items 3 and more. Bullets may belong to a numbered item. */
function depthOf(line: string): number {
  const [mark, indent] = LIST_ITEM.exec(line) ?? [];
  if (mark && indent !== undefined) return 3 + 2 * indent.length + (/[.)、．）]$/.test(mark) ? 0 : 1);
  if (/^[ \t]{2}/.test(line)) return 4 + 2 * line.search(/\S/);
  return HEADING.test(line) ? 0 : ANNOUNCES.test(line.slice(-20)) ? 1 : 2;
}

/** A line of code belongs to the line before it that is indented less, as a file does to its folder in a drawn tree. */
function codeDepthOf(line: string): number {
  return CODE_DEPTH + 1 + (FENCE.test(line) ? 0 : (CODE_INDENT.exec(line)?.[1]?.length ?? 0));
}

/** The pieces of `text`, which joined are that text. */
export function piecesOf(text: string): Piece[] {
  const pieces: Piece[] = [];
  let leads: Lead[] = [];
  let [inCode, afterBlank] = [false, false];
  for (const line of text.split(/(?<=\n)/)) {
    const last = pieces.at(-1);
    if (last && /^(?:\[?…\]?)?$/.test(line.trim())) {
      last.text += line;
      afterBlank ||= !line.trim();
      continue;
    }
    const isCode = inCode || FENCE.test(line);
    const opensCode = !inCode && isCode;
    if (FENCE.test(line)) inCode = !inCode;
    const depth = opensCode ? CODE_DEPTH : isCode ? codeDepthOf(line) : depthOf(line);
    const follows = leads.at(-1)?.piece === last && leads.at(-1)?.announces;
    // An announcement leads the paragraph that follows it, and no later one.
    const ends = (lead: Lead): boolean => lead.depth >= depth || (afterBlank && depth === 2 && lead.depth === 1);
    if (!follows || depth === 0) leads = leads.filter((lead) => !ends(lead));
    const own = sentencesOf(line, isCode);
    const [first, lead] = [own[0], leads.at(-1)];
    if (!first) continue;
    if (follows) last?.needs.push(first);
    for (const piece of own) piece.needs.push(...(piece !== first && depth > 2 ? [first] : lead ? [lead.piece] : []));
    // A fence that opens needs the one that closes.
    if (isCode && !inCode) lead?.piece.needs.push(first);
    const announces = depth === 0 || opensCode || (!isCode && ANNOUNCES.test(line.slice(-20)));
    leads.push({ piece: depth > 2 && !announces ? first : (own.at(-1) as Piece), depth, announces });
    leads = leads.slice(-MOST_LEADS);
    for (const piece of own) pieces.push(piece);
    afterBlank = false;
  }
  return pieces;
}

/** The piece and all that it needs, without those that are chosen already. */
export function withNeeds(piece: Piece, chosen: Set<Piece>): Piece[] {
  const all = new Set(chosen.has(piece) ? [] : [piece]);
  for (const each of all) for (const need of each.needs) if (!chosen.has(need)) all.add(need);
  return [...all];
}

/** A piece, and the text that it is part of. That text's `frame` is paid for with its first piece. */
export type Ranked = { piece: Piece; of: { frame: number } };

/**
 * What `build` makes of the best pieces that fit in `room`. The choice ends at the first piece that does not fit, so no
 * piece is kept without all that rank above it.
 */
export function chooseWithin<Built>(
  ranked: Ranked[],
  room: number,
  build: (chosen: Set<Piece>) => Built,
  sizeOf: (built: Built) => number,
): Built {
  // The sum of the pieces' estimates only comes near that of the whole.
  for (let aim = room, tries = 0; ; tries++) {
    const [chosen, opened] = [new Set<Piece>(), new Set<Ranked["of"]>()];
    let left = aim;
    for (const { of, piece } of ranked) {
      const pieces = withNeeds(piece, chosen);
      left -= pieces.reduce((sum, { tokens }) => sum + tokens, opened.has(of) ? 0 : of.frame);
      if (left < 0) break;
      opened.add(of);
      for (const each of pieces) chosen.add(each);
    }
    const built = build(chosen);
    const size = sizeOf(built);
    if (chosen.size === 0 || (size <= room && (tries > 0 || size > room * 0.97))) return built;
    aim *= (room / size) * 0.99;
  }
}

/** The chosen pieces, with `gap` where any were left out. */
export function joinPieces(pieces: Piece[], chosen: Set<Piece>, gap: string): string {
  const isKept = (piece?: Piece): boolean => !!piece && chosen.has(piece);
  const texts = pieces.map((piece, at) => {
    if (isKept(piece)) return piece.text;
    // The mark stands at the end of what is left out, and a line that follows it still starts a line.
    const endsLine = piece.text.endsWith("\n");
    return at === pieces.length - 1 || isKept(pieces[at + 1]) ? `${gap}${endsLine ? "\n" : " "}` : "";
  });
  return texts
    .join("")
    .replace(/(\[?…\]?)(?:\s\1){1,20}(?=\s)/g, "$1")
    .trimEnd();
}
