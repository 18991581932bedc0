/** The dialect-free view of an item: all that compaction knows of it. */
export interface View {
  role: Role;
  parts: Part[];
  /** The names of the deferred tools that it loads. */
  loads?: string[];
  /** The name of a result that answers no call, such as the objective of a goal. A later one of that name supersedes it. */
  unasked?: string;
}

/**
 * `system` is a system or developer message. `user` may hold tool results beside the user's words. `model` is any piece
 * of a reply. `control` is never folded: tool definitions, settings, another provider's compaction item.
 */
export type Role = "system" | "user" | "model" | "tool" | "control" | "checkpoint";

/** `input` is the arguments as sent: JSON text, or free text for a custom tool. */
export type CallPart = { type: "call"; id: string; name: string; input: string };

export type ResultPart = {
  type: "result";
  id: string;
  text: string;
  /** These two are set only where the wire format says so. */
  failed: boolean;
  passed?: boolean;
  /** The archived text, where a placeholder has replaced it. */
  original?: string;
  /** Where the text came as several blocks, their lengths. A line break joins each to the next. */
  lengths?: number[];
  /** The provider gives this result a fixed form, such as a screenshot, so no text can be added to it. */
  isStructured?: boolean;
};

export type Part =
  /** Said by the item's role. In a `user` item, a person typed it. */
  | { type: "text"; text: string }
  /** In a `user` item, but put there by the client: project rules, reminders, notices, command output. */
  | { type: "injected"; text: string }
  | CallPart
  | ResultPart
  | { type: "reasoning"; text: string }
  /** An image or a file. `url` is a data URL, an address, or empty when the provider holds it. */
  | { type: "media"; kind: "image" | "file"; url: string }
  /** Anything else, as text under its wire type. It is never the user's words. */
  | { type: "other"; label: string; text: string };

/** An item with its number in the thread, by which recall fetches it. */
export interface Entry {
  number: number;
  view: View;
}
