// Answers "why did the agent forget this?"

import { digest } from "../../base/digest.ts";
import type { Json } from "../../base/json.ts";
import type { Checkpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { renderCheckpoint } from "../../compaction/checkpoint/messages.ts";
import { Numbering, returnedOf } from "../../compaction/checkpoint/numbering.ts";
import type { DialectName } from "../../dialects/dialect.ts";
import { checkpointIn, viewOf } from "../../items/item.ts";
import { isoTime } from "../../tenants/db/store.ts";
import { allSegments, itemsOf, type Segment } from "../db/archive.ts";
import { loadCheckpoint, pinnedText, type StoredCheckpoint, shownCheckpoints } from "../db/checkpoints.ts";
import type { Database } from "../db/database.ts";
import { promptDigests } from "../db/prompt.ts";
import { type Latest, turnsSince } from "../db/turns.ts";
import { latestState } from "../folding/state.ts";
import { Branch, readingOf } from "../history/branch.ts";
import type { Position } from "../history/history.ts";
import { swapTimes } from "./facts.ts";
import { roleOf, textOf } from "./items.ts";
import { excerptAt, patternOf } from "./phrase.ts";
import { placesInCheckpoint, placesInFolded, placesInPrompt } from "./places.ts";
import { lastSent } from "./sent.ts";
import type { Place, Trace, Verdict } from "./shapes.ts";

const MAX_ENTERED = 20;

/** Hits are linked backwards, so that histories share the ones that they have in common. */
type Hit = Trace["entered"][number] & { index: number; digest: string; before?: Hit };

/** What a history holds of the phrase. */
interface Finding {
  newest?: Hit;
  /** The checkpoint that the client sent back in it. */
  returned?: { id: string; holds: boolean };
  /** Turns an index into an item's number. */
  numbering: Numbering;
}

/** Searches histories. What they have in common is read once. */
class Finder {
  readonly #db: Database;
  readonly #pattern: RegExp;
  readonly #segments: Map<string, Segment>;
  readonly #findings = new Map<string, Finding>();

  constructor(db: Database, pattern: RegExp) {
    this.#db = db;
    this.#pattern = pattern;
    this.#segments = new Map(allSegments(db).map((one) => [one.hash, one]));
  }

  /** Undefined for a history that is not archived here. */
  along(dialect: DialectName, tip: Position): Finding | undefined {
    const unread: Segment[] = [];
    let segment = this.#segments.get(tip.hash);
    for (; segment && !this.#findings.has(segment.hash); segment = this.#segments.get(segment.parent))
      unread.push(segment);
    for (const next of unread.reverse()) this.#findings.set(next.hash, this.#read(dialect, next));
    return this.#findings.get(tip.hash);
  }

  #read(dialect: DialectName, segment: Segment): Finding {
    const finding = { numbering: new Numbering(0), ...this.#findings.get(segment.parent) };
    const values: Json[] = JSON.parse(itemsOf(this.#db, segment).toString());
    for (const [position, value] of values.entries()) {
      const index = segment.start + position;
      const returned = checkpointIn(value);
      if (returned) {
        finding.returned = { id: returned.id, holds: this.#pattern.test(renderCheckpoint(returned)) };
        finding.numbering = new Numbering(index + 1, returnedOf(returned));
        continue;
      }
      const view = viewOf(readingOf(this.#db, dialect), value);
      const text = textOf(view);
      const match = this.#pattern.exec(text);
      if (!match) continue;
      const excerpt = excerptAt(text, match);
      const number = finding.numbering.numberOf(index);
      finding.newest = { index, number, role: roleOf(view), excerpt, digest: digest(text), before: finding.newest };
    }
    return finding;
  }
}

function hitsOf(finding: Finding | undefined): Hit[] {
  const hits: Hit[] = [];
  for (let hit = finding?.newest; hit; hit = hit.before) hits.push(hit);
  return hits.reverse();
}

function placesInHistory({ span }: StoredCheckpoint, { carrier }: Checkpoint, hits: Hit[]): Place[] {
  return hits.flatMap(({ index, number, role }): Place[] => {
    if (role === "assistant" && index < span.at && carrier?.items.includes(number)) return ["carrier"];
    if (index < span.head || span.controls.includes(index)) return ["head"];
    if (span.requests.includes(index)) return ["request"];
    return index >= span.at ? ["tail"] : [];
  });
}

/** What the thread's next swap will make of the phrase, where a checkpoint is ready for one. */
function afterNextSwap(db: Database, latest: Latest, pattern: RegExp, elsewhere: boolean): Verdict["next"] {
  const { prepared } = latestState(db, latest).state;
  if (!prepared) return null;
  // It goes out with the pins of that moment, whichever it was made with.
  const places = placesInFolded(db, pattern, new Branch(db, latest), prepared).filter((place) => place !== "pin");
  return { checkpoint: prepared.id, seen: elsewhere || places.length > 0 };
}

/** Whether the last request that went upstream held the phrase, and if not, why. */
function verdictOf(
  db: Database,
  latest: Latest,
  pattern: RegExp,
  finder: Finder,
  found: Omit<Trace, "verdict">,
): Verdict {
  const sent = lastSent(db, latest);
  const inPrompt = placesInPrompt(db, pattern);
  const parts = sent ? [...inPrompt, ...placesInFolded(db, pattern, sent.branch, sent.applied)] : [];
  const pinned = pattern.test(pinnedText(db) ?? "");
  const { system, tools } = promptDigests(db);
  const facts = {
    parts,
    request: sent?.turn.id ?? null,
    at: sent ? isoTime(sent.turn.at) : null,
    checkpoint: sent?.turn.checkpoint ?? null,
    lost_at: null,
    pinned,
    prompt_searched: system !== undefined && tools !== undefined,
    next: afterNextSwap(db, latest, pattern, pinned || inPrompt.some((place) => place !== "restored")),
  };
  if (!sent) return { status: "unknown", ...facts };
  if (parts.length > 0) return { status: "seen", ...facts };

  const { turn, applied } = sent;
  if (hitsOf(finder.along(latest.dialect, latest.tip)).some(({ index }) => index >= turn.end))
    return { status: "unsent", ...facts };
  const used = found.checkpoints.filter(({ swapped_at }) => swapped_at);
  const soFar = used.slice(0, used.findIndex(({ id }) => id === turn.checkpoint) + 1);
  const firstLost = soFar[soFar.findLastIndex(({ status }) => status !== "lost") + 1];
  const folded = applied && hitsOf(finder.along(latest.dialect, turn)).some(({ index }) => index < applied.at);
  if (firstLost || folded) return { status: "lost", ...facts, lost_at: firstLost?.id ?? turn.checkpoint };
  return { status: found.matches > 0 ? "removed" : "absent", ...facts };
}

export function trace(db: Database, latest: Latest, phrase: string): Trace {
  const pattern = patternOf(phrase);
  const finder = new Finder(db, pattern);
  const swaps = swapTimes(turnsSince(db));
  const newest = finder.along(latest.dialect, latest.tip);
  const findings = new Set<Finding | undefined>();
  const entered = new Set<string>();

  const checkpoints = shownCheckpoints(db).map((stored): Trace["checkpoints"][number] => {
    const { id } = stored;
    const own = finder.along(stored.dialect, stored.tip);
    findings.add(own);
    // A fork has its parent's checkpoints, and the items before their cuts within its own history.
    const hits = hitsOf(own ?? newest).filter(({ index }) => index < stored.tip.end);
    const checkpoint = loadCheckpoint(db, id);
    const parts = [
      ...new Set([...placesInHistory(stored, checkpoint, hits), ...placesInCheckpoint(pattern, checkpoint)]),
    ];
    if (parts.length + hits.length > 0 || own?.returned?.holds || entered.has(own?.returned?.id ?? "")) entered.add(id);
    const status = parts.length > 0 ? "seen" : entered.has(id) ? "lost" : "not_yet";
    return { id, created_at: isoTime(stored.createdAt), swapped_at: swaps.get(id) ?? null, status, parts };
  });

  // Head and tail come again in each history that starts from a summary item: the first of each text is what entered.
  const hits = new Map<string, Hit>();
  for (const finding of findings.add(newest))
    for (const hit of hitsOf(finding)) if (!hits.has(hit.digest)) hits.set(hit.digest, hit);
  const first = [...hits.values()].sort((a, b) => a.number - b.number).slice(0, MAX_ENTERED);
  const found = {
    entered: first.map(({ number, role, excerpt }) => ({ number, role, excerpt })),
    matches: hits.size,
    checkpoints,
  };
  return { verdict: verdictOf(db, latest, pattern, finder, found), ...found };
}
