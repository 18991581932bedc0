// Fits the parts of the conversation, each into its own room, so that a question stays with its answer.
import { lineTokens, omittedLine, total, wholeLine } from "../render/lines.ts";
import type { Ledger, Line } from "../schema.ts";
import { fitMessages, leastFor } from "./messages.ts";
import { fitSteps, isStep, questionTokens } from "./steps.ts";

/** A message of up to this many characters may be a mere answer, if the reply before it asks something, or in any case. */
const MERE_ANSWER = { toQuestion: 60, toAny: 16 };
const PARTS = {
  user: "typed",
  interrupt: "typed",
  request: "requests",
  relayed: "relayed",
  system: "instructions",
  notice: "notices",
} as const;

type Part = "typed" | "relayed" | "steps" | "instructions" | "notices";

function isMereAnswer({ item, text }: Line, reply: Line): boolean {
  const most = MERE_ANSWER[/[?？؟]/.test(reply.text.slice(-600)) ? "toQuestion" : "toAny"];
  return item === reply.item || (text !== "" && text.length <= most);
}

export class Conversation {
  readonly #ledger: Ledger;
  readonly #parts: Record<Part | "requests", Line[]> = {
    typed: [],
    requests: [],
    relayed: [],
    steps: [],
    instructions: [],
    notices: [],
  };
  /** For each message of the user's, the reply that it follows. For a mere answer, what that reply's question costs. */
  readonly #replies = new Map<Line, Line>();
  readonly #questionTokens = new Map<Line, number>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    let reply: Line | undefined;
    for (const line of ledger.conversation) {
      const isUsers = line.kind === "user" || line.kind === "request";
      this.#parts[isStep(line) ? "steps" : PARTS[line.kind as keyof typeof PARTS]].push(line);
      if (isUsers && reply) this.#replies.set(line, reply);
      if (isUsers && reply && isMereAnswer(line, reply)) this.#questionTokens.set(line, questionTokens(reply));
      if (isUsers || isStep(line)) reply = line.kind === "reply" ? line : undefined;
    }
  }

  readonly #extra = (message: Line): number => this.#questionTokens.get(message) ?? 0;

  /** The tokens that a part takes whole. The requests always do. */
  need(part: Part | "requests"): number {
    const lines = this.#parts[part];
    return lines.reduce((sum, line) => sum + this.#extra(line), total(lines, wholeLine));
  }

  /** The room in which every message of the user's is there. */
  get leastTyped(): number {
    return Math.min(leastFor(this.#parts.typed, this.#extra), this.need("typed"));
  }

  fit(rooms: Record<Part, number>): Pick<Ledger, "conversation" | "omitted"> {
    const parts = this.#parts;
    const fitted = new Map<Line, Line | undefined>(parts.requests.map((line) => [line, line]));
    const keep = (lines: Line[], kept: (Line | undefined)[]): void =>
      lines.forEach((line, at) => void fitted.set(line, kept[at]));
    const isFirstLoss = !this.#ledger.omitted && rooms.typed < this.need("typed");
    const forNotice = isFirstLoss ? lineTokens(omittedLine({ count: 1_000, item: 1_000 })) : 0;
    keep(parts.typed, fitMessages(parts.typed, rooms.typed - forNotice, this.#extra));
    for (const part of ["relayed", "instructions", "notices"] as const)
      keep(parts[part], fitMessages(parts[part], rooms[part]));

    const lost = (): Line[] => parts.typed.filter((line) => line.kind === "user" && !fitted.get(line));
    const answers = [...this.#questionTokens.keys()].filter((line) => fitted.get(line));
    const repliesTo = (messages: Line[]): Line[] => messages.flatMap((line) => this.#replies.get(line) ?? []);
    // A reply whose answer is left out would read as unanswered, or as answered by the next message.
    const unanswered = new Set(repliesTo(lost()));
    const steps = parts.steps.filter((line) => !unanswered.has(line));
    const forSteps = answers.reduce((sum, line) => sum + this.#extra(line), rooms.steps);
    // The answer to the last reply is the first message after the cut.
    const asking = [...repliesTo(answers), ...steps.slice(-1).filter(({ kind }) => kind === "reply")];
    keep(steps, fitSteps(steps, forSteps, new Set(asking)));
    for (const line of answers)
      if (line.kind === "user" && !fitted.get(this.#replies.get(line) as Line)) fitted.delete(line);

    const { conversation, omitted } = this.#ledger;
    const dropped = lost();
    const item = Math.max(omitted?.item ?? 0, dropped.at(-1)?.item ?? 0);
    const count = (omitted?.count ?? 0) + dropped.length;
    return {
      conversation: conversation.flatMap((line) => fitted.get(line) ?? []),
      omitted: count > 0 ? { count, item } : undefined,
    };
  }
}
