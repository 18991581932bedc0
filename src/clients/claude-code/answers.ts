// Claude Code's tool for asking the user.

import { asObjects, asString } from "../../base/json.ts";
import type { Event } from "../../compaction/ledger/events.ts";
import type { Tool } from "../client.ts";
import { withOptions } from "../tools.ts";

const OPENING = /^(?:User has answered your questions|Your questions have been answered|The user answered): /;
const CLOSING = /\. (?:You can now continue with|Read the answers carefully)[^.]{0,300}\.(?=\n\n<system-reminder>|$)/;
/** An option's preview is the model's own text. Any notes after it are the user's. */
const PREVIEW = /" selected preview:\n[\s\S]*?(?= (?:user )?notes: |$)/;
const MOST_QUESTIONS = 10;

export const askUserQuestion: Tool = {
  params: ["questions"],
  // The result lists `"question"="answer"` and escapes nothing, so only the next question tells where an answer ends.
  events(args, { text, failed }) {
    if (failed || !OPENING.test(text)) return undefined;
    const list = text.split(CLOSING, 1)[0] as string;
    const found = asObjects(args.questions)
      .slice(0, MOST_QUESTIONS)
      .map((question) => ({ question, mark: `"${asString(question.question)}"=` }))
      .map((each) => ({ ...each, at: list.indexOf(each.mark) }))
      .filter(({ at }) => at >= 0)
      .sort((a, b) => a.at - b.at);
    const events = found.map(({ question, mark, at }, index): Event => {
      const next = found[index + 1];
      const words = list.slice(at + mark.length, next && next.at - ", ".length).replace(PREVIEW, '"');
      return {
        type: "answered",
        question: withOptions(question.question, question.options),
        text: words.replace(/^"([\s\S]*)"$/, "$1"),
      };
    });
    return events.length > 0 ? events : undefined;
  },
};
