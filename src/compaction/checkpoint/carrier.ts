// Tools' output must reach the model as a tool's output. So one old step stays, and its result carries what is quoted.
import { lineEnds } from "../../base/text.ts";
import { escapeTags } from "../escape.ts";
import { withoutColours } from "../ledger/collect/conversation.ts";
import type { Happened } from "../ledger/events.ts";
import type { Reader } from "../ledger/index.ts";
import { viewTokens } from "../tokens.ts";
import type { Entry, ResultPart, View } from "../view.ts";
import type { Carrier, Checkpoint } from "./checkpoint.ts";

/** A longer result keeps up to this many characters of each end. */
const RESULT_END = 200;
const WHOLE_RESULT = 600;
const CANDIDATES = 30;
/** The calls, and the reply that ended their turn, may each take this share of the ledger's budget, or so many tokens. */
const MOST = { calls: 0.05, reply: 0.3, tokens: 300 };

interface Candidate {
  step: Entry[];
  /** Without the reply that ended its turn, a user message would follow a tool's result, which some models refuse. */
  reply: Entry[];
  until: number;
}

export type Chosen = { carrier: Carrier; views: View[] };

function resultsOf({ view }: Entry): ResultPart[] {
  return view.parts.filter((part) => part.type === "result");
}

function callsOf(step: Entry[]): string[] {
  return step.flatMap(({ view }) => view.parts.flatMap((part) => (part.type === "call" ? part.name : [])));
}

function tokensOf(entries: Entry[]): number {
  return entries.reduce((sum, { view }) => sum + (view.role === "model" ? viewTokens(view) : 0), 0);
}

/** Whether each call has a result that takes text, and nothing in the step ties it to another. */
function isPlain(step: Entry[]): boolean {
  const results = step.flatMap(resultsOf);
  const isSimple = ({ view }: Entry): boolean =>
    view.role !== "control" &&
    !view.loads &&
    view.parts.every(({ type }) => type !== "other" && (view.role === "model" ? type !== "result" : type !== "text"));
  const isAnswered = results.length > 0 && results.length === callsOf(step).length;
  return isAnswered && step.every(isSimple) && results.every(({ failed, isStructured }) => !failed && !isStructured);
}

/** The ledger leaves out a step that stays, so a result is cut only where the ledger would not have kept its text. */
function mayCarry(events: Happened[], isCut: boolean): boolean {
  return events.every((event) => {
    if ("outcome" in event && event.outcome && event.outcome !== "succeeded") return false;
    if (event.type === "other" && event.unconfirmed) return false;
    return event.type !== "pointed" && !(isCut && (event.type === "answered" || event.type === "reported"));
  });
}

function frozen({ number }: Entry, { text }: ResultPart): string {
  const gap = `\n[Foldgate: the middle of this output, item ${number}, is left out]\n`;
  return escapeTags(
    withoutColours(text.length <= WHOLE_RESULT ? text : lineEnds(text, RESULT_END, gap)),
  ).toWellFormed();
}

/** Is given the folded items in order, and keeps only the newest steps that could be the carrier. */
export class CarrierSearch {
  readonly #budget: number;
  #candidates: Candidate[] = [];
  /** The steps of the turn that is being read, and its newest step. */
  #turn: Entry[][] = [];
  #step: Entry[] = [];

  /** `budget` is the ledger's. */
  constructor(budget: number) {
    this.#budget = budget;
  }

  add(entry: Entry): void {
    const { role, parts, unasked } = entry.view;
    const answers = resultsOf(entry).length > 0;
    if (role === "system" || (role === "control" && !answers)) return;
    if (role === "model" && this.#step.some(({ view }) => view.role !== "model")) this.#endStep();
    const opensTurn = unasked || (role === "user" && (!answers || parts.some(({ type }) => type === "text")));
    if (answers || !opensTurn) this.#step.push(entry);
    if (opensTurn) this.#endTurn(entry.number);
  }

  /** Is given the items that an earlier checkpoint kept, before the items that came after that checkpoint. */
  resume(kept: Entry[], { carrier, next }: Pick<Checkpoint, "carrier" | "next">): void {
    for (const entry of kept) {
      this.add(entry);
      if (carrier && entry.number === carrier.items.at(-1) && carrier.until < next) this.#endTurn(carrier.until);
    }
  }

  /** The newest step that succeeded. `next` is the number of the first item that is not folded. */
  choose(reader: Reader, next: number): Chosen | undefined {
    this.#endTurn(next);
    const chosen = this.#candidates.findLast(({ step }) => {
      const isCut = step.flatMap(resultsOf).some(({ text }) => text.length > WHOLE_RESULT);
      return mayCarry([...reader.events(step)], isCut);
    });
    if (!chosen) return undefined;
    const entries = [...chosen.step, ...chosen.reply];
    const views = entries.map((entry): View => {
      const parts = resultsOf(entry).map((result) => ({ ...result, text: frozen(entry, result) }));
      return parts.length > 0 ? { role: "tool", parts } : entry.view;
    });
    const carrier = {
      items: entries.map(({ number }) => number),
      until: chosen.until,
      tools: callsOf(chosen.step),
      outputs: entries.flatMap((entry) => resultsOf(entry).map((result) => frozen(entry, result))),
      tokens: views.reduce((sum, view) => sum + viewTokens(view), 0),
    };
    return { carrier, views };
  }

  #fits(entries: Entry[], share: number): boolean {
    return tokensOf(entries) <= Math.max(MOST.tokens, this.#budget * share);
  }

  #endStep(): void {
    const step = this.#step;
    if (isPlain(step) && this.#fits(step, MOST.calls)) this.#turn = [...this.#turn.slice(1 - CANDIDATES), step];
    this.#step = [];
  }

  #endTurn(until: number): void {
    const isReply = callsOf(this.#step).length === 0;
    const reply = isReply ? this.#step.filter(({ view }) => view.role === "model") : [];
    this.#endStep();
    const isWhole = reply.every((entry) => resultsOf(entry).length === 0);
    const steps = isWhole && this.#fits(reply, MOST.reply) ? this.#turn : [];
    this.#candidates = [...this.#candidates, ...steps.map((step) => ({ step, reply, until }))].slice(-CANDIDATES);
    this.#turn = [];
  }
}
