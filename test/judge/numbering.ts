// Works out which item each number stands for.
//
// Items count from 1. Around a summary item the gateway may skip numbers, for the checkpoint and for what the client
// resends. The judge takes the skips that make the most claims true, but never lets a number go back.
import type { Hearing } from "./hearing.ts";
import type { Fold } from "./send.ts";

/** The index in the history of each number's item. */
export type Numbering = Map<number, number>;

const MOST_SKIPS = 5;

const shifted = (length: number, shift: number): Numbering =>
  new Map(Array.from({ length }, (_, at) => [at + 1 + shift, at]));

/** For each number, how many of its own claims are false. */
function faultsOf({ findings }: Hearing) {
  const own = findings.filter(({ kind }) => kind !== "order" && kind !== "answer");
  const groups = Map.groupBy(own, ({ claim }) => Number(/item[ =](\d+)/.exec(claim)?.[1]));
  return (number: number) => groups.get(number)?.length ?? 0;
}

export function numberingOf({ length, restarts }: Fold, hear: (numbering: Numbering) => Hearing): Numbering {
  if (restarts.length === 0) return shifted(length, 0);
  const unplaced = faultsOf(hear(new Map()));
  const faults = Array.from({ length: MOST_SKIPS * restarts.length + 1 }, (_, shift) =>
    faultsOf(hear(shifted(length, shift))),
  );
  // For each shift, the best numbers for the items so far, if the last of those items has that shift.
  let best = faults.map((_, shift) => ({ score: shift ? -Infinity : 0, numbers: [] as number[] }));
  for (let at = 0; at < length; at++) {
    const price = restarts.includes(at) ? 0.1 : at < Math.max(...restarts) ? 0.9 : Infinity;
    best = best.map((same, shift) => {
      const number = at + 1 + shift;
      const skipping = best.slice(0, shift).map(({ score, numbers }) => ({ score: score - price, numbers }));
      const { score, numbers } = skipping.reduce((a, b) => (b.score > a.score ? b : a), same);
      return { score: score + unplaced(number) - faults[shift](number), numbers: [...numbers, number] };
    });
  }
  const { numbers } = best.reduce((a, b) => (b.score > a.score ? b : a));
  return new Map(numbers.map((number, at) => [number, at]));
}
