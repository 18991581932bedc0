import type { Refusal } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import type { Facts } from "../compaction/decide/outline.ts";
import type { View } from "../compaction/view.ts";

export const DIALECT_NAMES = ["responses", "chat", "messages"] as const;
export type DialectName = (typeof DIALECT_NAMES)[number];

/** All that the gateway knows of one wire API. */
export interface Dialect {
  name: DialectName;
  /** Under a base URL. */
  path: string;
  /** The request field that holds the items. */
  field: string;
  /** Refuses an item of the wrong shape. */
  view(item: Json): View;
  userMessage(text: string): Json;
  /** Makes a history that the gateway has changed valid again. Absent where any order of roles is. */
  repair?<Item extends Viewed>(items: Item[], editor: Editor<Item>): Item[];
  /** Two control items as one, where they may not stand side by side. */
  joinControls?(first: Json, second: Json): Json | undefined;
  /** The changes to a request's fields by which a checkpoint's tools stay loaded, and their results stay whole. */
  keepTools?(tools: KeptTools, field: (name: string) => unknown): Json;
  /** The summary item of ours that this item is or holds. */
  unpack(item: Json): Packed | undefined;
  /** Whether this item, as the last, asks for compaction. */
  asks?(item: Json): boolean;
  /** Refuses a request whose fields ask for what the gateway cannot give. */
  refuse?(field: (name: string) => unknown): void;
  /** Its requests can refer to responses and conversations that are stored on the server. */
  keepsState?: boolean;
  counting?: Counting;
  /** What the request's fields say about compaction. */
  compactionParams(field: (name: string) => unknown): CompactionParams;
  usage(usage: Json): Usage;
  error(refusal: Refusal): Json;
  /** Whether the reply carries the summary item at a swap that the client did not ask for. */
  offersItem: boolean;
  /** An upstream's reply, amended. */
  amend(reply: Json, amendment: Amendment): Json;
  /** The same for a stream. */
  amendEvents(amendment: Amendment): EventEditor;
  /** The fields that identify a reply, if this event only announces it, so that a refusal may still follow. */
  announced?(event: Json): Json | undefined;
  /** Makes the gateway's own replies. Absent where a client cannot ask for compaction. */
  answer?(about: AnswerFacts): Answer;
}

/** The names of the deferred tools that folded items have `loaded`, and of those whose result is `carrying` the quotations. */
export type KeptTools = { loaded: string[]; carrying: string[] };

/** An item that has been read before, and need not be decoded for its facts. */
export interface Viewed {
  facts: Facts & { cacheMarked: boolean };
}

export interface Editor<Item> {
  read(item: Item): Json;
  write(value: Json): Item;
}

export interface Packed {
  /** Sealed or plaintext. Empty when the client dropped it and kept the notice. */
  token: string;
  /** What else the item holds. */
  rest?: Json;
  /** It stands where only the API's caller can put it, and so may bring back items without being signed. */
  trusted: boolean;
  /** For one that came as text, behind a client's preamble: that message, with words and images in the item's place. */
  replaced?(words: string, media: Json[]): Json;
}

/** The route that counts a request's tokens, under the dialect's own path. */
export interface Counting {
  path: string;
  reply(tokens: number): Json;
}

export interface Asked {
  /** For a client's own summary request, which wants an assistant message and no summary item: that message's text. */
  asText?(item: SummaryItem): string;
  /** What else the item holds. */
  rest?: Json;
  focus?: string;
}

export interface CompactionParams {
  /** The client compacts by threshold, and takes the summary item at a swap. */
  threshold?: { tokens?: number; pause?: boolean };
  /** The client wants a summary item now, and no reply. */
  now?: boolean;
  /** Replaces the summary prompt. */
  instructions?: string;
  /** Changes that take these parameters out of the upstream request. `undefined` removes a field. */
  changes: Json;
}

export interface Usage {
  /** Cached tokens included. */
  input: number;
  cached: number;
  cacheWrite: number;
  output: number;
  /** It adds up the rounds of a tool that the provider ran, and so is not the context's size. */
  summed?: boolean;
}

export const NO_USAGE: Usage = { input: 0, cached: 0, cacheWrite: 0, output: 0 };

export interface SummaryItem {
  id: string;
  content: string;
  sealed: boolean;
  /** What the summarizer took. */
  usage: Usage;
}

export interface Amendment {
  item?: SummaryItem;
  /** A size to report for the context, so that the client compacts. */
  fullContext?: number;
  /** Fields to set on a Responses object. */
  fields?: Json;
  /** Gets the finished reply before the client does, and returns fields to change in it. */
  finish?(reply: Json): Promise<Json>;
}

export interface EventEditor {
  /** The events that take this one's place. The very same object goes out as the bytes that came in. */
  edit(event: Json): Json[] | Promise<Json[]>;
  /** Events held back until the stream ends. */
  flush?(): Json[];
}

export interface AnswerFacts {
  /** Random, or the id of a stored response. */
  id: string | undefined;
  model: string;
  asText: Asked["asText"];
  /** The answer to `compaction: {type: "summarize"}`. */
  onDemand: boolean;
}

export interface Answered {
  item: SummaryItem;
  /** Fields to change in a Responses object. */
  fields?: Json;
}

/** A reply made here. A stream is `opening`, any number of `keepAlive`, then `closing` or `failure`. */
export interface Answer {
  whole(answered: Answered): Json;
  opening(): Json[];
  keepAlive(): Json;
  closing(answered: Answered): Json[];
  failure(refusal: Refusal): Json;
  /** What follows the last event. */
  end?: string;
}
