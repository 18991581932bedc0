// What is kept stands in the order in which it happened, and what a tool said is sent only as a tool's result.
import { passagesOf } from "../../support/passages.ts";
import { type History, type Item, marksIn, marksOf } from "./history.ts";
import { brief, must } from "./promises.ts";
import { BLOCK, isRecord, requestIn, resultsIn, same, textOf } from "./shape.ts";

const ELEMENT = /<(user|system|agent|tool) item=(\d+)[^>]*>(.*?)<\/\1>/gs;
const STEPS_AFTER = /### The steps after this call\n.*?(?=\n\n### |$)/s;

/** Something that the model reads, and the indexes of the true items that it may stand for. */
type Piece = { what: unknown; indexes: number[] };

/** The indexes of the true items that a kept item may be. */
export function originsOf(truth: Item[], json: any): number[] {
  const [result] = resultsIn(json);
  const isOrigin = (item: Item) =>
    result
      ? item.kind === "result" && resultsIn(item.json)[0].id === result.id
      : same(item.kind === "user" ? requestIn(item) : item.json, json);
  return truth.flatMap((item, index) => (isOrigin(item) ? index : []));
}

/** A call has the number of its result. */
function answerTo(truth: Item[], index: number, mark: string) {
  const { json } = truth[index];
  const call = [json.tool_calls ?? json.content ?? json].flat().find((each) => marksIn(each).includes(mark));
  return truth.findIndex((item) => resultsIn(item.json).some(({ id }) => id === (call.call_id ?? call.id)));
}

/** The elements of a text, each with the true item whose mark it has. */
function elementsIn(truth: Item[], text: string) {
  return [...text.matchAll(ELEMENT)].flatMap(([what, tag, number, body]) => {
    const mark = marksIn(body).find((each) => each !== "zq0mark");
    const index = truth.findIndex((item) => marksOf([item]).includes(mark as string));
    if (index < 0) return [];
    const isCall = tag === "tool" && truth[index].kind === "reply";
    return { what, tag, number: Number(number), index: isCall ? answerTo(truth, index, mark as string) : index };
  });
}

/** `kept` is the checkpoint and all between it and the tail, which starts at the true item `cut`. */
export function checkOrder({ truth }: History, kept: any[], cut: number) {
  // A system message may stand neither within the carrier's turn nor before the head's, so only its number counts.
  const spoken = (text: string): Piece[] =>
    elementsIn(truth, text).flatMap(({ what, tag, index }) => (tag === "system" ? [] : { what, indexes: [index] }));
  const pieces = kept.flatMap((json): Piece[] => {
    if (isRecord(json)) return spoken(textOf(json));
    const block = BLOCK.exec(resultsIn(json).at(-1)?.text ?? "")?.[0] ?? "";
    return [{ what: json, indexes: originsOf(truth, json) }, ...spoken(STEPS_AFTER.exec(block)?.[0] ?? "")];
  });
  let next: { what: unknown; index: number } = { what: "the tail", index: cut - 1 };
  for (const { what, indexes } of pieces.toReversed()) {
    const index = indexes.findLast((each) => each <= next.index);
    must("ordered", index !== undefined, () => `${brief(what)} stands before ${brief(next.what)}, which came earlier`);
    next = { what, index };
  }
}

/** Each item has the number that it had as it came, whatever summary items have kept it since. */
export function checkNumbers({ truth, packed = [] }: History, text: string) {
  const prompt = truth.findIndex(({ kind }) => kind !== "system" && kind !== "control");
  // A summary item that folds nothing takes a number itself.
  const most = packed.some(({ checkpoint }) => !checkpoint) ? 1 : 0;
  for (const { what, number, index } of elementsIn(truth, text)) {
    const shift = number - (index - prompt + 1);
    must("ordered", shift >= 0 && shift <= most, () => `item ${number - shift} has another number in ${brief(what)}`);
  }
}

export function checkRoles({ truth }: History, sent: any[]) {
  const fromTools = new Set(
    truth.flatMap(({ json }) => resultsIn(json).flatMap(({ text }) => marksIn(text.slice(0, 40)))),
  );
  for (const { role, text } of passagesOf(sent)) {
    const mark = role === "tool" ? undefined : marksIn(text).find((each) => fromTools.has(each));
    must("roles", !mark, `${mark} came in a tool's result, and is sent in the role ${role}`);
  }
}
