// A history's events, for a client whose profile has a view of its own.
import type { Client } from "../../../src/clients/client.ts";
import { eventsOf } from "../../../src/clients/events/index.ts";
import { splitInjected } from "../../../src/clients/injected.ts";
import type { View } from "../../../src/compaction/view.ts";
import { DIALECTS } from "../../../src/dialects/index.ts";

export function viewed(client: Client, dialect: keyof typeof DIALECTS, message: any): View {
  const view = client.view?.(DIALECTS[dialect].view(message)) as View;
  if (view.role !== "user") return view;
  return { ...view, parts: view.parts.flatMap((part) => (part.type === "text" ? splitInjected(part.text) : part)) };
}

/** Without the events that only keep track of results for pointers, unless `all` is set. */
export function eventsIn(client: Client, dialect: keyof typeof DIALECTS, messages: any[], all = false): any[] {
  const entries = messages.map((message, number) => ({ number, view: viewed(client, dialect, message) }));
  return [...eventsOf(client, entries)].filter(({ type }) => all || type !== "shown");
}
