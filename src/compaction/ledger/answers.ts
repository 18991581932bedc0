// What a person says through a tool. Any output can imitate the marks, so an answer counts only in the result of a call
// that asks a person, and a reason only where the client's own words open the result.
import { asObject, asString, isObject, type Json } from "../../base/json.ts";
import { clip, fieldsOf, strings } from "../../base/text.ts";
import type { Action, Answer, Question } from "./schema.ts";

const ASKS = /(?<!t)ask|question|input|clarif|feedback|confirm|approv/i;
const PERSON = /user|human|clarif|follow_?up/i;
/** Such a tool may also ask a search engine or a model, but then it takes more than a question. */
const PLAIN_NAME = /^(?:ask|(?:ask_?)?question(?:s|naire)?)$/i;
const QUESTION_KEY = /question|option|choice|header|title|multi|context|timeout/i;
/** Tools by which an agent hands over its turn. The person's next message comes back as their result. */
const HANDS_OVER = /(?:respond|completion)$/i;
const MAX_QUESTIONS = 10;

/** What a client writes in place of a whole result, and in place of one answer. */
const NO_RESULT =
  /^(?:<tool_use_error>|error:|aborted by user|[a-z]+_\w+ (?:is unavailable|was cancell?ed)|(?:the )?user (?:cancell?ed|declined|denied|dismissed|did not|doesn't want|rejected))/i;
const NO_ANSWER = /^(?:\[[^\]]{0,40}(?:no user|user did not)|the user did not (?:provide a )?respon|unanswered$)/i;
const OPENING = /^(?:the )?user (?:selected|wrote|answered|responded): /i;
const CLOSING = /\. (?:You can now continue with|Read the answers carefully)[^.]{0,300}\./;
const WRAPPED = /^[^<]{0,300}<(answer|feedback|user_message)>\n?([\s\S]*?)\n?<\/\1>/;

/** The first group of each is the person's words. */
const REMARKS: [Answer["via"], RegExp][] = [
  [
    "rejection",
    /^(?:the user doesn't want to|permission for this tool use was denied).{0,400}?the user said:\s([\s\S]*)/i,
  ],
  ["rejection", /^(?:error: )?the user rejected .{0,100}?feedback: ([\s\S]*)/i],
  ["rejection", /^(?:the )?user (?:denied|rejected)[^<]{0,400}<feedback>\n?([\s\S]*?)\n?<\/feedback>/i],
  ["rejection", /^blocked: .{0,200}?reason given by the user: "([\s\S]*)"\./i],
  ["comment", /^the user (?:provided|approved)[^<]{0,200}<feedback>\n?([\s\S]*?)\n?<\/feedback>/i],
  [
    "comment",
    /^command is still running[\s\S]*?\nthe user provided the following feedback:\n<feedback>\n([\s\S]*?)(?:\n<\/feedback>|$)/i,
  ],
];

function readQuestion(entry: unknown): Question[] {
  const fields = isObject(entry) ? entry : { question: entry };
  const [text] = strings([fields.question, fields.prompt, fields.message, fields.query, fields.text]);
  if (!text) return [];
  const offered = [fields.options ?? fields.choices].flat();
  const options = strings(offered.map((option) => (isObject(option) ? option.label : option))).join(" | ");
  const id = clip(asString(fields.id), 100);
  return [{ text: clip(text, 1_000), ...(id && { id }), ...(options && { options: clip(options, 300) }) }];
}

/** The questions that a call puts to a person, if it does. */
export function readQuestions(name: string, fields: Json): Question[] {
  if (HANDS_OVER.test(name)) {
    return readQuestion(fields.response ?? fields.result).map((question) => ({ ...question, wrapped: true }));
  }
  const asks = PLAIN_NAME.test(name)
    ? Object.keys(fields).every((key) => QUESTION_KEY.test(key))
    : ASKS.test(name) && PERSON.test(name);
  if (!asks) return [];
  return [fields.questions ?? fields].flat().slice(0, MAX_QUESTIONS).flatMap(readQuestion);
}

/** From a result that is a JSON object: one answer, or one under each question's id, text or position. */
function answersInFields(questions: Question[], fields: Json): string[] | undefined {
  const all = fields.answers ?? fields.responses;
  const wordsOf = (value: unknown): unknown => {
    if (!isObject(value)) return value;
    return value.user_response ?? value.answers ?? value.answer ?? value.response;
  };
  if (!isObject(all) && (!Array.isArray(all) || questions.length === 1)) {
    const words = strings([wordsOf(fields)].flat().flatMap(wordsOf));
    return words.length > 0 || fields.error ? [words.join("\n")] : undefined;
  }
  const answers = questions.map(({ id, text }, at) =>
    strings(wordsOf(Array.isArray(all) ? all[at] : (asObject(all)[id ?? text] ?? asObject(all)[text]))).join("\n"),
  );
  return answers.some(Boolean) || Object.keys(all).length === 0 ? answers : undefined;
}

/** From a result that lists `"question"="answer"`. Nothing in it is escaped, so only the questions tell where one ends. */
function answersInPairs(questions: Question[], text: string): string[] | undefined {
  const marks = questions.map((question) => `"${question.text}"=`);
  const starts = marks.map((mark) => text.indexOf(mark));
  if (starts.includes(-1)) return undefined;
  return marks.map((mark, at) => {
    const from = (starts[at] as number) + mark.length;
    const words = text.slice(from, Math.min(...starts.filter((start) => start >= from)));
    return words
      .replace(CLOSING, "")
      .replace(/, $/, "")
      .replace(/^"([\s\S]*)"$/, "$1");
  });
}

function asked({ text, options }: Question): string {
  return options ? `${text} (options: ${options})` : text;
}

/** Each question with its answer. A result of an unknown shape is kept whole, as the answer to them all. */
function pairs(questions: Question[], text: string): [question: string, words: string][] {
  const all = questions.map(asked);
  const wrapped = WRAPPED.exec(text)?.[2];
  if (questions[0]?.wrapped) return [[all.join(" "), wrapped ?? ""]];
  const fields = fieldsOf(text);
  const each = fields ? answersInFields(questions, fields) : answersInPairs(questions, text);
  if (each?.length === questions.length) return each.map((words, at) => [all[at] as string, words]);
  return [[all.join(" "), each?.[0] ?? (fields ? text : (wrapped ?? text.replace(OPENING, "")))]];
}

/** What a result gives as a person's words about its call. */
export function readAnswers(call: Action, result: { text: string; failed: boolean }): Omit<Answer, "item">[] {
  const { questions = [] } = call;
  const text = result.text.trim();
  const fields = text.includes('"error"') ? fieldsOf(text) : undefined;
  for (const [via, pattern] of REMARKS) {
    const words = pattern.exec(asString(fields?.error) || text)?.[1];
    if (words) return [{ via, to: questions.map(asked).join(" ") || (call.label ?? call.command ?? ""), text: words }];
  }
  if (questions.length === 0 || result.failed || NO_RESULT.test(text)) return [];
  return pairs(questions, text)
    .filter(([, words]) => words && !NO_ANSWER.test(words))
    .map(([to, words]) => ({ via: "answer", to, text: words }));
}
