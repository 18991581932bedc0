// Fits the parts of the conversation, each into its own room, so that a question stays with its answer.
import { lineTokens, omittedLine, total, wholeLine } from "../render/lines.ts";
import type { Ledger, Line } from "../schema.ts";
import { fitMessages, leastFor } from "./messages.ts";
import { fitSteps, isStep, questionTokens } from "./steps.ts";

/** A message of up to this many characters may be a mere answer, if the reply before it asks something, or in any case. */
const MERE_ANSWER = { toQuestion: 60, toAny: 16 };

type Part = "typed" | "relayed" | "steps" | "instructions" | "notices";

function partOf(line: Line): Part {
  if (isStep(line)) return "steps";
  if (line.kind === "user" || line.kind === "interrupt") return "typed";
  return line.kind === "relayed" ? "relayed" : line.kind === "system" ? "instructions" : "notices";
}

function isMereAnswer({ item, text }: Line, reply: Line): boolean {
  return (
    item === reply.item || text.length <= MERE_ANSWER[/[?？؟]/.test(reply.text.slice(-600)) ? "toQuestion" : "toAny"]
  );
}

export class Conversation {
  readonly #ledger: Ledger;
  readonly #parts: Record<Part, Line[]>;
  /** For each message of the user's, the reply that it follows. */
  readonly #replies = new Map<Line, Line>();
  readonly #questionTokens = new Map<Line, number>();

  constructor(ledger: Ledger) {
    const { conversation } = ledger;
    this.#ledger = ledger;
    this.#parts = {
      typed: [],
      relayed: [],
      steps: [],
      instructions: [],
      notices: [],
      ...Object.groupBy(conversation, partOf),
    };
    let reply: Line | undefined;
    for (const line of conversation) {
      if (line.kind === "user" && reply) this.#replies.set(line, reply);
      if (line.kind === "user" && reply && isMereAnswer(line, reply))
        this.#questionTokens.set(line, questionTokens(reply));
      if (line.kind === "user" || isStep(line)) reply = line.kind === "reply" ? line : undefined;
    }
  }

  readonly #extra = (message: Line): number => this.#questionTokens.get(message) ?? 0;

  /** The tokens that a part takes whole. */
  need(part: Part): number {
    const lines = this.#parts[part];
    return lines.reduce((sum, line) => sum + this.#extra(line), total(lines, wholeLine));
  }

  /** The room in which every message of the user's is there. */
  get leastTyped(): number {
    return Math.min(leastFor(this.#parts.typed, this.#extra), this.need("typed"));
  }

  fit(rooms: Record<Part, number>): Pick<Ledger, "conversation" | "omitted"> {
    const parts = this.#parts;
    const fitted = new Map<Line, Line | undefined>();
    const keep = (lines: Line[], kept: (Line | undefined)[]): void =>
      lines.forEach((line, at) => void fitted.set(line, kept[at]));
    const forNotice = rooms.typed < this.need("typed") ? lineTokens(omittedLine({ count: 1_000, item: 1_000 })) : 0;
    keep(parts.typed, fitMessages(parts.typed, rooms.typed - forNotice, this.#extra));
    for (const part of ["relayed", "instructions", "notices"] as const)
      keep(parts[part], fitMessages(parts[part], rooms[part]));

    const dropped = parts.typed.filter((line) => line.kind === "user" && !fitted.get(line));
    const answers = parts.typed.filter((line) => fitted.get(line) && this.#questionTokens.has(line));
    const repliesTo = (messages: Line[]): Set<Line> =>
      new Set(messages.flatMap((line) => this.#replies.get(line) ?? []));
    // A reply whose answer is left out would read as unanswered, or as answered by the next message.
    const unanswered = repliesTo(dropped);
    const steps = parts.steps.filter((line) => !unanswered.has(line));
    const forSteps = answers.reduce((sum, line) => sum + this.#extra(line), rooms.steps);
    keep(steps, fitSteps(steps, forSteps, repliesTo(answers)));

    const { conversation, omitted } = this.#ledger;
    const item = Math.max(omitted?.item ?? 0, dropped.at(-1)?.item ?? 0);
    const count = (omitted?.count ?? 0) + dropped.length;
    return {
      conversation: conversation.flatMap((line) => fitted.get(line) ?? []),
      omitted: count > 0 ? { count, item } : undefined,
    };
  }
}
