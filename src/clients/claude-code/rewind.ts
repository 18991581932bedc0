// Claude Code's "Summarize from here" sends the whole history, and says only in its prompt which end to summarize.
import { tryParse } from "../../base/json.ts";

const RECENT_PORTION = "summary of the RECENT portion of the conversation";
const START = /^The recent portion starts where the user first wrote (".*") or, if you cannot find that/m;

/** The words with which the portion starts: empty where none are given, undefined when all is to be summarized. */
export function portionStart(prompt: string): string | undefined {
  if (!prompt.slice(0, 1_000).includes(RECENT_PORTION)) return undefined;
  const quoted = START.exec(prompt)?.[1] ?? "";
  return String(tryParse(quoted) ?? quoted.slice(1, -1)).replace(/(?:…|\.\.\.)$/, "");
}
