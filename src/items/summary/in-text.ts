// Some clients ask the model for a summary in words, and hand it back as text in a user message.
import { asString, type Json } from "../../base/json.ts";
import { portionStart } from "../../clients/claude-code/rewind.ts";
import { CLIENTS } from "../../clients/index.ts";
import { hasSummaryPreamble } from "../../clients/injected.ts";
import { readPlaintext } from "../../compaction/checkpoint/plaintext.ts";
import { blocksOf, TEXT_TYPES, withBlocks } from "../../dialects/content.ts";
import type { Asked, Dialect, Packed, SummaryItem } from "../../dialects/dialect.ts";
import { NOTICE, noticeFor } from "../../dialects/notice.ts";
import { contentOf } from "./content.ts";

const MAX_FOCUS = 16_384;
/** Whatever follows our notice, or what begins as a sealed item's header does. */
const TOKEN = new RegExp(String.raw`^(?:${NOTICE}(?=fg1\.)|(?=fg1\.eyJ))(\S+)`, "m");
/** The preamble's line, any reminder of the client's, and the label after them. */
const INTRODUCTION =
  /^.*\s*(?:<system-reminder>[\s\S]{0,4000}?<\/system-reminder>\s*(?=Summary:))?(?:Summary:|<summary>)?\s*/;

/** With `from`, only the portion that starts at these words is to be summarized. */
export type Ask = Asked & { from?: string };

/** For an item in text: what its message holds ahead of it, and what from there on. */
export type Placed = Packed & { ahead?: Json; behind?: Json };

function textOf(block: Json | undefined): string {
  return block && TEXT_TYPES.has(block.type) ? asString(block.text) : "";
}

function asksInWords(message: Json, headers: Headers): Ask | undefined {
  const blocks = message.role === "user" ? blocksOf(message.content) : [];
  const text = textOf(blocks.at(-1));
  const own = text && CLIENTS.find(({ compaction }) => compaction?.asks(text, headers))?.compaction;
  if (!own) return undefined;
  const asText = (item: SummaryItem): string => {
    const summary = item.sealed ? `${noticeFor(item)}\n\n${item.content}` : item.content;
    return own.wrap?.(summary) ?? summary;
  };
  return {
    asText,
    rest: withBlocks(message, blocks.slice(0, -1)),
    focus: own.focus?.(text)?.trim().slice(0, MAX_FOCUS),
    from: portionStart(text),
  };
}

/** The request for compaction that a request's last item makes. */
export function askIn(dialect: Dialect, item: Json, headers: Headers): Ask | undefined {
  return dialect.asks?.(item) ? {} : dialect.answer && asksInWords(item, headers);
}

/** Where the item is in a text that has a preamble. What only mentions one, or lacks its comment, is no item. */
function locate(text: string): { token: string; from: number; to: number; start: number } | undefined {
  if (!hasSummaryPreamble(text)) return undefined;
  const start = INTRODUCTION.exec(text)?.[0].length ?? 0;
  const plaintext = readPlaintext(text.slice(start));
  if (contentOf(plaintext)) {
    const to = text.trimEnd().length - plaintext.after.length;
    return { token: text.slice(start, to), from: start, to, start };
  }
  const sealed = TOKEN.exec(text);
  return sealed
    ? { token: sealed[1] as string, from: sealed.index, to: sealed.index + sealed[0].length, start }
    : undefined;
}

/** Its newest item. Only a user message counts: a tool result may well quote an item, for instance from a log. */
export function unpackText(message: Json): Placed | undefined {
  const blocks = message.role === "user" ? blocksOf(message.content) : [];
  for (const [index, block] of [...blocks.entries()].reverse()) {
    const text = textOf(block);
    const found = locate(text);
    if (!found) continue;
    const { token, from, to, start } = found;
    const beside = `${text.slice(start, from)}${text.slice(to).replace("</summary>", "")}`.trim();
    const kept = beside ? [{ ...block, text: `<client_context>\n${beside}\n</client_context>` }] : [];
    const replaced = (words: string, media: Json[]): Json => {
      const own = { ...block, text: text.slice(0, from) + words + text.slice(to) };
      return { ...message, content: blocks.toSpliced(index, 1, own, ...media) };
    };
    const [ahead, behind] = [blocks.slice(0, index), [...kept, ...blocks.slice(index + 1)]];
    // It stands for any older item in the same message.
    const rest = withBlocks(message, [...ahead.filter((each) => !locate(textOf(each))), ...behind]);
    return {
      token,
      trusted: false,
      rest,
      replaced,
      ahead: withBlocks(message, ahead),
      behind: withBlocks(message, behind),
    };
  }
  return undefined;
}

/** The summary item of ours that an item is or holds. */
export function unpack(dialect: Dialect, item: Json): Placed | undefined {
  return dialect.unpack(item) ?? (dialect.answer && unpackText(item));
}
