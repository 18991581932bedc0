import { Buffer } from "node:buffer";
import { digest } from "../base/digest.ts";
import { check } from "../base/errors.ts";
import { type Json, parseExact } from "../base/json.ts";
import type { Client } from "../clients/client.ts";
import { splitInjected } from "../clients/injected.ts";
import { type Checkpoint, checkpointSchema, isEmpty } from "../compaction/checkpoint/checkpoint.ts";
import { renderCheckpoint } from "../compaction/checkpoint/messages.ts";
import { type Returned, returnedOf } from "../compaction/checkpoint/numbering.ts";
import type { Facts } from "../compaction/decide/outline.ts";
import { viewTokens } from "../compaction/tokens.ts";
import type { Part, View } from "../compaction/view.ts";
import { cacheMarker, withoutBoundThinking } from "../dialects/content.ts";
import type { Dialect, KeptTools } from "../dialects/dialect.ts";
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
  /** Its position among the folded items that the checkpoint before it keeps. */
  kept?: number;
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
  /** `carrier` are item numbers. */
  checkpoint:
    | (Pick<Checkpoint, "id" | "folded"> & KeptTools & Returned & { carrier: number[]; carrierTokens: number })
    | undefined;
  /** The client in whose wording it was read. The facts that are cached by an item's bytes have none. */
  client?: Client;
}

/** How items are read: in a dialect, and in the wording of one client or of none. */
export interface Reading {
  dialect: Dialect;
  client?: Client;
}

/** Whose items are being read. Digests are salted, so they mean nothing outside the tenant. */
export interface Scope extends Reading {
  salt: string;
}

/** A checkpoint stands in a history as an item of this type, which never leaves the gateway. */
const CHECKPOINT = "foldgate.checkpoint";
const SPECIAL_TYPES = new Map<unknown, ItemFacts["special"]>([
  ["item_reference", "reference"],
  ["compaction_trigger", "trigger"],
]);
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

/** With the carrier, which stays only for the checkpoint's sake. */
export function checkpointTokens(checkpoint: Checkpoint): number {
  return viewTokens(viewCheckpoint(checkpoint)) + (checkpoint.carrier?.tokens ?? 0);
}

/** The dialect's view, with what the client added to a user message told from what a person typed. */
export function viewOf({ dialect, client }: Reading, value: Json): View {
  const checkpoint = checkpointIn(value);
  if (checkpoint) return viewCheckpoint(checkpoint);
  const plain = dialect.view(value);
  const view = client?.view?.(plain) ?? plain;
  if (view.role !== "user") return view;
  return {
    ...view,
    parts: view.parts.flatMap((part) => (part.type === "text" ? splitInjected(client, part.text) : part)),
  };
}

/** Facts are remembered, so an id in them has to be short. */
function idsOf(parts: Part[], type: "call" | "result"): string[] {
  const ids: string[] = [];
  for (const part of parts) if (part.type === type) ids.push(part.id.length > 64 ? digest(part.id) : part.id);
  return ids;
}

/** The facts that depend on whose wording a message is read in. */
function speechOf(
  { salt, client }: Scope,
  { role, parts }: View,
): Pick<ItemFacts, "role" | "typed" | "pictured" | "results" | "likeness" | "shortened"> {
  const results = idsOf(parts, "result");
  const holds = (type: Part["type"]): boolean => parts.some((part) => part.type === type);
  // An image that comes with only a client's words beside it may be a tool's.
  const typed = role === "user" && (holds("text") || (holds("media") && !holds("result") && !holds("injected")));
  const isMessage = (role === "user" || role === "system") && results.length === 0;
  const text = isMessage ? parts.map((part) => ("text" in part ? part.text.trim() : "")).join("") : "";
  return {
    role,
    typed,
    pictured: typed && isMessage && holds("media"),
    results,
    likeness: text ? digest(salt + role + (typed ? text : text.slice(0, KIND_CHARACTERS))) : undefined,
    shortened: role === "user" && !!client?.injected?.shortened?.test(text),
  };
}

function checkpointFacts(checkpoint: Checkpoint): ItemFacts["checkpoint"] {
  const { id, folded, ledger, carrier } = checkpoint;
  const tools = { loaded: ledger.tools ?? [], carrying: carrier?.tools ?? [] };
  const carried = { carrier: carrier?.items ?? [], carrierTokens: carrier?.tokens ?? 0 };
  return { id, folded, ...tools, ...returnedOf(checkpoint), ...carried };
}

const readings = new WeakMap<ItemFacts, ItemFacts>();

/** The item in the wording of the scope's client, which only a user message depends on. */
export function inWording(scope: Scope, item: Item): Item {
  const { facts } = item;
  const { client } = scope;
  if (facts.client === client || (facts.role !== "user" && !facts.client)) return item;
  const known = readings.get(facts);
  const own =
    known && known.client === client ? known : { ...facts, ...speechOf(scope, viewOf(scope, parseItem(item))), client };
  readings.set(facts, own);
  return { ...item, facts: own };
}

/** The facts of an item in no client's wording. */
export function factsOf({ dialect, salt }: Scope, value: Json, bytes: number): ItemFacts {
  const view = viewOf({ dialect }, value);
  const { role, parts } = view;
  const checkpoint = checkpointIn(value);
  return {
    digest: canonicalDigest(salt + dialect.name, value),
    ...speechOf({ dialect, salt }, view),
    tokens: viewTokens(view),
    bytes,
    calls: idsOf(parts, "call"),
    unasked: view.unasked && digest(view.unasked),
    special: unpack(dialect, value) ? "packed" : SPECIAL_TYPES.get(value.type),
    thinking: role === "model" && withoutBoundThinking(value) !== value,
    opaque: withoutOpaqueReasoning(value) !== value,
    cacheMarked: cacheMarker(value) !== undefined,
    checkpoint: checkpoint && !isEmpty(checkpoint) ? checkpointFacts(checkpoint) : undefined,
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
