// Chooses the lines of the working set that the next edits are likeliest to replace.
import { keepLines, linesOf } from "../collect/files.ts";
import { mayBeSame } from "../paths.ts";
import { fileElements, lineTokens, total } from "../render/lines.ts";
import type { Excerpt, Ledger } from "../schema.ts";
import { relevance } from "./topic.ts";

const BLOCK_LINES = 10;
/** A block's worth halves at this many newer excerpts, and at this many lines from an edit. */
const HALF_AGE = 25;
const HALF_DISTANCE = 12;
/** An agent that reads a few lines is about to change them. One that reads a thousand is looking around. */
const HALF_LENGTH = 100;
/** Beside lines that were only read, in a file that the agent has changed. Others may be a dependency's. */
const WORTH = { edited: 2, unchanged: 0.15 };
/** A block that the latest talk points at is worth this much more, and the blocks beside it a share of that. */
const RELEVANT = { more: 6, beside: 0.6 };
/** Behind this many newer excerpts, a file that was only read is not worth paying for on every turn. */
const MAX_UNCHANGED_AGE = 10;
/** Nor are the lines of a dump, which has thousands of them. */
const LEAST_WORTH = 0.008;
/** What the line takes that says where an excerpt starts. */
const START_TOKENS = 9;

interface Block {
  excerpt: Excerpt;
  from: number;
  text: string;
  worth: number;
}

function blocksOf(excerpt: Excerpt, age: number, isChanged: boolean): Block[] {
  if (!isChanged && age > MAX_UNCHANGED_AGE) return [];
  const lines = linesOf(excerpt);
  const read = (isChanged ? 1 : WORTH.unchanged) / (1 + lines.length / HALF_LENGTH);
  const blocks: Block[] = [];
  for (let from = 0; from < lines.length; from += BLOCK_LINES) {
    const distance = Math.min(...(excerpt.edited ?? []).map((at) => Math.abs(at - from - BLOCK_LINES / 2)));
    const worth = Math.max(read, WORTH.edited / (1 + distance / HALF_DISTANCE)) / (1 + age / HALF_AGE);
    blocks.push({ excerpt, from, text: lines.slice(from, from + BLOCK_LINES).join("\n"), worth });
  }
  return blocks;
}

function raiseRelevant(blocks: Block[], ledger: Ledger): Block[] {
  const scores = relevance(
    ledger,
    blocks.map(({ text }) => text),
  );
  return blocks.map((block, at) => {
    const beside = [at - 1, at + 1].map((index) => (blocks[index]?.excerpt === block.excerpt && scores[index]) || 0);
    const score = Math.max(scores[at] ?? 0, RELEVANT.beside * Math.max(...beside));
    return { ...block, worth: block.worth * (1 + RELEVANT.more * score) };
  });
}

export function filesTokens(files: Excerpt[]): number {
  return total(fileElements(files), String);
}

export function fitFiles(ledger: Ledger, room: number): Excerpt[] {
  const { files, changed } = ledger;
  if (filesTokens(files) <= room) return files;
  const recent = [...new Set(changed.map(({ path }) => path))].slice(-100);
  const isChanged = (path: string): boolean => recent.some((each) => mayBeSame(each, path));
  const all = files.flatMap((excerpt, at) => blocksOf(excerpt, files.length - 1 - at, isChanged(excerpt.path)));
  const blocks = raiseRelevant(all, ledger)
    .filter(({ worth }) => worth >= LEAST_WORTH)
    .sort((a, b) => b.worth - a.worth);
  const chosen = new Map(files.map((excerpt) => [excerpt, new Set<number>()]));
  const frames = new Map(files.map((excerpt) => [excerpt.path, filesTokens([{ ...excerpt, text: "" }])]));
  let left = room;
  for (const { excerpt, from, text } of blocks) {
    const starts = chosen.get(excerpt) as Set<number>;
    const neighbours = [from - BLOCK_LINES, from + BLOCK_LINES].filter((start) => starts.has(start)).length;
    const cost = lineTokens(text) + (1 - neighbours) * START_TOKENS + (frames.get(excerpt.path) ?? 0);
    if (cost > left) continue;
    starts.add(from);
    frames.delete(excerpt.path);
    left -= cost;
  }
  return files.flatMap((excerpt) => keepLines(excerpt, (_, at) => !!chosen.get(excerpt)?.has(at - (at % BLOCK_LINES))));
}
