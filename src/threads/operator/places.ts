// Where a request holds a phrase.

import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { splitFacts } from "../../compaction/checkpoint/notes.ts";
import { Numbering, returnedOf } from "../../compaction/checkpoint/numbering.ts";
import { loadCheckpoint, type StoredCheckpoint } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { loadPrompt, PROMPT_PARTS, type PromptPart } from "../db/prompt.ts";
import type { Branch } from "../history/branch.ts";
import { openingOf, textOf } from "./items.ts";
import { keptViews } from "./sent.ts";
import type { Place } from "./shapes.ts";

/** Text fields of the wire formats that the model does not read. A tool's parameter of such a name is an object. */
const FRAMING: ReadonlySet<string> = new Set(["type", "role", "id", "ttl"]);

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, field]) =>
    typeof field === "string" && FRAMING.has(name) ? [] : textsIn(field),
  );
}

/** Empty where the last request had no such part, or it was not kept. */
export function promptText(db: Database, part: PromptPart): string {
  return textsIn(loadPrompt(db, part)).join("\n");
}

/** In what the last request held beside its history. */
export function placesInPrompt(db: Database, pattern: RegExp): Place[] {
  return PROMPT_PARTS.filter((part) => pattern.test(promptText(db, part)));
}

export function placesInCheckpoint(pattern: RegExp, { summary, facts, carrier }: Checkpoint): Place[] {
  const { ledger, notes } = splitFacts(facts);
  const reminder = `${notes.reminder ?? ""}\n${notes.webhook ?? ""}`;
  const texts = { summary, ledger, carrier: carrier?.outputs.join("\n"), pin: notes.pins, reminder };
  return (Object.keys(texts) as (keyof typeof texts)[]).filter((place) => pattern.test(texts[place] ?? ""));
}

/** In a history as it goes upstream with `applied`. */
export function placesInFolded(
  db: Database,
  pattern: RegExp,
  branch: Branch,
  applied: StoredCheckpoint | undefined,
): Place[] {
  const { returned } = openingOf(branch);
  const checkpoint = applied ? loadCheckpoint(db, applied.id) : returned;
  const places = new Set(checkpoint && placesInCheckpoint(pattern, checkpoint));
  if (applied) {
    const numbering = new Numbering(applied.span.start, returned && returnedOf(returned));
    const indexes = checkpoint?.carrier?.items.map((number) => numbering.indexOf(number)) ?? [];
    const views = indexes.flatMap((index) => [...branch.views(index, index + 1)]);
    // The carrier's results go upstream as the checkpoint has them.
    if (views.some((view) => view.role === "model" && pattern.test(textOf(view)))) places.add("carrier");
  }
  for (const { place, view } of keptViews(branch, applied))
    if (view.role !== "checkpoint" && !places.has(place) && pattern.test(textOf(view))) places.add(place);
  return [...places];
}
