import type { Buffer } from "node:buffer";
import { LRUCache } from "lru-cache";
import type { Json } from "../base/json.ts";
import { OPEN_OBJECT } from "../base/json-bytes.ts";
import { checkpointMessages, isEmpty, renderCheckpoint } from "../compaction/checkpoint/checkpoint.ts";
import type { Cut } from "../compaction/decide/cut.ts";
import { leadLength } from "../compaction/decide/outline.ts";
import { cacheMarker, withCacheMarker, withoutBlocks, withoutBoundThinking } from "../dialects/content.ts";
import { bytesOf, checkpointIn, type Item, parseItem, type Scope } from "./item.ts";
import { itemFromJson } from "./read-items.ts";
import { joinAfterSummary, joinAround, joinControls, repeatsUser } from "./seams.ts";

/** The tool, or its server in a name or a list. The bare word is also the provider that a system prompt names. */
const RECALL_NAMES = ['recall"', "foldgate_recall", "__foldgate", "- foldgate"];

/** For a model with the recall tool or without, or only to be read. */
type Form = "recall" | "plain" | "read";
type Rendered = { messages: Item[]; carried: number };

const rendered = new LRUCache<string, Rendered>({
  maxSize: 8 * 2 ** 20,
  sizeCalculation: ({ messages }) => messages.reduce((all, { facts }) => all + facts.bytes, 0),
});

/** An edited item, or none when the edit leaves nothing. */
export function edited(scope: Scope, item: Item, edit: (value: Json) => Json | undefined): Item[] {
  const value = edit(parseItem(item));
  return value ? [itemFromJson(scope, value)] : [];
}

/** The item without its thinking, which was bound to a history that a swap has changed. */
export function unbound(scope: Scope, item: Item): Item[] {
  return item.facts.thinking ? edited(scope, item, withoutBoundThinking) : [item];
}

/** A request without the tool results that share its message. */
export function withoutResults(scope: Scope, item: Item): Item[] {
  if (item.facts.results.length === 0) return [item];
  return edited(scope, item, (value) => withoutBlocks(value, (block) => block.type === "tool_result"));
}

/** Head, kept control items, the checkpoint, the request being worked on, tail. */
export function splice(scope: Scope, history: Item[], head: number, cut: Cut, checkpoint: Item): Item[] {
  const requests = cut.requests.flatMap((index) => withoutResults(scope, history[index] as Item));
  const controls = cut.controls.map((index) => history[index] as Item);
  return [...history.slice(0, head), ...controls, checkpoint, ...requests, ...history.slice(cut.at)];
}

/** The user messages that a checkpoint goes upstream as. */
function render(scope: Scope, item: Item, form: Form): Rendered {
  const key = `${item.facts.digest} ${form}`;
  const known = rendered.get(key);
  if (known) return known;
  const checkpoint = checkpointIn(parseItem(item));
  if (!checkpoint || isEmpty(checkpoint)) return { messages: [], carried: 0 };
  const texts = form === "read" ? [renderCheckpoint(checkpoint)] : checkpointMessages(checkpoint, form === "recall");
  const messages = texts.map((text) => itemFromJson(scope, scope.dialect.userMessage(text.toWellFormed())));
  const result = { messages, carried: checkpoint.carried ?? 0 };
  rendered.set(key, result);
  return result;
}

/** A checkpoint's messages, with the items `after` it. The first takes over a cache marker from `marked`, a folded item. */
function withRest(scope: Scope, { messages, carried }: Rendered, after: Item[], marked?: Item): Item[] {
  const [first, ...second] = messages;
  if (!first) return after;
  const own = marked
    ? edited(scope, first, (value) => withCacheMarker(value, cacheMarker(parseItem(marked))))
    : [first];
  const other = after.slice(0, carried).findIndex(({ facts }) => facts.role !== "user");
  return [...own, ...after.toSpliced(other < 0 ? carried : other, 0, ...second)];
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

/**
 * Folded items as they go upstream. `history` is what they were folded from. Without one they are only to be read, and
 * the checkpoint stays a message of its own. The client's own list is left as it is. `prompt` are the request's fields
 * that the model reads.
 */
export function toWire(scope: Scope, folded: Item[], history: Item[], prompt: Buffer[] = []): Item[] {
  const { repair } = scope.dialect;
  const hasCheckpoint = folded.some(({ facts }) => facts.role === "checkpoint");
  if (!hasCheckpoint && (!repair || isAsSent(folded))) return folded;
  const repaired = (items: Item[]): Item[] =>
    repair?.(items, { read: parseItem, write: (value) => itemFromJson(scope, value) }) ?? items;
  const lead = folded.slice(0, leadLength(folded));
  const items = folded.slice(lead.length);
  const at = items.findIndex(({ facts }) => facts.role === "checkpoint");
  if (at < 0) return lead.concat(repaired(items));

  const front = joinControls(scope, items.slice(0, at));
  const form = history.length === 0 ? "read" : offersRecall(prompt, [...lead, ...front]) ? "recall" : "plain";
  const texts = render(scope, items[at] as Item, form);
  const wire = repaired([...front, ...withRest(scope, texts, items.slice(at + 1), lostMarker(items, history))]);
  if (history.length === 0 || repeatsUser(front)) return lead.concat(wire);
  // A repair may have moved the message, or changed its cache marker.
  const own = wire.findIndex(({ facts }) => facts.digest === texts.messages[0]?.facts.digest);
  return lead.concat(joinAfterSummary(scope, own < 0 ? wire : joinAround(scope, wire, own)));
}

/** The changes to a request's fields by which the tools that folded items loaded stay loaded. */
export function loadedTools({ dialect }: Scope, folded: Item[], field: (name: string) => unknown): Json {
  const names = folded.find(({ facts }) => facts.checkpoint)?.facts.checkpoint?.tools;
  return (names && dialect.loadTools?.(names, field)) ?? {};
}
