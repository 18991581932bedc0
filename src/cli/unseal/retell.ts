// An opened summary item as one message. As text it needs no signature or call id, so every provider takes it.

import { isDeepStrictEqual } from "node:util";
import { asObjects, type Json } from "../../base/json.ts";
import { CLIENTS } from "../../clients/index.ts";
import { OUTPUT_TAG } from "../../compaction/checkpoint/elements.ts";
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

/** The text of a message that is a piece of the checkpoint's record. */
function recordIn({ view }: Viewed): string | undefined {
  const [part] = view.parts;
  return part && "text" in part && view.role !== "tool" && /^<foldgate_(?:checkpoint|record)\b/.test(part.text)
    ? part.text
    : undefined;
}

/** An item without the checkpoint's block, and that block, whose own escaping stays as it is. */
function splitBlock({ item, view }: Viewed, checkpoint: string): [Viewed, string] {
  const last = view.parts.findLast((part) => part.type === "result");
  const at = last?.text.indexOf(`<${OUTPUT_TAG} checkpoint="${checkpoint}">`) ?? -1;
  if (!last || at < 0) return [{ item, view }, ""];
  const parts = view.parts.map((part) => (part === last ? { ...last, text: last.text.slice(0, at).trimEnd() } : part));
  return [{ item, view: { ...view, parts } }, last.text.slice(at)];
}

/** `retained` are the messages that the client has kept beside the item. */
export function retell({ checkpoint, dialect, items }: Reply<"unseal">, retained: Json[] = []): Retold {
  // The logs that are rewritten are those of the clients that hold summary items, and each has a dialect of its own.
  const client = CLIENTS.find(({ compaction }) => compaction?.dialect === dialect);
  const all = asObjects(items).map((item) => ({ item, view: viewOf({ dialect: DIALECTS[dialect], client }, item) }));
  const at = Math.max(all.findIndex(recordIn), 0);
  const head = all
    .slice(0, at)
    .filter(({ item }) => !retained.some((kept) => isDeepStrictEqual(kept.content, item.content)));
  const sections = [section("foldgate_head", "How the conversation began.", head)];
  const run: Viewed[] = [];
  const endRun = (text: string): unknown =>
    sections.push(section("foldgate_tail", "These steps are word for word.", run.splice(0)), text);
  for (const each of all.slice(at)) {
    const [own, block] = splitBlock(each, checkpoint);
    const record = recordIn(each);
    if (record === undefined) run.push(own);
    if (record || block) endRun(record ?? block);
  }
  endRun("");
  return {
    text: sections.filter(Boolean).join("\n\n"),
    media: [...head, ...all.slice(at)].flatMap(({ item }) => mediaBlocksIn(item)),
  };
}
