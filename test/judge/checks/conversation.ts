// Who said what, each answer with its question, and the order of all that the request keeps.
import type { Line } from "../block.ts";
import type { Hearing } from "../hearing.ts";
import type { Item } from "../history.ts";
import { isPartOf, quotes } from "../quote.ts";
import { SAYINGS } from "../random.ts";
import { checkCall } from "./calls.ts";
import { changes, namesIn } from "./lists.ts";

/** One thing that the model reads, whole or as an element. */
interface Step {
  at: number;
  source: string;
  /** The question that the step asks, and those that its words answer. */
  asks?: string;
  answers?: string[];
  /** The files that the step says were changed. */
  changed?: string[];
  isNotice?: boolean;
}

/** The questions and answers in which an item has a part. */
function pairsOf(items: Item[], at: number): [question: string, answer: string][] {
  const typed = [at, at - 1]
    .filter((i) => items[i]?.asks)
    .map((i) => [items[i].words, items[i + 1].words] as [string, string]);
  return [...typed, ...(items[at]?.calls ?? []).flatMap(({ answers = [] }) => answers)];
}

function wholeStep({ history }: Hearing, at: number): Step {
  const { role, words, calls } = history.items[at];
  const step = { at, source: `(whole) ${words ?? calls?.[0].result}` };
  // A call that stands whole has its question and its answer together, unless the call is XML.
  const pairs = calls && !history.client.writesXml ? [] : pairsOf(history.items, at);
  if (pairs.length === 0) return step;
  return role === "assistant" ? { ...step, asks: pairs[0][0] } : { ...step, answers: [pairs[0][0]] };
}

function spokenStep(hearing: Hearing, { tag, body, source }: Line, number: string): Step {
  const { items } = hearing.history;
  const word = body.match(SAYINGS)?.[0];
  const owner = word ? items.findIndex(({ words }) => words?.includes(word)) : -1;
  const isMisnumbered = owner >= 0 && owner !== hearing.at(number);
  // A misnumbered message is then judged as the message that it is.
  const at = isMisnumbered ? owner : hearing.at(number);
  const { role, words, calls = [] } = items[at] ?? {};
  const pairs = pairsOf(items, at);
  const numbering = isMisnumbered && "the item has another number";
  if (tag === "user") {
    const answers =
      role === "assistant" ? [] : pairs.filter(([, answer]) => quotes(body, answer)).map(([question]) => question);
    const said = role === "user" ? [words] : role === "tool" ? calls.map((call) => call.words) : [];
    const isTrue = answers.length > 0 || said.some((text) => quotes(body, text));
    hearing.rule("words", source, isTrue ? numbering : "not what the user said", [said, pairs]);
    return { at, source, answers };
  }
  // A question may have its options after it.
  const asks = pairs.find(
    ([question]) => quotes(body, question) || (body.startsWith(question) && body.match(SAYINGS)?.length === 1),
  )?.[0];
  const said = [role === "assistant" ? words : undefined, ...calls.flatMap(({ reply, plan }) => [reply, plan])];
  hearing.rule(
    "words",
    source,
    asks || said.some((text) => quotes(body, text)) ? numbering : "not what the agent said",
    said,
  );
  return { at, source, asks };
}

function noticeStep(hearing: Hearing, { tag, body, source }: Line, number: string): Step {
  const at = hearing.at(number);
  const missing = /^(\d+) of the user's messages up to here (?:is|are) left out\./.exec(body)?.[1];
  if (missing) {
    const said = hearing.history.items
      .slice(0, at + 1)
      .flatMap(({ role, words, calls = [] }) =>
        role === "tool"
          ? calls.flatMap((call) => call.answers?.map(([, answer]) => answer) ?? call.words ?? [])
          : (role === "user" && words) || [],
      );
    hearing.rule("words", source, Number(missing) > said.length && "the user said less", said.length);
    return { at, source, isNotice: true };
  }
  // A number that the history lacks belongs to context that the client resent with a summary item.
  const items = at < 0 ? hearing.history.items : [hearing.history.items[at]];
  const texts = items.flatMap(({ role, notice, calls = [] }) =>
    tag === "system" && role !== "system" ? [] : [notice, ...calls.map(({ addition }) => addition)],
  );
  // What was loaded may have a heading of its notice as a label.
  const bare = (text: string) => (tag === "foldgate_loaded" ? text.replaceAll(":", "") : text);
  const isTrue = texts.some((text) => text && isPartOf(bare(body), bare(text)));
  hearing.rule("words", source, !isTrue && `not what the ${tag === "system" ? "system" : "client"} said`, texts[0]);
  return { at, source, isNotice: true };
}

function elementStep(hearing: Hearing, line: Line): Step | undefined {
  if (line.tag === "tool") {
    const call = checkCall(hearing, line);
    if (!call) return undefined;
    const changed =
      call.deeds.length > 0 ? namesIn(/^Changed (?:since item \d+: )?(.+)$/.exec(call.head)?.[1]) : undefined;
    return { at: hearing.at(call.number), source: line.source, changed };
  }
  const number = /^item=(\d+)$/.exec(line.attributes)?.[1];
  if (number) return (line.tag === "user" || line.tag === "agent" ? spokenStep : noticeStep)(hearing, line, number);
  hearing.unparsed(line);
}

function stepsOf(hearing: Hearing) {
  const steps: Step[] = [];
  for (const part of hearing.layout.parts) {
    if ("lines" in part) {
      const lines = part.lines.filter(({ section }) => section === "conversation");
      steps.push(...lines.flatMap((line) => elementStep(hearing, line) ?? []));
      continue;
    }
    const at = part.candidates.find((each) => each > (steps.at(-1)?.at ?? -1)) ?? (part.candidates.at(-1) as number);
    const step = wholeStep(hearing, at);
    const { role } = hearing.history.items[at];
    if (role !== "tool") hearing.rule("role", step.source, role !== part.role && "a message has another role", role);
    steps.push(step);
  }
  return steps.filter(({ at }) => at >= 0);
}

export function checkConversation(hearing: Hearing) {
  for (const line of hearing.lines("loaded")) {
    const number = /^item=(\d+) /.exec(line.attributes)?.[1];
    if (number) noticeStep(hearing, line, number);
    else hearing.unparsed(line);
  }
  const all = stepsOf(hearing);
  for (const [i, { at, source, changed = [] }] of all.entries()) {
    const [before, after] = [all[i - 1], all[i + 1]];
    if (before) hearing.rule("order", source, at < before.at && "it stands after something later", before.source);
    // One element may stand for several edits, between its neighbours.
    const calls = hearing.layout.folded.filter(
      (call) => call.at === at || (call.at >= (before?.at ?? -1) && call.at <= (after?.at ?? Infinity)),
    );
    for (const name of changed)
      hearing.rule("file changed", source, !changes(hearing, calls, name) && "the call did not change it", name);
  }
  const steps = all.filter(({ isNotice }) => !isNotice);
  for (const [i, { source, asks, answers }] of steps.entries()) {
    const [before, after] = [steps[i - 1], steps[i + 1]];
    if (asks && !after?.answers?.includes(asks))
      hearing.rule("answer", source, "a question without its answer", after?.source);
    if (answers?.length)
      hearing.rule(
        "answer",
        source,
        !answers.includes(before?.asks ?? "") && "an answer without its question",
        answers,
      );
  }
}
