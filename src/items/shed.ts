// A client that never compacts resends every image that it ever had. Those that were folded long ago are archived and
// go nowhere, so a body over the limit makes room by letting them go as it arrives.
import { Buffer } from "node:buffer";
import { isRefusal } from "../base/errors.ts";
import type { Json } from "../base/json.ts";
import { eachMember, OPEN_OBJECT, readName, skipSpace, skipValue } from "../base/json-bytes.ts";
import { HEAVY_BYTES } from "../compaction/decide/state.ts";
import { mediaBlocksIn } from "../dialects/content.ts";
import { bytesOf, type Item, type ItemFacts, parseItem, type Scope } from "./item.ts";
import { itemFromBytes, MAX_ITEMS } from "./read-items.ts";

/** So much stays whole that the history is sure to be folded, at a cut after all that was shed. */
const WHOLE_BYTES = HEAVY_BYTES + 2 ** 20;
const SMALL_BYTES = 4_096;
const PLACEHOLDER =
  "<foldgate_notification>An image or a file was left out of a request over 32 MiB.</foldgate_notification>";

export class Shedder {
  readonly #scope: Scope;
  /** By index, the facts of items as they were sent. */
  readonly #sent = new Map<number, ItemFacts>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  get hasShed(): boolean {
    return this.#sent.size > 0;
  }

  /** Takes old images and files out of the start of a body, in place. Returns its new length. */
  shed(bytes: Buffer): number {
    const items = this.#itemsIn(bytes);
    // The head and the request being worked on are never folded.
    const head = items.findIndex(({ facts }) => facts.role === "model");
    const request = items.findLastIndex(({ facts }) => facts.typed);
    let [written, read] = [0, 0];
    for (const [index, item] of items.entries()) {
      const { facts, start } = item;
      if (start + facts.bytes > bytes.length - WHOLE_BYTES) break;
      const stays = head < 0 || index <= head || index === request || facts.special || facts.role === "control";
      const light = stays || facts.bytes < SMALL_BYTES || this.#sent.has(index) ? undefined : withoutMedia(item);
      if (!light || light.length >= facts.bytes) continue;
      this.#sent.set(index, facts);
      written += bytes.copy(bytes, written, read, start);
      written += light.copy(bytes, written);
      read = start + facts.bytes;
    }
    return written + bytes.copy(bytes, written, read);
  }

  /** The body's items, known by what they were, so that the history is the same one and its checkpoints apply. */
  asSent(items: Item[]): Item[] {
    if (!this.hasShed) return items;
    return items.map((item, index) => {
      const facts = this.#sent.get(index);
      return facts ? { ...item, facts: { ...facts, bytes: item.facts.bytes } } : item;
    });
  }

  /** The whole items in the start of a body. */
  #itemsIn(bytes: Buffer): Item[] {
    const items: Item[] = [];
    const readItem = (start: number): number => {
      const end = skipValue(bytes, start);
      if (bytes[start] !== OPEN_OBJECT || items.length >= MAX_ITEMS) return bytes.length;
      items.push({ ...itemFromBytes(this.#scope, bytes.subarray(start, end)), source: bytes, start });
      return end;
    };
    try {
      eachMember(bytes, skipSpace(bytes, 0), (at) => {
        const { name, value } = readName(bytes, at);
        if (name !== this.#scope.dialect.field) return skipValue(bytes, value);
        eachMember(bytes, value, readItem);
        return bytes.length;
      });
    } catch (error) {
      // The bytes end within the body. Any real fault in them is found when all of it is read.
      if (!isRefusal(error)) throw error;
    }
    return items;
  }
}

function withoutMedia(item: Item): Buffer | undefined {
  if (!bytesOf(item).includes("base64")) return undefined;
  const value = parseItem(item);
  const media = new Set<unknown>(mediaBlocksIn(value));
  const textFor = ({ type }: Json): Json => ({
    type: type === "input_image" || type === "input_file" ? "input_text" : "text",
    text: PLACEHOLDER,
  });
  return Buffer.from(JSON.stringify(value, (_, field: Json) => (media.has(field) ? textFor(field) : field)));
}
