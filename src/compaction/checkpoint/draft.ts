import type { Cut } from "../decide/cut.ts";
import { type Limits, standingTokens } from "../decide/limits.ts";
import { type Outline, sum } from "../decide/outline.ts";
import {
  beforeTail,
  emptyLedger,
  extendLedger,
  type Ledger,
  type Reader,
  renderLedger,
  standingSize,
} from "../ledger/index.ts";
import type { Entry, View } from "../view.ts";
import { CarrierSearch, type Chosen } from "./carrier.ts";
import { type Checkpoint, FRAME_TOKENS, keptBy, ledgerOf } from "./checkpoint.ts";
import { joinLedger } from "./elements.ts";
import { joinFacts, type Notes } from "./notes.ts";
import { Numbering, returnedOf } from "./numbering.ts";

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
  /** It was made for a request that the upstream refused, with less room than the policy gives. */
  tight?: boolean;
}

export function spanOf(outline: Outline, cut: Cut): Span {
  const { head, start, tokens } = outline;
  const kept = [...cut.controls, ...cut.requests].reduce((all, index) => all + (tokens[index] ?? 0), 0);
  return { ...cut, head, start, end: tokens.length, tokens: sum(tokens, start, cut.at) - kept };
}

/** A history's text, wherever it is held. */
export interface Source {
  read(from: number, to: number): Iterable<View>;
  reader: Reader;
  /** The checkpoint that the client sent back, which stands at the end of the head. */
  returned?: Checkpoint;
  /** What that checkpoint folded, as far as it is still held: from the item numbered `first` on, which is 0 for all of it. */
  earlier?(): { first: number; entries(from: number): Iterable<Entry> };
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
  /** The checkpoint of the same history that it continues. "none" starts again from the archive. Default: `returned`. */
  base?: Checkpoint | "none";
  notes?: Notes;
}

/** A source's items, by their numbers. */
class Items {
  readonly numbering: Numbering;
  readonly #source: Source;
  readonly #span: Span;

  constructor(source: Source, span: Span) {
    this.numbering = new Numbering(span.start, source.returned && returnedOf(source.returned));
    this.#source = source;
    this.#span = span;
  }

  *between(from: number, to: number): Generator<Entry> {
    let index = from;
    for (const view of this.#source.read(from, to)) yield { number: this.numbering.numberOf(index++), view };
  }

  at(indexes: number[]): Entry[] {
    return indexes.flatMap((index) => [...this.between(index, index + 1)]);
  }

  /** Each folded item once, from this number on. */
  *from(number: number): Generator<Entry> {
    const { offset, firstNew } = this.numbering;
    const { returned, earlier } = this.#source;
    if (earlier && number < (returned?.next ?? 0)) yield* earlier().entries(number);
    yield* this.between(Math.max(number - offset, firstNew), this.#span.at);
  }
}

/** One message can hold both a request and tool results. The results are folded even while the request stays. */
function withoutResults({ number, view }: Entry): Entry {
  return { number, view: { ...view, parts: view.parts.filter((part) => part.type !== "result") } };
}

/** The ledger that a checkpoint continues. A thread's first ledger starts in the directory that its head names. */
function startingLedger(previous: Checkpoint | undefined, head: View[], reader: Reader): Ledger {
  const ledger = previous ? ledgerOf(previous) : emptyLedger();
  if (previous?.kept) return ledger;
  const events = [...reader.events(head.map((view) => ({ number: 0, view })))];
  const path = events.findLast((event) => event.type === "entered")?.directory.replaceAll("\\", "/");
  return { ...ledger, directory: path && ledger.files.length === 0 ? { path } : ledger.directory };
}

/** The ledger gives up half of its budget at most. */
function ledgerBudget(ledger: Ledger, { limits, most = Infinity }: DraftOptions, taken = 0): number {
  const left = most - FRAME_TOKENS - limits.summary - standingSize(ledger);
  return Math.round(Math.max(Math.min(limits.ledger, left) - taken, limits.ledger / 2));
}

/** What the summarizer reads in place of items that are gone. A text that was cut may hold part of a secret, so it is left out. */
function spokenIn({ conversation }: Ledger): Entry[] {
  return conversation.flatMap(({ item, kind, text }): Entry[] => {
    const role =
      kind === "user" || kind === "system" ? kind : kind === "reply" || kind === "remark" ? "model" : undefined;
    const whole = text.includes("…") ? text.slice(0, text.indexOf("…")).replace(/\S{0,4000}\s{0,4}\[?$/, "") : text;
    return role && whole ? [{ number: item, view: { role, parts: [{ type: "text", text: whole }] } }] : [];
  });
}

export function draftCheckpoint(source: Source, span: Span, options: DraftOptions): Draft {
  const { returned, earlier, reader } = source;
  const { id, limits, base = returned } = options;
  const previous = base === "none" ? (earlier?.().first === 0 ? undefined : returned) : base;
  const items = new Items(source, span);
  const { numbering } = items;
  const head = [...source.read(0, span.head)];
  // A cut that folds nothing more leaves the items that came back with the checkpoint where they are.
  const unmoved = span.at === span.start ? returned : undefined;
  const next = unmoved?.next ?? span.at + numbering.offset;

  const search = new CarrierSearch(limits.ledger);
  const last = previous ?? returned;
  const kept = last ? items.at(keptBy(last).map((number) => numbering.indexOf(number))) : [];
  if (last) search.resume(kept, last);
  function* folded(): Generator<Entry> {
    // The ledger of format 1 lacks the messages that stayed whole.
    if (previous && !previous.kept) yield* kept.map(withoutResults);
    for (const entry of items.from(previous?.next ?? 0)) {
      if (entry.number >= (last?.next ?? 0)) search.add(entry);
      yield entry;
    }
  }
  // A tight fold renders less, and keeps all for the folds after it.
  const roomy = limits.roomy ?? limits;
  const budget = { ledger: roomy.ledger, standing: standingTokens(roomy) };
  const ledger = extendLedger(startingLedger(previous, head, reader), folded(), reader, budget, id);

  const chosen: Partial<Chosen> | undefined = unmoved ? { carrier: unmoved.carrier } : search.choose(reader, next);
  const { carrier, views = [] } = chosen ?? {};
  const whole = items.at(span.requests).map(withoutResults);
  const requests = unmoved
    ? keptBy(unmoved).filter((number) => !carrier?.items.includes(number))
    : whole.map(({ number }) => number);
  const tail = [...items.between(span.at, span.end)];
  const visible = [...items.at(span.controls), ...whole, ...tail].map(({ view }) => view);
  // The carrier that came back is counted in what its checkpoint folded already.
  const foldedTokens = (returned?.folded ?? 0) + Math.max(0, span.tokens - (returned?.carrier?.tokens ?? 0));
  // A result that no call asked for is not quoted while it stays whole.
  const unasked = [...whole, ...tail].flatMap(({ number, view }) => (view.unasked ? number : []));
  const conversation = ledger.conversation.filter(({ item }) => !unasked.includes(item));
  const current = beforeTail(
    { ...ledger, conversation },
    [...reader.events(tail.filter(({ number }) => number >= next))],
    reader.rulesFile,
  );
  const rendered = renderLedger(current, ledgerBudget(ledger, options, carrier?.tokens), {
    visible: [...head, ...views, ...visible],
    requests,
    carrier: carrier?.items,
    forOutput: Math.max(LEAST_FOR_OUTPUT, foldedTokens * OUTPUT_SHARE),
    forStanding: standingTokens(limits),
  });
  const before = { summary: previous?.summary ?? "", summarized: previous?.summarized ?? 0 };
  const roomier = previous?.roomier ?? before;
  const checkpoint: Checkpoint = {
    id,
    ...(span.tight ? { ...before, roomier } : roomier),
    facts: joinFacts(joinLedger(carrier ? rendered : { ...rendered, output: "" }), options.notes ?? {}),
    ledger,
    next,
    folded: foldedTokens,
    kept: [...requests, ...(carrier?.items ?? [])].sort((a, b) => a - b),
    carrier,
  };
  function* unsummarized(): Generator<Entry> {
    const { summarized } = checkpoint;
    // What a ledger-only checkpoint folded is in another thread, or has expired. Its ledger is the best that is left.
    const first = returned && summarized < returned.next ? (earlier?.().first ?? returned.next) : 0;
    if (returned && summarized < first) {
      yield* spokenIn(ledgerOf(returned)).filter(({ number }) => number >= summarized && number < first);
    }
    yield* items.from(summarized);
  }
  return { checkpoint, head, unsummarized };
}

export function withSummary(draft: Draft, summary: string): Checkpoint {
  return { ...draft.checkpoint, summary, summarized: draft.checkpoint.next };
}
