import { Buffer } from "node:buffer";
import { fieldsOf, sliceWhole } from "../base/text.ts";
import type { Part, View } from "./view.ts";

/** Some clients cut the middle out of a tool result of more than 10 kB. */
const PAGE_BYTES = 8_000;
/** A name is repeated before each value under it, so the value of a longer one stays JSON. */
const LONGEST_NAME = 200;

/** A part of an item as recall searches and shows it. */
export interface Passage {
  /** Whose words these are, such as "user" or "tool result". */
  source: string;
  text: string;
}

/** Arguments as `name: value` lines with strings unescaped, so that code in them reads as code. */
function argumentLines(value: unknown, name: string, depth: number): string[] {
  if (typeof value === "string") return [`${name}:${value.includes("\n") ? "\n" : " "}${value}`];
  const opens = typeof value === "object" && value !== null && depth < 8 && name.length <= LONGEST_NAME;
  const fields = opens ? Object.entries(value) : [];
  if (fields.length === 0) return [`${name}: ${JSON.stringify(value)}`];
  return fields.flatMap(([key, field]) => argumentLines(field, name ? `${name}.${key}` : key, depth + 1));
}

function passage(part: Part, role: View["role"]): Passage {
  switch (part.type) {
    case "text":
      return { source: role === "model" ? "assistant" : role, text: part.text };
    case "call": {
      const fields = fieldsOf(part.input);
      const text = fields && Object.keys(fields).length > 0 ? argumentLines(fields, "", 0).join("\n") : part.input;
      return { source: "tool call", text: `${part.name}\n${text}` };
    }
    case "result":
      return { source: "tool result", text: part.text };
    case "injected":
      return { source: "client", text: part.text };
    case "reasoning":
      return { source: "reasoning", text: part.text };
    case "media":
      return { source: part.kind, text: part.url.startsWith("data:") ? "" : part.url };
    case "other":
      return { source: "other", text: part.text };
  }
}

export function passagesOf(view: View): Passage[] {
  return view.parts.map((part) => passage(part, view.role));
}

/** The passages of an item, in pages of about `PAGE_BYTES`. Joined, a passage's pieces are its exact text. */
export function pagesOf(view: View): Passage[][] {
  const pages: Passage[][] = [[]];
  let room = PAGE_BYTES;
  for (const { source, text } of passagesOf(view)) {
    const bytesEach = Buffer.byteLength(text) / text.length || 1;
    let at = 0;
    do {
      if (room < bytesEach * 2) {
        pages.push([]);
        room = PAGE_BYTES;
      }
      const piece = sliceWhole(text, at, at + Math.floor(room / bytesEach));
      pages.at(-1)?.push({ source, text: piece });
      at += piece.length;
      room -= piece.length * bytesEach;
    } while (at < text.length);
  }
  return pages;
}
