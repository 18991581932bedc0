import { tryParse } from "../base/json.ts";
import { estimateTokens } from "../compaction/tokens.ts";
import { isRefusalText } from "./refusal.ts";

/** Models overshoot a word count. Past this many times its budget a summary is refused. */
export const OVERSHOOT = 3;

/** A model's own tool-call syntax, leaked into its text. */
const CALL_MARKUP =
  /<\/?[｜|]|<\/?(?:\w+:)?(?:tool_calls?|tool_use|function_calls?|invoke)\b|<function=|\[TOOL_CALLS]/i;
/** Prose before such markup is a summary that mentions it only if there is this much of it. */
const PROSE_BEFORE_MARKUP = 300;

export type Verdict = { summary: string } | { rejected: "empty" | "cut_off" | "oversized" | "markup" | "refusal" };

export function checkSummary(reply: string, finished: boolean, budget: number): Verdict {
  const thought = reply.trimStart().startsWith("<think>") ? reply.indexOf("</think>") : undefined;
  if (!finished || thought === -1) return { rejected: "cut_off" };
  const answer = reply.slice(thought === undefined ? 0 : thought + "</think>".length).trim();
  const summary = (/^<(summary|notes)>(.*)<\/\1>$/s.exec(answer)?.[2] ?? answer).trim();
  if (summary === "") return { rejected: "empty" };
  if (estimateTokens(summary) > budget * OVERSHOOT) return { rejected: "oversized" };
  if (isRefusalText(summary)) return { rejected: "refusal" };
  const markup = summary.replace(/`[^`\n]+`/g, "").search(CALL_MARKUP);
  const unfenced = summary.replace(/^```\w*|```$/g, "");
  const letters = unfenced.replace(/<[^<>]*>/g, "").replace(/[^\p{L}\p{N}]/gu, "").length;
  const isData = typeof tryParse(unfenced) === "object";
  return letters < 5 || isData || (markup >= 0 && markup < PROSE_BEFORE_MARKUP) ? { rejected: "markup" } : { summary };
}
