// Plays sessions, sends them through a gateway, and checks each fold.
import type { Send } from "../support/harness.ts";
import { checkKeptStep, checkOutputs } from "./checks/calls.ts";
import { checkConversation } from "./checks/conversation.ts";
import { checkExcerpts } from "./checks/excerpts.ts";
import { checkFileLists, checkNames, checkPlan, checkTodos } from "./checks/lists.ts";
import { checkOpenWork } from "./checks/open-work.ts";
import { checkRoles } from "./checks/roles.ts";
import { Hearing } from "./hearing.ts";
import { type Numbering, numberingOf } from "./numbering.ts";
import { play } from "./play.ts";
import { layoutOf } from "./request.ts";
import { type Fold, foldsOf } from "./send.ts";

/** The checks that depend on how items are numbered. */
const NUMBERED = [checkConversation, checkOutputs, checkExcerpts, checkOpenWork, checkPlan];
const OTHERS = [checkFileLists, checkTodos, checkNames, checkKeptStep, checkRoles];

export function judgeFold(fold: Fold) {
  const layout = layoutOf(fold);
  const hear = (numbering: Numbering) => {
    const hearing = new Hearing(fold, layout, numbering);
    for (const check of NUMBERED) check(hearing);
    return hearing;
  };
  const hearing = hear(numberingOf(fold, hear));
  for (const check of OTHERS) check(hearing);
  for (const line of hearing.lines("unknown")) hearing.unparsed(line);
  const stray = layout.bare.find(({ text }) =>
    /^<foldgate_(?:checkpoint|record|output)|<(?:agent|tool) item=/m.test(text),
  );
  hearing.rule("form", stray?.text ?? "", stray && "a block that the judge cannot read");
  return hearing;
}

/** Gives each session's folds to `onFolds`, or the error that ended the session to `onError`. */
export async function runSessions(
  send: Send,
  seeds: number[],
  onFolds: (folds: Fold[], seed: number) => void,
  onError: (error: Error, seed: number) => void,
) {
  const queue = seeds.values();
  const work = async () => {
    for (const seed of queue) {
      try {
        const folds = await foldsOf(await play(seed), send);
        if (folds.length === 0) throw new Error("The gateway never folded.");
        onFolds(folds, seed);
      } catch (error) {
        onError(error as Error, seed);
      }
    }
  };
  await Promise.all([work(), work(), work()]);
}
