// A trace's verdict in words, for the command and the console alike. It imports nothing of the Worker's.
import type { Place, Verdict } from "./shapes.ts";

const PLACES: Record<Place, string> = {
  system: "the system prompt",
  tools: "the tool definitions",
  restored: "a tool result that was brought back",
  history: "the messages",
  head: "the opening messages",
  summary: "the summary",
  ledger: "the ledger",
  carrier: "the old step that stays with the checkpoint",
  pin: "a pin",
  reminder: "the reminder",
  request: "the request being worked on",
  tail: "the recent messages",
};

/** What a checkpoint itself did with the phrase. */
export const FATES = { seen: "Kept", lost: "Left out", not_yet: "Made before it" };

export function listPlaces(places: Place[]): string {
  return new Intl.ListFormat("en-GB").format(places.map((place) => PLACES[place]));
}

function finding({ status, parts, lost_at }: Verdict, nameOf: (checkpoint: string) => string): string {
  switch (status) {
    case "seen":
      return `The model sees it, in ${listPlaces(parts)}.`;
    case "lost":
      return `The model does not see it. These words were lost at ${nameOf(lost_at as string)}, though its summary may put it another way.`;
    case "removed":
      return "The model does not see it. No fold took it out: the client no longer sends it.";
    case "unsent":
      return "The model has not seen it yet. It came after the last request that went upstream.";
    case "absent":
      return "The phrase is neither in the last request nor in this thread's archive. Case and spacing are ignored, but the words must match: try fewer.";
    case "unknown":
      return "No request of this history has gone upstream yet.";
  }
}

/** `remedy` says how to pin text and rebuild, and `rebuild` how to do only that. */
export function describeVerdict(
  verdict: Verdict,
  words: { nameOf(checkpoint: string): string; remedy: string; rebuild: string },
): string {
  const { status, next, pinned, prompt_searched } = verdict;
  const sentences = [finding(verdict, words.nameOf)];
  if (status === "seen") {
    if (next?.seen === false)
      sentences.push(`${words.nameOf(next.checkpoint)} is prepared and leaves it out. Pin the text to keep it.`);
    return sentences.join(" ");
  }
  if (next?.seen)
    sentences.push(`${words.nameOf(next.checkpoint)} is prepared, and the model will see it once that is swapped in.`);
  else if (pinned) sentences.push(`It is pinned. ${words.rebuild}`);
  else if (status === "lost" || status === "removed") sentences.push(words.remedy);
  if (!prompt_searched && status !== "unknown")
    sentences.push("That request's system prompt and tools were not kept, and may hold it.");
  return sentences.join(" ");
}
