import type { Passage } from "../compaction/passages.ts";
import { lineEnd, lineStart, type Snippet, showExcerpts, type TextRange } from "./excerpt.ts";
import { termsOf } from "./terms.ts";

/** The best lines of one passage, whole and with the lines around them. */
export interface Found extends Passage {
  item: number;
  score: number;
}

type Numbered = Omit<Found, "score">;

interface Line {
  passage: Numbered;
  from: number;
  to: number;
  /** As bits: the terms in the line, and those anywhere in its passage. */
  terms: number;
  nearby: number;
  /** From 0 to about 1: how closely the line spells the query. */
  likeness: number;
}

/** Its copies are the best line as other passages show it, at another line number or in another file. */
interface Result extends Snippet {
  best: Line;
  size: number;
}

/** What file viewers, grep and diffs put before a line. */
const LOCATION = /^\s{0,10}(?:(?:\S{1,200}?[:-])?\d{1,7}[\t→:|-])?[+-]?/;
const KEPT_LINES = 200;
const CONTEXT_LINES = 2;
const CONTEXT_CHARS = 300;
/** A longer line, such as minified code, is shown around its match. */
const LONGEST_LINE = 4_000;
const RESULT_CHARS = 2_000;
const LETTER = /[\p{L}\p{N}_]/u;

/** The least context, which a result has however many others there are. */
function withContext({ passage: { text }, from, to }: Line): TextRange {
  let [start, end] = [from, to];
  for (let step = 0; step < CONTEXT_LINES; step++) {
    const [before, after] = [lineStart(text, start - 1), lineEnd(text, end + 1)];
    if (from - before <= CONTEXT_CHARS) start = before;
    if (after - to <= CONTEXT_CHARS) end = after;
  }
  return [start, end];
}

/** Ranks lines by the rarity of the query's words in them. It takes one passage at a time and keeps only the best. */
export class Search {
  readonly #phrase: string;
  readonly #words: string[];
  readonly #terms: RegExp[];
  /** For each term, the number of lines that hold it. */
  readonly #counts: number[];
  #characters = 0;
  /** By their text, so that a file which was read ten times fills one place. */
  #lines = new Map<string, Line>();
  #floor: Line | undefined;

  constructor(query: string) {
    this.#phrase = query.trim();
    this.#terms = termsOf(query);
    this.#words = this.#phrase.split(/\s+/).slice(0, 30);
    this.#counts = this.#terms.map(() => 0);
  }

  results(limit: number): Found[] {
    const chosen = new Map<Numbered, Result>();
    const byWords = new Map<string, Result>();
    for (const [text, line] of this.#ranked()) {
      const { passage } = line;
      const words = `${passage.source} ${text.replace(LOCATION, "").trim()}`;
      const [own, twin] = [chosen.get(passage), byWords.get(words)];
      if (own && own.best.terms === line.terms && own.size + text.length < RESULT_CHARS) {
        own.spans.push([line.from, line.to]);
        own.size += text.length;
      } else if (twin && twin.size + text.length < RESULT_CHARS) {
        const copy = `(also in item ${passage.item}) ${text.toWellFormed()}`;
        twin.copies.push(copy);
        twin.size += copy.length;
      } else if (!own && !twin && chosen.size < limit) {
        const result: Result = {
          best: line,
          text: passage.text,
          spans: [withContext(line)],
          copies: [],
          size: text.length,
        };
        chosen.set(passage, result);
        byWords.set(words, result);
      }
    }
    const score = this.#scorer();
    const shown = showExcerpts([...chosen.values()]);
    return [...chosen].map(([passage, { best }], at) => ({
      ...passage,
      text: shown[at] as string,
      score: Number(score(best).toFixed(1)),
    }));
  }

  add(passage: Numbered): void {
    const { text } = passage;
    const termsByEnd = new Map<number, number>();
    let nearby = 0;
    this.#characters += text.length;
    for (const [index, pattern] of this.#terms.entries()) {
      let count = 0;
      for (pattern.lastIndex = 0; pattern.test(text); count++) {
        pattern.lastIndex = lineEnd(text, pattern.lastIndex);
        termsByEnd.set(pattern.lastIndex, (termsByEnd.get(pattern.lastIndex) ?? 0) | (1 << index));
      }
      if (count === 0) continue;
      nearby |= 1 << index;
      this.#counts[index] = (this.#counts[index] as number) + count;
    }
    if (nearby === 0) return;
    const score = this.#scorer();
    for (const [to, terms] of termsByEnd) {
      const floor = this.#floor ? score(this.#floor) : 0;
      if (score({ terms, nearby, likeness: 1 }) < floor) continue;
      const from = lineStart(text, to);
      const line = this.#narrowed({ passage, from, to, terms, nearby, likeness: 0 });
      const words = text.slice(line.from, line.to);
      line.likeness = this.#likeness(words);
      if (score(line) < floor || (this.#lines.get(words)?.passage.item ?? 0) > passage.item) continue;
      this.#lines.set(words, line);
      if (this.#lines.size < KEPT_LINES * 2) continue;
      const best = this.#ranked().slice(0, KEPT_LINES);
      this.#lines = new Map(best);
      this.#floor = best.at(-1)?.[1];
    }
  }

  /** Of a line too long to show, the part around the term that it has least often. */
  #narrowed(line: Line): Line {
    if (line.to - line.from <= LONGEST_LINE) return line;
    const text = line.passage.text.slice(line.from, line.to);
    const present = this.#terms.filter((_, index) => line.terms & (1 << index));
    const counted = present.map((pattern) => ({ pattern, count: text.split(pattern, 100).length }));
    const at = text.search(counted.reduce((a, b) => (b.count < a.count ? b : a)).pattern);
    const from = line.from + Math.max(0, Math.min(at - LONGEST_LINE / 2, text.length - LONGEST_LINE));
    return { ...line, from, to: from + LONGEST_LINE };
  }

  #likeness(line: string): number {
    let [points, last] = [0, -1];
    for (const word of this.#words) {
      let at = line.indexOf(word, last + 1);
      if (at >= 0) points += 0.2;
      else at = line.indexOf(word);
      if (at < 0) continue;
      const whole = !LETTER.test(line[at - 1] ?? "") && !LETTER.test(line[at + word.length] ?? "");
      points += whole ? 0.7 : 0.4;
      last = at;
    }
    const brevity = 1 / (1 + line.length / 100);
    return (0.85 * points) / this.#words.length + (line.includes(this.#phrase) ? 0.15 : 0) + 0.08 * brevity;
  }

  /** Scores by the counts so far. */
  #scorer(): (line: Pick<Line, "terms" | "nearby" | "likeness">) => number {
    const weights = this.#counts.map((count) => Math.log(2 + this.#characters / 40 / (1 + count)));
    const weigh = (terms: number): number => weights.reduce((sum, weight, at) => sum + ((terms >> at) & 1) * weight, 0);
    return ({ terms, nearby, likeness }) => weigh(terms) * (1 + 0.3 * likeness) + 0.3 * weigh(nearby & ~terms);
  }

  #ranked(): [string, Line][] {
    const score = this.#scorer();
    return [...this.#lines]
      .map((entry) => ({ entry, points: score(entry[1]) }))
      .sort((a, b) => b.points - a.points || b.entry[1].passage.item - a.entry[1].passage.item)
      .map(({ entry }) => entry);
  }
}
