import type { Cut } from "../decide/cut.ts";
import { type Limits, standingTokens } from "../decide/limits.ts";
import { type Outline, sum } from "../decide/outline.ts";
import { emptyLedger, extendLedger, type Ledger, renderLedger, standingSize } from "../ledger/index.ts";
import type { Entry, View } from "../view.ts";
import { type Checkpoint, FRAME_TOKENS } from "./checkpoint.ts";
import { joinFacts, type Notes } from "./notes.ts";

/** Items go to the ledger a few at a time, so that a long history is never all in memory. */
const BATCH = 200;
/** Files, and commands with their output, each take at most this share of what was folded: a small fold shrinks too. */
const OUTPUT_SHARE = 0.25;
const LEAST_FOR_OUTPUT = 2_000;

/** Where one fold lies in its history. It is all that a checkpoint needs of the outline. */
export interface Span extends Cut {
  head: number;
  start: number;
  end: number;
  /** Tokens from `start` to the cut, less what stays. */
  tokens: number;
}

export function spanOf(outline: Outline, cut: Cut): Span {
  const { head, start, tokens } = outline;
  const kept = [...cut.controls, ...cut.requests].reduce((all, index) => all + (tokens[index] ?? 0), 0);
  return { ...cut, head, start, end: tokens.length, tokens: sum(tokens, start, cut.at) - kept };
}

/** A history's text, wherever it is held. */
export interface Source {
  read(from: number, to: number): Iterable<View>;
  /** The checkpoint that the client sent back, which stands at the end of the head. */
  returned?: Checkpoint;
  /** What that checkpoint folded, as far as it is still held: from the item numbered `first` on, which is 0 for all of it. */
  earlier?: { first: number; entries(from: number): Iterable<Entry> };
}

/** A checkpoint of the same history that the new one continues. */
export interface Base {
  checkpoint: Checkpoint;
  requests: number[];
}

/** A ledger-only checkpoint, and what the summarizer needs in order to complete it. */
export interface Draft {
  checkpoint: Checkpoint;
  head: View[];
  unsummarized(): Iterable<Entry>;
}

export interface DraftOptions {
  id: string;
  limits: Limits;
  /** What the whole checkpoint should stay within. */
  most?: number;
  /** "none" starts again from the archive. Default: the checkpoint that the client sent back. */
  base?: Base | "none";
  notes?: Notes;
}

/** Item numbers run on through a checkpoint that the client sent back. */
export function numberOffset(span: Pick<Span, "start">, returned?: Checkpoint): number {
  return returned?.next ? returned.next - span.start : 1;
}

/** The ledger gives up half of its budget at most. */
function ledgerBudget(ledger: Ledger, { limits, most = Infinity }: DraftOptions): number {
  const left = most - FRAME_TOKENS - limits.summary - standingSize(ledger);
  return Math.round(Math.min(limits.ledger, Math.max(left, limits.ledger / 2)));
}

export function draftCheckpoint(source: Source, span: Span, options: DraftOptions): Draft {
  const { returned, earlier } = source;
  const base = options.base === "none" ? undefined : options.base;
  const previous = options.base === "none" && earlier?.first === 0 ? undefined : (base?.checkpoint ?? returned);
  const offset = numberOffset(span, returned);
  const at = (indexes: number[]): Entry[] =>
    indexes.flatMap((index) => [...source.read(index, index + 1)].map((view) => ({ number: index + offset, view })));

  function* from(number: number): Generator<Entry> {
    if (earlier && number < span.start + offset) yield* earlier.entries(number);
    let index = Math.max(number - offset, span.start);
    for (const view of source.read(index, span.at)) yield { number: index++ + offset, view };
  }

  // A request is either carried whole or in the ledger, never both.
  const carried = new Set(span.requests.map((index) => index + offset));
  let ledger: Ledger = previous?.ledger ?? emptyLedger();
  let batch = at(base?.requests ?? []);
  const flush = (): void => {
    const folded = batch.map((entry) => (carried.has(entry.number) ? onlyResults(entry) : entry));
    ledger = extendLedger(ledger, folded, options.limits.ledger, standingTokens(options.limits));
    batch = [];
  };
  batch = batch.map(withoutResults);
  for (const entry of from(previous?.next ?? 0)) if (batch.push(entry) >= BATCH) flush();
  flush();

  const head = [...source.read(0, span.head)];
  const requests = at(span.requests).map(withoutResults);
  const kept = [...at(span.controls), ...requests].map((entry) => entry.view);
  const folded = (returned?.folded ?? 0) + span.tokens;
  const facts = renderLedger(ledger, ledgerBudget(ledger, options), {
    visible: [...head, ...kept, ...source.read(span.at, span.end)],
    requests: requests
      .filter(({ view }) => view.parts.some(({ type }) => type !== "injected"))
      .map(({ number }) => number),
    forOutput: Math.max(LEAST_FOR_OUTPUT, folded * OUTPUT_SHARE),
  });
  const checkpoint: Checkpoint = {
    id: options.id,
    summary: previous?.summary ?? "",
    facts: joinFacts(facts, options.notes ?? {}),
    ledger,
    next: span.at + offset,
    summarized: previous?.summarized ?? 0,
    folded,
    carried: requests.length,
  };
  function* unsummarized(): Generator<Entry> {
    // What a ledger-only checkpoint folded is in another thread, or has expired. Its ledger is the best that is left.
    if (returned && checkpoint.summarized < (earlier?.first ?? returned.next)) {
      const parts = [{ type: "other", label: "ledger of the items before", text: returned.facts }] as const;
      yield { number: returned.next - 1, view: { role: "checkpoint", parts: [...parts] } };
    }
    yield* from(checkpoint.summarized);
  }
  return { checkpoint, head, unsummarized };
}

// One message can hold both a request and tool results. The results are folded even while the request is carried.

function onlyResults({ number, view }: Entry): Entry {
  return { number, view: { ...view, parts: view.parts.filter((part) => part.type === "result") } };
}

function withoutResults({ number, view }: Entry): Entry {
  return { number, view: { ...view, parts: view.parts.filter((part) => part.type !== "result") } };
}

export function withSummary(draft: Draft, summary: string): Checkpoint {
  return { ...draft.checkpoint, summary, summarized: draft.checkpoint.next };
}
