// The summary of a part of a history comes back as ordinary items. What its record and its block held is carried on.
import { elementsIn, OUTPUT_TAG } from "../../compaction/checkpoint/elements.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Notice } from "../client.ts";

const BLOCK = `\n\n<${OUTPUT_TAG} checkpoint="cmp_`;
const OUTCOMES = ["failed", "refused", "stopped"] as const;

function loadedIn(text: string): Event[] {
  return elementsIn(text).flatMap(({ tag, attributes, body }) => {
    const name = tag === "foldgate_loaded" && /^ name="(.*)" source=/.exec(attributes)?.[1];
    return name ? { type: "loaded", name, text: body.trim() } : [];
  });
}

function recordEvents([text]: RegExpExecArray): Event[] {
  const summary = text.split(/<\/?foldgate_summary>/, 3)[1];
  const lines = elementsIn(text).flatMap(({ tag, attributes, body }): Event[] => {
    if (tag === "user" || tag === "agent") return [{ type: "said", speaker: tag, text: body }];
    const outcome = OUTCOMES.find((each) => attributes === ` ${each}`);
    // A record of format 1 has each call's output after it.
    const [label = "", output = ""] = body.split("\n→ ", 2);
    return tag === "tool" ? [{ type: "other", label, output, outcome }] : [];
  });
  const summarized: Event[] = summary ? [{ type: "said", speaker: "client", text: summary }] : [];
  return [
    { type: "touched" },
    ...summarized,
    ...loadedIn(text).filter(() => !text.includes('source="tool output"')),
    ...lines,
  ];
}

export const OWN_NOTICES: Notice[] = [
  {
    pattern: /^\s{0,8}<foldgate_(checkpoint|record)[ >][\s\S]*?(?:<\/foldgate_\1>|$)/,
    in: ["user"],
    events: recordEvents,
  },
  { pattern: /^<foldgate_gap>.*/, in: ["user"], events: () => [] },
];

/** A result without a block of the gateway's, and the skills and rules that the block held. */
export function splitBlock(text: string): [own: string, events: Event[]] {
  const at = text.indexOf(BLOCK);
  return at < 0 ? [text, []] : [text.slice(0, at), loadedIn(text.slice(at))];
}
