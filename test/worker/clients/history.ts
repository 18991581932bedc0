// Histories as the gateway reads them, in the wording of one client or of none.
import type { Client } from "../../../src/clients/client.ts";
import { eventsOf } from "../../../src/clients/events/index.ts";
import { DIALECTS } from "../../../src/dialects/index.ts";
import { viewOf } from "../../../src/items/item.ts";
import type { Dialect } from "../../support/upstream/index.ts";

export function entriesIn(client: Client | undefined, dialect: Dialect, items: any[]) {
  return items.map((item, number) => ({ number, view: viewOf({ dialect: DIALECTS[dialect], client }, item) }));
}

export function eventsIn(client: Client | undefined, dialect: Dialect, items: any[]): any[] {
  return [...eventsOf(client, entriesIn(client, dialect, items))];
}

/** A call and its result in Chat Completions. Arguments and a result that are no strings are sent as JSON. */
export function chatStep(name: string, args: unknown, result: unknown) {
  const [input, content] = [args, result].map((each) => (typeof each === "string" ? each : JSON.stringify(each)));
  return [
    { role: "assistant", tool_calls: [{ id: "c", type: "function", function: { name, arguments: input } }] },
    { role: "tool", tool_call_id: "c", content },
  ];
}

/** The events of one call, and of one message. */
export function eventsFrom(client: Client | undefined) {
  return {
    called: (name: string, args: object, result: unknown) => eventsIn(client, "chat", chatStep(name, args, result)),
    told: (content: string, role = "user") => eventsIn(client, "chat", [{ role, content }]),
  };
}

export const typed = (text: string) => ({ type: "said", speaker: "user", text });
