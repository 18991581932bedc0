// Takes an upstream request apart: the items that stand whole, the gateway's blocks, and where the tail begins.
import { blocksOf } from "../support/upstream/prompt.ts";
import { type Line, parseBlock } from "./block.ts";
import type { Call, Item } from "./history.ts";
import { SAYINGS } from "./random.ts";
import type { Fold } from "./send.ts";

export interface Text {
  role: Item["role"];
  text: string;
  /** The call whose result this text is. */
  id?: string;
}

/** A whole item has several candidates where the history holds the same text more than once. */
export type Part = { candidates: number[]; role: Item["role"] } | { lines: Line[]; within: Text };

export interface Layout {
  texts: Text[];
  /** The texts without the gateway's blocks. */
  bare: Text[];
  parts: Part[];
  /** The calls before the tail. */
  folded: Call[];
}

const BLOCK = /^<(foldgate_(?:checkpoint|record|output))\b[^>\n]*>(.*?)<\/\1>/gms;

function textsOf(entry: any): Text[] {
  const joined = (content: any) =>
    blocksOf(content)
      .map(({ text }) => text)
      .join("\n");
  if (entry.role === "tool") return [{ role: "tool", id: entry.tool_call_id, text: joined(entry.content) }];
  if (entry.type?.endsWith("_output")) return [{ role: "tool", id: entry.call_id, text: joined(entry.output) }];
  const role = entry.role === "developer" ? "system" : entry.role;
  return blocksOf(entry.content).flatMap((block) => {
    if (block.type === "tool_result") return { role: "tool", id: block.tool_use_id, text: joined(block.content) };
    return block.text ? { role, text: block.text } : [];
  });
}

function wholeItems({ role, text, id }: Text, items: Item[]): Part[] {
  const where = (test: (item: Item) => unknown): Part[] => {
    const candidates = items.flatMap((item, at) => (test(item) ? at : []));
    return candidates.length > 0 ? [{ candidates, role }] : [];
  };
  if (role === "tool") return where((item) => item.role === "tool" && item.calls?.some((call) => call.id === id));
  const said = (text.match(SAYINGS) ?? []).flatMap((word) => where(({ words }) => words?.includes(word)));
  const brief = text
    .split("\n\n")
    .flatMap((part) => (/^(?:yes|no)$/.test(part.trim()) ? where(({ words }) => words === part.trim()) : []));
  // An answer to a call in XML is in a user message.
  const answers = ({ answers, addition, result }: Call) =>
    answers && addition && text.includes(result.slice(result.indexOf("\n") + 1));
  return [...said, ...brief, ...where((item) => item.role === "tool" && item.calls?.some(answers))];
}

export function layoutOf({ history, length, entries }: Fold): Layout {
  const items = history.items.slice(0, length);
  const texts = entries.flatMap(textsOf);
  const parts: Part[] = [];
  const bare: Text[] = [];
  for (const within of texts) {
    // Splitting gives the text before a block, the block's tag and its body in turn.
    for (const [i, text] of within.text.split(BLOCK).entries()) {
      if (i % 3 === 2) parts.push({ lines: parseBlock(text), within });
      if (i % 3 || (within.id && i > 0)) continue;
      bare.push({ ...within, text });
      parts.push(...wholeItems({ ...within, text }, items));
    }
  }
  const last = parts.findLastIndex((part) => "lines" in part);
  const after = new Set(
    parts
      .slice(last + 1)
      .flatMap((part) => ("candidates" in part && part.candidates.length === 1 ? part.candidates : [])),
  );
  const calls = history.calls.filter(({ at }) => at < length);
  const step = calls.findLast((call) => !after.has(history.client.writesXml ? call.step : call.at))?.step ?? -1;
  return { texts, bare, parts, folded: calls.filter((call) => call.step <= step) };
}
