// Checks that the work of reading a text is in proportion to its length.
import * as fc from "fast-check";
import { expect } from "vitest";
import { runs } from "../../worker/faults/runs.ts";

/** `openings` are the texts that the reader's patterns look for. */
export type Reader = [read: (text: string) => unknown, openings: string[]];

const CHARACTERS = [..." \naA1_-./\\\"'<[`=:é中😀\u0301\u200b"];

/** Milliseconds of processor time, which other programs on the machine do not add to. */
async function work(read: (text: string) => unknown, text: string) {
  const before = process.cpuUsage();
  try {
    await read(text);
  } catch (error) {
    if (!(error instanceof Error && "refusal" in error)) throw error;
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1_000;
}

/** Eight times the text may take 24 times the work. Where work grows with the square, it takes 64 times. */
export async function expectLinear(read: (text: string) => unknown, textOf: (length: number) => string, name: string) {
  // A square of this length takes several times as long, so what is quicker needs no closer look.
  if ((await work(read, textOf(8_000))) < 5) return;
  let [short, long] = [Infinity, Infinity];
  // The collector and the compiler only ever add time, so the least of several tries is the work itself.
  for (let tries = 0; tries < 4; tries++) {
    short = Math.min(short, await work(read, textOf(5_000)));
    long = Math.min(long, await work(read, textOf(40_000)));
    if (long < 24 * short + 20) return;
  }
  expect.fail(`${name}: ${short.toFixed(1)} ms grew to ${long.toFixed(1)} ms`);
}

export async function expectLinearFor([read, openings]: Reader) {
  const check = (opening: string, unit: string, ending: string) =>
    expectLinear(
      read,
      (length) => opening + unit.repeat(length / unit.length) + ending,
      JSON.stringify({ opening, unit, ending }),
    );
  for (const opening of ["", ...openings]) {
    for (const unit of [...CHARACTERS, opening || "a "]) await check(opening, unit, "(");
  }
  const piece = fc.constantFrom(...CHARACTERS, ...openings);
  const pieces = fc.array(piece, { minLength: 1, maxLength: 3 }).map((all) => all.join(""));
  await fc.assert(fc.asyncProperty(pieces, pieces, piece, check), { ...runs(30), endOnFailure: true });
}
