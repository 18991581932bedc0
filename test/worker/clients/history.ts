// Small histories in Chat Completions, read as one client's events.
import type { Client } from "../../../src/clients/client.ts";
import { eventsOf } from "../../../src/clients/events/index.ts";
import { DIALECTS } from "../../../src/dialects/index.ts";
import { viewOf } from "../../../src/items/item.ts";

export function readerFor(client: Client) {
  const read = (...messages: any[]) => [
    ...eventsOf(
      client,
      messages.map((message, number) => ({ number, view: viewOf(DIALECTS.chat, message) })),
    ),
  ];
  return {
    /** The events of a call. A result that is an object is sent as JSON. */
    called: (name: string, args: object, result: string | object) =>
      read(
        {
          role: "assistant",
          tool_calls: [{ id: "c", type: "function", function: { name, arguments: JSON.stringify(args) } }],
        },
        { role: "tool", tool_call_id: "c", content: typeof result === "string" ? result : JSON.stringify(result) },
      ),
    told: (content: string, role = "user") => read({ role, content }),
  };
}

export const typed = (text: string) => ({ type: "said", speaker: "user", text });
