// Takes out of a ledger what the model sees anyway, and what the steps after the cut have made stale.
import { collect } from "../collect/index.ts";
import type { Happened } from "../events.ts";
import { emptyLedger, type Ledger, type Line, type Standing } from "../schema.ts";

/** A shorter text may occur elsewhere by chance, and costs little. */
const SHORTEST_REPEAT = 80;

function squeezed(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** An edit after the cut only takes lines out. The thread may yet be rewound to before that edit. */
function asVoiding(event: Happened): Happened {
  if (event.type !== "edited") return event;
  const { path, change, item } = event;
  const { old, wholeLines } = change.type === "replaced" ? change : { old: undefined, wholeLines: undefined };
  return { type: "touched", text: path, old, wholeLines, item, via: "tool" };
}

/** The ledger without the lines of files, the branch and the tests that `tail` has read again, changed or run again. */
export function beforeTail(ledger: Ledger, tail: Happened[], rulesFile: RegExp): Ledger {
  const { files, directory, shellDirectory, branch, tests, running, standing } = ledger;
  const later = {
    ...emptyLedger(),
    ...structuredClone({ directory, shellDirectory, branch, tests, running }),
    files,
    standing,
  };
  for (const event of tail) collect(later, asVoiding(event), { checkpoint: "", rulesFile });
  const isEarlier = ({ item }: { item: number }): boolean => item < (tail[0]?.item ?? Infinity);
  return {
    ...ledger,
    files: later.files.filter(isEarlier),
    standing: standing.filter(
      ({ name, via, item }) =>
        !later.standing.some((each) => each.name === name && each.via === via && each.item !== item),
    ),
    branch: later.branch && isEarlier(later.branch) ? branch : undefined,
    tests: later.tests && isEarlier(later.tests) ? tests : undefined,
  };
}

/** The ledger without any text that `visible` holds, or that a better place in the ledger does. */
export function withoutRepeats(ledger: Ledger, visible: string[]): Ledger {
  const held = visible.map(squeezed);
  const isHeld = (text: string): boolean => {
    const sought = squeezed(text);
    return held.some((each) => each.includes(sought));
  };
  const isNew = (text: string): boolean => !isHeld(text) && held.push(squeezed(text)) > 0;
  // A client's copy of an instruction is better than a tool's, and a longer text may hold a shorter.
  const rank = (a: Standing, b: Standing): number =>
    Number(a.via === "tool") - Number(b.via === "tool") || b.text.length - a.text.length;
  const standing = new Set(ledger.standing.toSorted(rank).filter(({ text }) => text === "" || isNew(text)));
  const repeats = (text: string): boolean => text.length >= SHORTEST_REPEAT && isHeld(text);
  const outputs = new Set<string>();
  const unseen = (line: Line): Line[] => {
    const { kind, text } = line;
    if (kind === "system" || kind === "notice") return repeats(text) ? [] : [line];
    if (kind !== "command" && kind !== "look" && kind !== "call" && kind !== "report") return [line];
    const isRepeat = text.length >= SHORTEST_REPEAT && (outputs.has(text) || isHeld(text));
    outputs.add(text);
    return [isRepeat ? { ...line, text: "…" } : line];
  };
  return {
    ...ledger,
    standing: ledger.standing.filter((note) => standing.has(note)),
    conversation: ledger.conversation.toReversed().flatMap(unseen).reverse(),
    plan: ledger.plan && !repeats(ledger.plan.text) ? ledger.plan : undefined,
    files: ledger.files.filter(({ text }) => !repeats(text)),
  };
}
