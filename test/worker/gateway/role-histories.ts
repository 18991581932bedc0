// Seeded Chat histories of every order of roles that some provider takes, long enough to be folded.
import * as fc from "fast-check";
import { type Entry, filler, reply, system, toolStep, user } from "../../support/threads.ts";

const TURNS = {
  words: (id) => [user(`Request ${id}.`), reply(filler(500, id))],
  tools: (id) => [
    user(`Request ${id}.`),
    ...toolStep(`${id}a`, [filler(300, id)]),
    ...toolStep(`${id}b`, [filler(200, id)]),
    reply(`Done ${id}.`),
  ],
  instructed: (id) => [system(`Rule ${id}.`), user(`Request ${id}.`), reply(filler(500, id))],
  /** A system message follows the user's, and another a tool's result, as Claude Code has them. */
  reminded: (id) => [
    user(`Request ${id}.`),
    system(`Rule ${id}.`),
    ...toolStep(`${id}a`, [filler(300, id), filler(50, id)]),
    system(`Reminder ${id}.`),
    ...toolStep(`${id}b`, [filler(200, id)]),
    reply(`Done ${id}.`),
  ],
} satisfies Record<string, (id: string) => Entry[]>;

export type Turn = keyof typeof TURNS;

export function historyOf(turns: Turn[], prompted: boolean): Entry[] {
  const entries = turns.flatMap((turn, at) => TURNS[turn](`t${at}`));
  return prompted ? [system("You are a coding agent."), ...entries] : entries;
}

export const turnsOf = (...kinds: Turn[]) => fc.array(fc.constantFrom(...kinds), { minLength: 7, maxLength: 9 });

/** The lengths at which a history is a request. */
export const requestEnds = (entries: Entry[]) => entries.flatMap(({ role }, at) => (role === "assistant" ? at : []));
