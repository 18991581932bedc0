import { asObject, type Json, tryParse } from "../../base/json.ts";
import { emptyCheckpoint } from "../../compaction/checkpoint/checkpoint.ts";
import { splitLedger } from "../../compaction/checkpoint/elements.ts";
import { joinFacts, splitFacts } from "../../compaction/checkpoint/notes.ts";
import { isPlaintext, readPlaintext } from "../../compaction/checkpoint/plaintext.ts";
import { passagesOf } from "../../compaction/passages.ts";
import { inlineCopy, mediaBlocksIn } from "../../dialects/content.ts";
import type { Dialect, Packed } from "../../dialects/dialect.ts";
import { DIALECTS } from "../../dialects/index.ts";
import type { DataKeys } from "../../sealing/cipher.ts";
import { isSigned, openToken, TOKEN_PREFIX } from "../../sealing/item-token.ts";
import { contentOf, contentSchema, ITEM_FORMAT, type ItemContent } from "./content.ts";

export type Opened =
  | { type: "whole"; content: ItemContent }
  /** It may not bring back items, so all that it holds is `content`'s summary, and these images. */
  | { type: "words"; content: ItemContent; media: Json[] }
  /** `covers` is how many items it stood for, or 0 where not even that can be read. */
  | { type: "damaged"; fault: string; covers: number };

const SEALED_REMNANT = /eyJ[\w-]{20}|[\w-]{200}|^[\w.-]{40}[\w.-]*$|^f?g?1?\.?(?:ey[\w-]*)?$/;
const NO_THREAD = `cmp_${"0".repeat(32)}`;

/** An embedded item as text. Editing can have made anything of it. */
function retell(dialect: Dialect, json: string): string {
  try {
    return passagesOf(dialect.view(JSON.parse(json)))
      .map(({ source, text }) => `[${source}]\n${text}`)
      .join("\n\n");
  } catch {
    return json;
  }
}

function openPlaintext(keys: DataKeys, text: string, trusted: boolean): Opened {
  const plaintext = readPlaintext(text);
  const { summary, facts, id = NO_THREAD, rest } = plaintext;
  const content = contentOf(plaintext);
  if (content && (trusted || isSigned(keys, rest))) return { type: "whole", content };
  const { dialect = "chat", front = [], back = [] } = content ?? {};
  const told = (items: string[]): string[] => items.map((json) => retell(DIALECTS[dialect], json));
  // Where only the API's caller can put the item, its text goes upstream as the gateway's, and so without tools' output.
  const { ledger, notes } = splitFacts(facts);
  const shown = trusted ? joinFacts(splitLedger(ledger).record, notes) : facts;
  const words = [...told(front), summary, shown, ...told(back)].filter(Boolean).join("\n\n");
  const media = [...front, ...back].flatMap((json) => mediaBlocksIn(asObject(tryParse(json)))).flatMap(inlineCopy);
  // With no ledger to continue, its text lives on only as part of the summary.
  const checkpoint = { ...emptyCheckpoint(id), summary: words };
  return { type: "words", content: { format: ITEM_FORMAT, front: [], checkpoint, back: [], covers: "" }, media };
}

/** Opens a sealed or a plaintext item. */
export async function openItem(keys: DataKeys, packed: Pick<Packed, "token" | "trusted">): Promise<Opened> {
  const damaged = (fault: string): Opened => ({ type: "damaged", fault, covers: 0 });
  const token = packed.token.trim();
  if (token === "") return damaged("its encrypted content was not sent back with it");
  if (isPlaintext(token)) return openPlaintext(keys, packed.token, packed.trusted);
  // What is left of a sealed item must not pass for an edited summary: its history would vanish without a word.
  if (!token.startsWith(TOKEN_PREFIX))
    return SEALED_REMNANT.test(token) ? damaged("it is damaged") : openPlaintext(keys, token, false);
  const opened = await openToken(keys, token);
  if ("fault" in opened) return { type: "damaged", ...opened };
  const content = contentSchema.safeParse(tryParse(opened.content)).data;
  return content ? { type: "whole", content } : damaged("a newer release of Foldgate wrote it");
}
