// The summary of a part of a history comes back as ordinary items. What its record and its block held is carried on.
import { elementsIn, OUTPUT_TAG } from "../../compaction/checkpoint/elements.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { View } from "../../compaction/view.ts";
import type { Notice } from "../client.ts";

const BLOCK = `\n\n<${OUTPUT_TAG} checkpoint="`;
const RECORD = /<foldgate_checkpoint id="(cmp_\w{32})">/g;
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

/** The ids of the checkpoints whose records stand in a user message. */
export function recordsIn({ role, parts }: View): string[] {
  const texts = parts.flatMap((part) => (role === "user" && part.type === "injected" ? part.text : []));
  return texts.flatMap((text) => Array.from(text.matchAll(RECORD), ([, id = ""]) => id));
}

export function seemsToHaveBlock(text: string): boolean {
  return text.includes(BLOCK);
}

/**
 * A result without its block, and the skills and rules that the block held. A page can imitate a block, so only the block
 * of one of these `records` counts.
 */
export function splitBlock(text: string, records: ReadonlySet<string>): [own: string, events: Event[]] {
  const at = text.indexOf(BLOCK);
  const isOwn = at >= 0 && records.has(text.slice(at + BLOCK.length, text.indexOf('"', at + BLOCK.length)));
  return isOwn ? [text.slice(0, at), loadedIn(text.slice(at))] : [text, []];
}
