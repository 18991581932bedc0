// Finds a client's notices in the text that it has added to a message or a result.
import type { Event } from "../../compaction/ledger/events.ts";
import type { Notice } from "../client.ts";

/** A text may be made of nothing but marks, and no ledger holds more than these. */
const MOST_NOTICES = 200;
const TAG = /<\/?[\w-]{1,40}>/g;

const searching = new WeakMap<Notice, RegExp>();

function find(notice: Notice, text: string, from: number): RegExpExecArray | null {
  const pattern = searching.get(notice) ?? new RegExp(notice.pattern.source, `${notice.pattern.flags}g`);
  searching.set(notice, pattern);
  pattern.lastIndex = from;
  return pattern.exec(text);
}

/** The events of each notice, in order. A notice within another is part of that one's text. `quote` gets what lies between. */
export function noticesIn(text: string, notices: Notice[], quote: (text: string) => Event[]): Event[] {
  const events: Event[] = [];
  // The tags that stood around a notice say nothing by themselves.
  const between = (rest: string): Event[] => (/\S/.test(rest.replace(TAG, "")) ? quote(rest.trim()) : []);
  let at = 0;
  let found = notices.map((notice) => ({ notice, match: find(notice, text, 0) }));
  for (let count = 0; count < MOST_NOTICES; count++) {
    found = found
      .map(({ notice, match }) => ({ notice, match: match && match.index < at ? find(notice, text, at) : match }))
      .filter(({ match }) => match?.[0]);
    const [first] = found.toSorted((a, b) => (a.match?.index ?? 0) - (b.match?.index ?? 0));
    if (!first?.match) break;
    events.push(...between(text.slice(at, first.match.index)), ...first.notice.events(first.match));
    at = first.match.index + first.match[0].length;
  }
  return [...events, ...(at === 0 ? quote(text) : between(text.slice(at)))];
}
