// What a request holds beside its history: system prompt, tools and restored results. Its thread keeps the newest.
import { Buffer } from "node:buffer";
import { digest } from "../../base/digest.ts";
import { bytesOf, type Item } from "../../items/item.ts";
import { PROMPT_PARTS, type PromptDigests, type PromptPart, type SentPrompt } from "../../threads/db/prompt.ts";

/** A part that is larger is not kept. */
const MAX_PART_BYTES = 2 ** 20;

/** A JSON value of the request. `key` is salted, and differs where the bytes do. */
type Piece = { key: string; bytes: Uint8Array };

export interface PromptSource {
  fields: (Piece & { isTools: boolean })[];
  lead: Item[];
  restored: Item[];
}

function piecesOf({ fields, lead, restored }: PromptSource, part: PromptPart): Piece[] {
  const pieceOf = (item: Item): Piece => ({ key: item.facts.digest, bytes: bytesOf(item) });
  if (part === "restored") return restored.map(pieceOf);
  const tools = part === "tools";
  const items = lead.filter(({ facts }) => (facts.role === "control") === tools);
  return [...fields.filter(({ isTools }) => isTools === tools), ...items.map(pieceOf)];
}

/** Copies the parts that differ from those `stored`, so that the request's body can be let go. */
export function copyPrompt(source: PromptSource, stored: PromptDigests = {}): SentPrompt {
  const sent: SentPrompt = {};
  for (const part of PROMPT_PARTS) {
    const pieces = piecesOf(source, part);
    const hash = pieces.length > 0 ? digest(pieces.map(({ key }) => key).join()) : "";
    if (hash === "" || hash === stored[part]) sent[part] = { digest: hash };
    else if (pieces.reduce((all, { bytes }) => all + bytes.length, 0) <= MAX_PART_BYTES) {
      const members = pieces.flatMap(({ bytes }, index) => [Buffer.from(index === 0 ? "[" : ","), bytes]);
      sent[part] = { digest: hash, json: Buffer.concat([...members, Buffer.from("]")]) };
    }
  }
  return sent;
}
