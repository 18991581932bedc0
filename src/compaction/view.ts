/** The dialect-free view of an item: all that compaction knows of it. */
export interface View {
  role: Role;
  parts: Part[];
  /** The names of the deferred tools that it loads. */
  loads?: string[];
}

/** A skill's body or a folder's rules, within a part's text. A client sends these once, and takes them to stay in force. */
export interface Standing {
  /** The same for each version of it. */
  name: string;
  text: string;
  /** It first came as a tool's output, whatever holds it now. */
  wasOutput?: boolean;
}

/**
 * `system` is a system or developer message. `user` may hold tool results beside the user's words. `model` is any piece
 * of a reply. `control` is never folded: tool definitions, settings, another provider's compaction item.
 */
export type Role = "system" | "user" | "model" | "tool" | "control" | "checkpoint";

export type Part =
  /** Said by the item's role. In a `user` item, a person typed it. */
  | { type: "text"; text: string; standing?: Standing[] }
  /** In a `user` item, but put there by the client: project rules, reminders, notices, command output. */
  | { type: "injected"; text: string; standing?: Standing[] }
  /** `input` is the arguments as sent: JSON text, or free text for a custom tool. `rules` is a file of rules that it names. */
  | { type: "call"; id: string; name: string; input: string; rules?: string }
  /** `failed` is set only where the wire format says so. `original` is the archived text, where a placeholder has replaced it. */
  | { type: "result"; id: string; text: string; failed: boolean; original?: string; standing?: Standing[] }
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

export type CallPart = Extract<Part, { type: "call" }>;
export type ResultPart = Extract<Part, { type: "result" }>;
