// The structure of a checkpoint's ledger text. No quoted text can write these tags, so the text can be taken apart again.
import type { Rendered } from "../ledger/render/index.ts";

export const OUTPUT_TAG = "foldgate_output";

const OUTPUT = new RegExp(String.raw`\s{0,4}<${OUTPUT_TAG}>\r?\n([^]*?)(?:\r?\n</${OUTPUT_TAG}>|$)`);
const OPENING =
  /^<(user|system|agent|tool|foldgate_(?:notice|request|loaded)) item=(\d{1,15})((?:[^>"\n]|"(?:[^"\\\n]|\\.){0,3000}"){0,40})>/gm;

/** An element that has an item's number. `from` and `to` are its place in the text. */
export interface Element {
  tag: string;
  item: number;
  attributes: string;
  body: string;
  from: number;
  to: number;
}

export function elementsIn(text: string): Element[] {
  const elements: Element[] = [];
  OPENING.lastIndex = 0;
  for (let match = OPENING.exec(text); match; match = OPENING.exec(text)) {
    const [opening, tag = "", item, attributes = ""] = match;
    const end = text.indexOf(`</${tag}>`, match.index);
    if (end < 0) break;
    OPENING.lastIndex = end + tag.length + 3;
    const body = text.slice(match.index + opening.length, end);
    elements.push({ tag, item: Number(item), attributes, body, from: match.index, to: OPENING.lastIndex });
  }
  return elements;
}

export function joinLedger({ record, output }: Rendered): string {
  return output ? `${record}\n\n<${OUTPUT_TAG}>\n${output}\n</${OUTPUT_TAG}>` : record;
}

export function splitLedger(text: string): Rendered {
  return { record: text.replace(OUTPUT, ""), output: OUTPUT.exec(text)?.[1] ?? "" };
}
