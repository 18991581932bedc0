// Reads a history as events, in the words of the one client that wrote it.
import type { Event, Happened } from "../../compaction/ledger/events.ts";
import type { Reader } from "../../compaction/ledger/index.ts";
import type { CallPart, Entry, View } from "../../compaction/view.ts";
import type { Client } from "../client.ts";
import { callEvents, ownText } from "./calls.ts";
import { noticesIn } from "./notices.ts";
import { OWN_NOTICES, recordsIn } from "./own-text.ts";

/** The files in which agents keep a skill or a folder's rules. */
const RULES_FILE = /(?:^|\/)(?:SKILL|AGENTS|CLAUDE|GEMINI)(?:\.\w{1,10})?\.md$/;

function addedEvents(client: Client | undefined, text: string, place: "user" | "system"): Event[] {
  const notices = [...OWN_NOTICES, ...(client?.notices ?? [])].filter((notice) => notice.in.includes(place));
  const speaker = place === "user" ? "client" : "system";
  return noticesIn(text, notices, (rest) => [{ type: "said", speaker, text: rest }]);
}

/** The events of all in a message but its calls and results. A person's words come last, as one event. */
function messageEvents(client: Client | undefined, { role, parts, unasked }: View): Event[] {
  if (unasked)
    return parts.flatMap((part) =>
      part.type === "other" ? { type: "other", label: `${unasked}, which no call asked for`, output: part.text } : [],
    );
  const texts = (type: "text" | "injected"): string[] =>
    parts.flatMap((part) => (part.type === type && /\S/.test(part.text) ? [part.text] : []));
  if (role === "model") return texts("text").map((text) => ({ type: "said", speaker: "agent", text }));
  if (role === "system") return texts("text").flatMap((text) => addedEvents(client, text, "system"));
  // A system message that also carries a setting is never folded, but its text may name the working directory.
  if (role === "control") return messageEvents(client, { role: "system", parts }).filter(({ type }) => type !== "said");
  const added = texts("injected").flatMap((text) => addedEvents(client, text, "user"));
  if (role !== "user") return added;
  const text = texts("text").join("\n\n");
  // An image beside a result or a notice alone may be a tool's.
  const isOwn = !parts.some(({ type }) => type === "result") && (text !== "" || texts("injected").length === 0);
  const media = isOwn ? parts.filter(({ type }) => type === "media").length : 0;
  return text || media ? [...added, { type: "said", speaker: "user", text, ...(media > 0 && { media }) }] : added;
}

/** A call's events have the number of its result's item. `client` is undefined for an agent that is not known. */
export function* eventsOf(client: Client | undefined, entries: Iterable<Entry>): Generator<Happened> {
  const open = new Map<string, { call: CallPart; item: number }>();
  const records = new Set<string>();
  function* abandon(): Generator<Happened> {
    for (const { call, item } of open.values())
      for (const event of callEvents(client, call)) yield { ...event, item, via: "tool" };
    open.clear();
  }
  for (const { number: item, view } of entries) {
    for (const part of view.parts) {
      const call = part.type === "result" ? open.get(part.id)?.call : undefined;
      if (part.type !== "result" || !call) continue;
      open.delete(part.id);
      for (const event of callEvents(client, call, part, records)) yield { ...event, item, via: "tool" };
    }
    if (view.role === "user") yield* abandon();
    for (const id of recordsIn(view)) records.add(id);
    const role = view.role === "control" ? "system" : view.role;
    const via = role === "model" || role === "system" ? role : "user";
    for (const event of messageEvents(client, view)) yield { ...event, item, via };
    for (const part of view.parts) if (part.type === "call") open.set(part.id, { call: part, item });
  }
  yield* abandon();
}

export function readerFor(client: Client | undefined): Reader {
  return { events: (entries) => eventsOf(client, entries), rulesFile: RULES_FILE };
}

/** A quick test, which an item passes if one of its results has the words of a pointer of this client's. */
export function mayPoint(client: Client, view: () => View): boolean {
  const patterns = Object.values(client.tools ?? {}).flatMap(({ pointer }) => pointer?.pattern ?? []);
  const results = patterns.length > 0 ? view().parts.filter((part) => part.type === "result") : [];
  return results.some(({ text }) => patterns.some((pattern) => pattern.test(ownText(client, text))));
}
