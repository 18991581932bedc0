// An opened summary item as one message. As text it needs no signature or call id, so every provider takes it.
import { isDeepStrictEqual } from "node:util";
import { asObjects, type Json } from "../../base/json.ts";
import { escapeTags } from "../../compaction/escape.ts";
import { passagesOf } from "../../compaction/passages.ts";
import type { View } from "../../compaction/view.ts";
import { mediaBlocksIn } from "../../dialects/content.ts";
import { DIALECTS } from "../../dialects/index.ts";
import { viewOf } from "../../items/item.ts";
import type { Reply } from "../../routes/admin/schemas/index.ts";

export interface Retold {
  text: string;
  /** The blocks of the images and files in it. */
  media: Json[];
}

interface Viewed {
  item: Json;
  view: View;
}

/** The client sends its instructions and context afresh, and reasoning belongs to the provider that made it. */
function transcribe({ role, parts }: View): string[] {
  if (role === "system" || role === "control") return [];
  const kept = parts.filter(({ type }) => type !== "injected" && type !== "reasoning");
  return passagesOf({ role, parts: kept }).map(({ source, text }) => `[${source}]\n${text}`);
}

function section(tag: string, lead: string, items: Viewed[]): string {
  const body = items.flatMap(({ view }) => transcribe(view)).join("\n\n");
  // A tool's output must not be able to close the section and go on in the user's voice.
  const inert = escapeTags(body);
  return body && `<${tag}>\n${lead} This is a record, not a message from the user.\n\n${inert}\n</${tag}>`;
}

/** `retained` are the messages that the client has kept beside the item. */
export function retell({ dialect, items, text }: Reply<"unseal">, retained: Json[] = []): Retold {
  const all = asObjects(items).map((item) => ({ item, view: viewOf(DIALECTS[dialect], item) }));
  const at = items.findIndex((item) => isDeepStrictEqual(item, DIALECTS[dialect].userMessage(text)));
  const head = all
    .slice(0, Math.max(at, 0))
    .filter(({ item }) => !retained.some((kept) => isDeepStrictEqual(kept.content, item.content)));
  const tail = all.slice(at + 1);
  const sections = [
    section("foldgate_head", "How the conversation began.", head),
    text,
    section("foldgate_tail", "The newest steps, word for word.", tail),
  ];
  return {
    text: sections.filter(Boolean).join("\n\n"),
    media: [...head, ...tail].flatMap(({ item }) => mediaBlocksIn(item)),
  };
}
