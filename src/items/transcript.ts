import { leadLength, type Outline, outlineOf } from "../compaction/decide/outline.ts";
import type { DataKeys } from "../sealing/cipher.ts";
import type { Item, Scope } from "./item.ts";
import { expand } from "./summary/expand.ts";
import { portionOf } from "./summary/portion.ts";

/** A request's items, with any summary item among them opened. */
export interface Transcript {
  scope: Scope;
  /** The leading system prompt, and all after it. */
  lead: Item[];
  history: Item[];
  outline: Outline;
  /** What a summary item for it stands for, as the client may send that again. */
  covered: Item[];
  /** It holds thinking that was made for the history from before a client's own compaction. */
  staleThinking: boolean;
  /** It is only the end of the client's history, which is to be summarized by itself. */
  portion?: true;
}

/** An agent that is handed another's summary item may put its own prompt and tools after that item. */
function withLeadFirst(items: Item[]): Item[] {
  const at = leadLength(items);
  if (items[at]?.facts.special !== "packed") return items;
  const end = at + 1 + leadLength(items.slice(at + 1));
  return [...items.slice(0, at), ...items.slice(at + 1, end), items[at] as Item, ...items.slice(end)];
}

/** `fieldTokens` are those of the system prompt and the tools, where they are no items. `isBorrowed` is as in `Sender`. */
export async function readTranscript(
  scope: Scope,
  keys: DataKeys,
  sent: Item[],
  fieldTokens: number,
  isBorrowed = false,
): Promise<Transcript> {
  const { items, restored, asText } = await expand(scope, keys, isBorrowed ? withLeadFirst(sent) : sent, {
    isBorrowed,
  });
  const lead = items.slice(0, leadLength(items));
  const history = items.slice(lead.length);
  const facts = history.map((item) => item.facts);
  const outline = outlineOf(
    facts,
    lead.reduce((all, item) => all + item.facts.tokens, fieldTokens),
  );
  // A stored history holds what came out of the last summary item, in place of that item.
  const covered = sent.slice(leadLength(sent)).concat(restored);
  return { scope, lead, history, outline, covered, staleThinking: asText && facts.some(({ thinking }) => thinking) };
}

/** The portion of a transcript that starts at the user's `words`. */
export async function readPortion(
  keys: DataKeys,
  { scope, history, outline }: Transcript,
  words: string,
): Promise<Transcript> {
  return { ...(await readTranscript(scope, keys, portionOf(scope, history, words), outline.fixed)), portion: true };
}
