// Reads a history as events, in the words of the one client that wrote it.
import type { Event, Happened } from "../../compaction/ledger/events.ts";
import type { CallPart, Entry, View } from "../../compaction/view.ts";
import type { Client } from "../client.ts";
import { callEvents } from "./calls.ts";
import { noticesIn } from "./notices.ts";

function addedEvents(client: Client | undefined, text: string, place: "user" | "system"): Event[] {
  const notices = client?.notices?.filter((notice) => notice.in.includes(place)) ?? [];
  const speaker = place === "user" ? "client" : "system";
  return noticesIn(text, notices, (rest) => [{ type: "said", speaker, text: rest }]);
}

/** The events of all in a message but its calls and results. A person's words come last, as one event. */
function messageEvents(client: Client | undefined, { role, parts }: View): Event[] {
  const texts = (type: "text" | "injected"): string[] =>
    parts.flatMap((part) => (part.type === type && /\S/.test(part.text) ? [part.text] : []));
  if (role === "model") return texts("text").map((text) => ({ type: "said", speaker: "agent", text }));
  if (role === "system") return texts("text").flatMap((text) => addedEvents(client, text, "system"));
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
      for (const event of callEvents(client, call, part)) yield { ...event, item, via: "tool" };
    }
    if (view.role === "user") yield* abandon();
    const via = view.role === "model" || view.role === "system" ? view.role : "user";
    for (const event of messageEvents(client, view)) yield { ...event, item, via };
    for (const part of view.parts) if (part.type === "call") open.set(part.id, { call: part, item });
  }
  yield* abandon();
}
