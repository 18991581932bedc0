// Folded items as they go upstream: the checkpoint becomes user messages, and a block in its carrier's result.
import type { Buffer } from "node:buffer";
import { LRUCache } from "lru-cache";
import type { Json } from "../base/json.ts";
import { OPEN_OBJECT } from "../base/json-bytes.ts";
import { isEmpty } from "../compaction/checkpoint/checkpoint.ts";
import { type LayoutOptions, layOut } from "../compaction/checkpoint/messages.ts";
import { leadLength } from "../compaction/decide/outline.ts";
import { cacheMarker, withCacheMarker } from "../dialects/content.ts";
import { withOutputs } from "../dialects/results.ts";
import { bytesOf, checkpointIn, type Item, parseItem, type Scope } from "./item.ts";
import { itemFromJson } from "./read-items.ts";
import { joinAfterSummary, joinAround, joinControls, repeatsUser } from "./seams.ts";
import { edited } from "./splice.ts";

/** The tool, or its server in a name or a list. The bare word is also the provider that a system prompt names. */
const RECALL_NAMES = ['recall"', "foldgate_recall", "__foldgate", "- foldgate"];

/** A layout, with its texts as items. `results` are the carrier's last item with the block, by that item's digest. */
interface Laid {
  sequence: (Item | number)[];
  system: string;
  /** The text of each of the carrier's results, with the block after the last. */
  outputs: string[];
  results: Map<string, Item>;
  bytes: number;
}

const laid = new LRUCache<string, Laid>({ maxSize: 8 * 2 ** 20, sizeCalculation: ({ bytes }) => bytes });

function layOutItem(scope: Scope, item: Item, options: LayoutOptions): Laid | undefined {
  const key = `${item.facts.digest} ${options.mayRecall} ${options.setsSystemApart}`;
  const known = laid.get(key);
  if (known) return known;
  const checkpoint = checkpointIn(parseItem(item));
  if (!checkpoint || isEmpty(checkpoint)) return undefined;
  const { sequence, block, system } = layOut(checkpoint, options);
  const message = (text: string): Item => itemFromJson(scope, scope.dialect.userMessage(text.toWellFormed()));
  const outputs = checkpoint.carrier?.outputs ?? [];
  const result = {
    sequence: sequence.map((piece) => (typeof piece === "string" ? message(piece) : piece)),
    system: system.toWellFormed(),
    outputs: outputs.map((text, at) => (at === outputs.length - 1 ? text + block : text).toWellFormed()),
    results: new Map(),
    bytes: item.facts.bytes,
  };
  laid.set(key, result);
  return result;
}

function withBlock(scope: Scope, { outputs, results }: Laid, item: Item): Item {
  const own = outputs.slice(-item.facts.results.length);
  const result = results.get(item.facts.digest) ?? itemFromJson(scope, withOutputs(parseItem(item), own));
  results.set(item.facts.digest, result);
  return result;
}

/** The checkpoint's messages with the items that it keeps between them. `after` are the items that follow it. */
export function unfold(
  scope: Scope,
  checkpoint: Item,
  after: Item[],
  options: LayoutOptions,
): { items: Item[]; tail: Item[]; system: string } {
  const layout = layOutItem(scope, checkpoint, options);
  if (!layout) return { items: [], tail: after, system: "" };
  const kept = after.slice(0, after.findLastIndex((item) => item.kept !== undefined) + 1);
  const last = kept.findLast(({ facts }) => facts.role === "tool" && facts.results.length > 0);
  const items = layout.sequence
    .flatMap((piece) => (typeof piece === "number" ? kept.filter((item) => item.kept === piece) : piece))
    .map((item) => (item === last && layout.outputs.length > 0 ? withBlock(scope, layout, item) : item));
  return { items, tail: after.slice(kept.length), system: layout.system };
}

/** A client names its tools in a field or, where it defers them, in the head. Some name only the tools' servers. */
function offersRecall(prompt: Buffer[], head: Item[]): boolean {
  const names = (bytes: Buffer): boolean => RECALL_NAMES.some((name) => bytes.includes(name));
  return prompt.some(names) || head.some((item) => names(bytesOf(item)));
}

/** The folded item whose cache marker the checkpoint takes over. It never adds one: a request may have only four. */
function lostMarker(folded: Item[], history: Item[]): Item | undefined {
  const marked = (items: Item[]): Item[] => items.filter(({ facts }) => facts.cacheMarked);
  const [kept, sent] = [marked(folded), marked(history)];
  const digests = new Set(kept.map(({ facts }) => facts.digest));
  return kept.length < sent.length ? sent.findLast(({ facts }) => !digests.has(facts.digest)) : undefined;
}

/** Whether the items lie one after the other in the bytes that they came in, with none taken out or changed. */
function isAsSent(items: Item[]): boolean {
  return items.every(({ source, start }, index) => {
    const previous = items[index - 1];
    if (!previous) return true;
    const end = previous.start + previous.facts.bytes;
    return source === previous.source && (start === end + 1 || start === source.indexOf(OPEN_OBJECT, end));
  });
}

/** The role of the system message that ends the head, if one does. A message that carries a setting may be one. */
function closingSystemRole(front: Item[]): unknown {
  const since = front.slice(
    front.findLastIndex(({ facts }) => facts.role !== "system" && facts.role !== "control") + 1,
  );
  const message = since.map(parseItem).find(({ role, content }) => /^(?:system|developer)$/.test(`${role}`) && content);
  return message?.role;
}

/**
 * `history` is what the items were folded from. Without one they are only to be read, and no messages are joined. The
 * client's own list is left as it is. `prompt` are the request's fields that the model reads.
 */
export function toWire(scope: Scope, folded: Item[], history: Item[], prompt: Buffer[] = []): Item[] {
  const { dialect } = scope;
  const hasCheckpoint = folded.some(({ facts }) => facts.role === "checkpoint");
  if (!hasCheckpoint && (!dialect.repair || isAsSent(folded))) return folded;
  const repaired = (items: Item[]): Item[] =>
    dialect.repair?.(items, { read: parseItem, write: (value) => itemFromJson(scope, value) }) ?? items;
  const lead = folded.slice(0, leadLength(folded));
  const items = folded.slice(lead.length);
  const at = items.findIndex(({ facts }) => facts.role === "checkpoint");
  if (at < 0) return lead.concat(repaired(items));

  const front = joinControls(scope, items.slice(0, at));
  const role = closingSystemRole(front);
  const options = { mayRecall: offersRecall(prompt, [...lead, ...front]), setsSystemApart: !!role };
  const {
    items: [first, ...rest],
    tail,
    system,
  } = unfold(scope, items[at] as Item, items.slice(at + 1), options);
  const marked = lostMarker(items, history);
  const takesMarker = (value: Json): Json => withCacheMarker(value, cacheMarker(parseItem(marked as Item)));
  const opening = first && marked ? edited(scope, first, takesMarker) : first ? [first] : [];
  const later = system ? [itemFromJson(scope, { ...dialect.userMessage(system), role })] : [];
  const wire = repaired([...front, ...later, ...opening, ...rest, ...tail]);
  if (history.length === 0 || repeatsUser(front)) return lead.concat(wire);
  // A repair may have moved the messages, or changed their cache markers.
  const from = wire.findIndex(({ facts }) => facts.digest === first?.facts.digest);
  return lead.concat(joinAfterSummary(scope, from < 0 ? wire : joinAround(scope, wire, from, rest.length + 1)));
}

/** The changes to a request's fields that a checkpoint needs. */
export function fieldsFor({ dialect }: Scope, folded: Item[], field: (name: string) => unknown): Json {
  const checkpoint = folded.find(({ facts }) => facts.checkpoint)?.facts.checkpoint;
  return (checkpoint && dialect.keepTools?.(checkpoint, field)) ?? {};
}
