import { Buffer } from "node:buffer";
import { digest } from "../base/digest.ts";
import { check } from "../base/errors.ts";
import { type Json, parseExact } from "../base/json.ts";
import { isShortenedCopy, splitParts } from "../clients/injected.ts";
import { withStanding } from "../clients/standing.ts";
import { isTextToolId, joinResults, splitCall } from "../clients/text-tools.ts";
import { type Checkpoint, checkpointSchema, isEmpty, renderCheckpoint } from "../compaction/checkpoint/checkpoint.ts";
import type { Facts } from "../compaction/decide/outline.ts";
import { estimateTokens } from "../compaction/tokens.ts";
import type { Part, View } from "../compaction/view.ts";
import { cacheMarker, withoutBoundThinking } from "../dialects/content.ts";
import type { Dialect } from "../dialects/dialect.ts";
import { withoutOpaqueReasoning } from "../dialects/reasoning.ts";
import { canonicalDigest } from "./canonical.ts";
import { unpack } from "./summary/in-text.ts";

/** An item as a slice of the bytes that it came in. */
export interface Item {
  source: Buffer;
  start: number;
  facts: ItemFacts;
  /** It came after a message that held a summary item, and which is gone now. */
  followsSummary?: boolean;
}

export interface ItemFacts extends Facts {
  /** Equal for a message and a client's rebuilt copy of it, and for two versions of one piece of injected context. */
  likeness: string | undefined;
  /** A copy of a user message that the client has cut short. */
  shortened: boolean;
  thinking: boolean;
  /** It holds reasoning that only its maker can read. */
  opaque: boolean;
  cacheMarked: boolean;
  /** `tools` are the deferred ones that were loaded by what it folds. */
  checkpoint: (Pick<Checkpoint, "id" | "folded"> & { tools?: string[] }) | undefined;
}

/** Whose items are being read. Digests are salted, so they mean nothing outside the tenant. */
export interface Scope {
  dialect: Dialect;
  salt: string;
}

/** A checkpoint stands in a history as an item of this type, which never leaves the gateway. */
const CHECKPOINT = "foldgate.checkpoint";
const SPECIAL_TYPES = new Map<unknown, ItemFacts["special"]>([
  ["item_reference", "reference"],
  ["compaction_trigger", "trigger"],
]);
const ITEM_TOKENS = 4;
const MEDIA_TOKENS = 1_000;
/** Enough of a piece of injected context to tell its kind: a tag or a heading. */
const KIND_CHARACTERS = 20;

export function bytesOf(item: Item): Buffer {
  return item.source.subarray(item.start, item.start + item.facts.bytes);
}

export function parseItem(item: Item): Json {
  return parseExact(bytesOf(item).toString()) as Json;
}

export function checkpointJson(checkpoint: Checkpoint): Json {
  return { type: CHECKPOINT, checkpoint };
}

export function checkpointIn(value: Json): Checkpoint | undefined {
  return value.type === CHECKPOINT ? check(checkpointSchema, value.checkpoint) : undefined;
}

function viewCheckpoint(checkpoint: Checkpoint): View {
  return {
    role: "checkpoint",
    parts: isEmpty(checkpoint) ? [] : [{ type: "text", text: renderCheckpoint(checkpoint) }],
  };
}

export function checkpointTokens(checkpoint: Checkpoint): number {
  return viewTokens(viewCheckpoint(checkpoint));
}

/** The dialect's view, with what a client added to a user message told from what a person typed. */
function bareView(dialect: Dialect, value: Json): View {
  const checkpoint = checkpointIn(value);
  if (checkpoint) return viewCheckpoint(checkpoint);
  const view = dialect.view(value);
  if (view.role === "model" && !view.parts.some(({ type }) => type === "call")) {
    return { ...view, parts: view.parts.flatMap(splitCall) };
  }
  if (view.role !== "user") return view;
  const parts = splitParts(joinResults(view.parts));
  const isOutput = parts.some((part) => part.type === "result" && isTextToolId(part.id));
  return { ...view, role: isOutput && !parts.some(({ type }) => type === "text") ? "tool" : "user", parts };
}

/** The same with its standing instructions found, which only a checkpoint needs. */
export function viewOf(dialect: Dialect, value: Json): View {
  const view = bareView(dialect, value);
  return { ...view, parts: view.parts.map((part) => withStanding(view.role, part)) };
}

function partTokens(part: Part): number {
  if (part.type === "call") return ITEM_TOKENS + estimateTokens(part.name) + estimateTokens(part.input);
  if (part.type !== "media") return estimateTokens(part.text);
  return part.kind === "image" ? MEDIA_TOKENS : Math.max(MEDIA_TOKENS, Math.round(part.url.length / 100));
}

export function viewTokens(view: View): number {
  return view.parts.reduce((total, part) => total + partTokens(part), ITEM_TOKENS);
}

/** Facts are remembered, so an id in them has to be short. */
function idsOf(parts: Part[], type: "call" | "result"): string[] {
  const ids: string[] = [];
  for (const part of parts) if (part.type === type) ids.push(part.id.length > 64 ? digest(part.id) : part.id);
  return ids;
}

export function factsOf({ dialect, salt }: Scope, value: Json, bytes: number): ItemFacts {
  const view = bareView(dialect, value);
  const { role, parts } = view;
  const results = idsOf(parts, "result");
  const holds = (type: Part["type"]): boolean => parts.some((part) => part.type === type);
  // An image that comes with only a client's words beside it may be a tool's.
  const typed = role === "user" && (holds("text") || (holds("media") && !holds("result") && !holds("injected")));
  const isMessage = (role === "user" || role === "system") && results.length === 0;
  const text = isMessage ? parts.map((part) => ("text" in part ? part.text.trim() : "")).join("") : "";
  const checkpoint = checkpointIn(value);
  return {
    digest: canonicalDigest(salt + dialect.name, value),
    role,
    tokens: viewTokens(view),
    bytes,
    typed,
    // A call that is written as text may go unanswered. Its result follows it at once, and so needs no id to be tied.
    calls: idsOf(parts, "call").filter((id) => !isTextToolId(id)),
    results,
    special: unpack(dialect, value) ? "packed" : SPECIAL_TYPES.get(value.type),
    likeness: text ? digest(salt + role + (typed ? text : text.slice(0, KIND_CHARACTERS))) : undefined,
    shortened: role === "user" && isShortenedCopy(text),
    thinking: role === "model" && withoutBoundThinking(value) !== value,
    opaque: withoutOpaqueReasoning(value) !== value,
    cacheMarked: cacheMarker(value) !== undefined,
    checkpoint:
      checkpoint && !isEmpty(checkpoint)
        ? { id: checkpoint.id, folded: checkpoint.folded, tools: checkpoint.ledger.tools }
        : undefined,
  };
}

/** The items with commas between them, in as few pieces as their sources allow. */
export function joinItems(items: Item[]): Uint8Array[] {
  const pieces: Uint8Array[] = [];
  let first: Item | undefined;
  let end = 0;
  for (const item of items) {
    if (first && (item.source !== first.source || item.start !== end + 1)) {
      pieces.push(first.source.subarray(first.start, end), Buffer.from(","));
      first = undefined;
    }
    first ??= item;
    end = item.start + item.facts.bytes;
  }
  return first ? [...pieces, first.source.subarray(first.start, end)] : [];
}

/** The items as a JSON array. */
export function arrayOf(items: Item[]): Buffer {
  return Buffer.concat([Buffer.from("["), ...joinItems(items), Buffer.from("]")]);
}

/** JSON arrays, written without padding, as one. */
export function joinArrays(arrays: Uint8Array[]): Buffer {
  const members = arrays
    .filter((array) => array.length > 2)
    .flatMap((array) => [Buffer.from(","), array.subarray(1, -1)]);
  return Buffer.concat([Buffer.from("["), ...members.slice(1), Buffer.from("]")]);
}
