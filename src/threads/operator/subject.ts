// What a thread is about, by what a person typed in it. It is read from the archive, so no copy has to be kept sealed.
import type { Json } from "../../base/json.ts";
import type { View } from "../../compaction/view.ts";
import { viewOf } from "../../items/item.ts";
import { itemsOf, segmentsTo } from "../db/archive.ts";
import { allCheckpoints } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import type { Latest } from "../db/turns.ts";
import { archivedLatest } from "../folding/state.ts";
import { Branch, readingOf } from "../history/branch.ts";
import { excerptAt, patternOf } from "./phrase.ts";
import type { Subject } from "./shapes.ts";

const TITLE_CHARACTERS = 120;

function typedIn({ role, parts }: View): string {
  const texts = role === "user" ? parts.flatMap((part) => (part.type === "text" ? part.text : [])) : [];
  return texts.join(" ").replace(/\s+/g, " ").trim();
}

/** In the newest history and in those that were folded. What they have in common is read once. */
function* typedMessages(db: Database, latest: Latest): Generator<string> {
  const read = new Set<string>();
  for (const { dialect: name, tip } of [latest, ...allCheckpoints(db).reverse()]) {
    if (read.has(tip.hash)) continue;
    const reading = readingOf(db, name);
    for (const segment of segmentsTo(db, tip)) {
      if (read.has(segment.hash)) continue;
      read.add(segment.hash);
      for (const value of JSON.parse(itemsOf(db, segment).toString()) as Json[])
        if (value.role === "user") yield typedIn(viewOf(reading, value));
    }
  }
}

/** Undefined unless each of the words was typed somewhere in the thread. */
export function subjectOf(db: Database, words: string[]): Subject | undefined {
  const latest = archivedLatest(db);
  const first = (latest && new Branch(db, latest).views().map(typedIn).find(Boolean)) ?? "";
  const cut = `${first.slice(0, TITLE_CHARACTERS).replace(/\p{Cs}$/u, "")}…`;
  const title = first.length > TITLE_CHARACTERS ? cut : first;
  const subject: Subject = { title: title || null, excerpt: null };
  let missing = words.map(patternOf).filter((pattern) => !pattern.test(title));
  for (const text of latest && missing.length > 0 ? typedMessages(db, latest) : []) {
    missing = missing.filter((pattern) => {
      const match = pattern.exec(text);
      if (match) subject.excerpt ??= excerptAt(text, match);
      return !match;
    });
    if (missing.length === 0) break;
  }
  return missing.length === 0 ? subject : undefined;
}
