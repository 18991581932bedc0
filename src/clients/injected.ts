// Clients put their own text into user messages. Only the marks of the client that sent a message count in it.
import type { Part } from "../compaction/view.ts";
import type { Client } from "./client.ts";
import { CLIENTS } from "./index.ts";

/** The gateway's own text comes back in any client's messages. */
const OWN_TAGS = "foldgate_(?:checkpoint|record|gap|notification)|client_context";
const PREAMBLES = CLIENTS.flatMap(({ compaction }) => compaction?.preamble ?? []);

interface Marks {
  openings: string[];
  notice: RegExp;
  tag: RegExp;
}

const compiled = new Map<Client | undefined, Marks>();

function marksOf(client: Client | undefined): Marks {
  const { openings = [], notices = ["(?!)"], tags = "(?!)" } = client?.injected ?? {};
  const marks = compiled.get(client) ?? {
    openings: [...openings, ...(client?.compaction ? [client.compaction.preamble] : [])],
    notice: new RegExp(String.raw`\s*(?:${notices.join("|")})(?=[ \t\r]*(?:\n|$))`, "y"),
    tag: new RegExp(String.raw`\s*<(${OWN_TAGS}|${tags})(?: [^<>\n]{0,200})?>`, "y"),
  };
  compiled.set(client, marks);
  return marks;
}

/** Where the client's text that starts at `at` ends, or `at` when none starts there. */
function skipInjected(marks: Marks, text: string, at: number): number {
  const from = text.slice(at, at + 200).trimStart();
  if (marks.openings.some((opening) => from.startsWith(opening))) return text.length;
  marks.notice.lastIndex = at;
  return marks.notice.test(text) ? marks.notice.lastIndex : skipWrapped(marks, text, at);
}

/** The same for text between a client's tags. */
function skipWrapped(marks: Marks, text: string, at: number): number {
  marks.tag.lastIndex = at;
  const tag = marks.tag.exec(text)?.[1];
  const close = tag ? text.indexOf(`</${tag}>`, at) : -1;
  return tag && close >= 0 ? close + tag.length + 3 : at;
}

/** Where wrapped text starts that stands on lines of its own at the very end. */
function trailerStart(marks: Marks, text: string, from: number): number {
  const tag = /<\/([\w-]+)>\s*$/.exec(text.slice(-100))?.[1];
  const start = tag ? text.lastIndexOf(`\n<${tag}>`) : -1;
  return start > from && skipWrapped(marks, text, start) === text.trimEnd().length ? start : text.length;
}

/** A user message's text, as what a person typed and what the client added. */
export function splitInjected(client: Client | undefined, text: string): Part[] {
  const marks = marksOf(client);
  let start = 0;
  for (let next = skipInjected(marks, text, 0); next > start; next = skipInjected(marks, text, start)) start = next;
  let end = text.length;
  for (let next = trailerStart(marks, text, start); next < end; next = trailerStart(marks, text.slice(0, end), start))
    end = next;
  const typed = text.slice(start, end);
  const parts: Part[] = [
    { type: "injected", text: text.slice(0, start) },
    { type: "text", text: typed.length === text.length ? text : typed.trim() },
    { type: "injected", text: text.slice(end) },
  ];
  return parts.filter((part) => "text" in part && /\S/.test(part.text));
}

/** Whether a text begins as a summary that a client hands back does. Anyone can type that. */
export function hasSummaryPreamble(text: string): boolean {
  return PREAMBLES.some((preamble) => text.startsWith(preamble));
}
