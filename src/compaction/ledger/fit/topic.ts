// What the conversation has lately been about, as names. Lines of a file that hold one are likelier to be edited next.
import { namesIn } from "../collect/names.ts";
import { isUnfinished } from "../collect/plans.ts";
import type { Ledger } from "../schema.ts";
import { isProse } from "./steps.ts";

const LATEST = { steps: 10, typed: 2 };
/** A name points half as well once it stands in this many further texts. */
const HALF_SPREAD = 4;

function topicOf({ conversation, plan, tasks }: Ledger): Set<string> {
  const notes = [
    ...conversation.filter(isProse).slice(-LATEST.steps),
    ...conversation.filter(({ kind }) => kind === "user").slice(-LATEST.typed),
    ...(plan ? [plan] : []),
    ...tasks.filter(isUnfinished),
  ];
  return new Set(notes.flatMap(({ text }) => [...namesIn(text).keys()]));
}

/** For each text, from 0 to 1, how clearly the latest talk points at it. */
export function relevance(ledger: Ledger, texts: string[]): number[] {
  const topic = topicOf(ledger);
  const hits = texts.map((text) => [...namesIn(text).keys()].filter((name) => topic.has(name)));
  const counts = new Map<string, number>();
  for (const name of hits.flat()) counts.set(name, (counts.get(name) ?? 0) + 1);
  const weight = (name: string): number => 1 / (1 + ((counts.get(name) ?? 1) - 1) / HALF_SPREAD);
  return hits.map((names) =>
    Math.min(
      1,
      names.reduce((sum, name) => sum + weight(name), 0),
    ),
  );
}
