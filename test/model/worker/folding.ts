// Whether a request is the true history, whole or validly folded.
import { type History, type Item, marksIn, marksOf } from "./history.ts";
import { checkNumbers, checkOrder, checkRoles, originsOf } from "./order.ts";
import { brief, type Folding, must } from "./promises.ts";
import { BLOCK, isCheckpoint, isRecord, parted, requestIn, resultsIn, same, textOf, withHeadWhole } from "./shape.ts";

const GAP = /\n\[Foldgate: the middle of this output, item \d+, is left out\]\n/;

/** A result of the carrier has its own text, or both ends of that. */
function checkFrozen(truth: Item[], kept: any[]) {
  const originals = new Map(truth.flatMap(({ json }) => resultsIn(json)).map(({ id, text }) => [id, text]));
  for (const { id, text } of kept.flatMap(resultsIn)) {
    const original = originals.get(id) ?? "";
    const [start, end] = text.replace(BLOCK, "").split(GAP);
    const isOwn = end === undefined ? start === original : original.startsWith(start) && original.endsWith(end);
    must("exact", isOwn, () => `the result of ${id} has become ${brief(text)}`);
  }
}

/** The index of the true item at which the tail starts. `back` is all that follows the checkpoint. */
function cutOf(truth: Item[], head: number, back: any[]) {
  let cut = truth.length;
  while (cut > head && same(truth[cut - 1].json, back.at(cut - 1 - truth.length))) cut--;
  // A carrier's short result is unchanged, and may stand right before the tail.
  const start = truth.findLastIndex(({ starts }, index) => starts && index <= cut);
  const isCarrier = cut < truth.length && back.some((json) => same(truth[start].json, json));
  while (isCarrier && !(truth[cut]?.starts ?? true)) cut++;
  return cut;
}

/** Undefined when `sent` is the whole history. */
export function checkItems(history: History, sent: any[]): Folding | undefined {
  const { truth } = history;
  checkRoles(history, sent);
  const systemAt = sent.findIndex((json) => json.role === "system" && isRecord(json));
  const apart = parted(truth, systemAt < 0 ? sent : sent.toSpliced(systemAt, 1));
  const items = apart.some(isCheckpoint) ? withHeadWhole(truth, apart) : sent;
  const at = items.findIndex(isCheckpoint);
  if (at < 0) {
    const differs = truth.findIndex(({ json }, index) => !same(json, items[index]));
    must("transparent", differs < 0, () => `item ${differs} of the history arrived as ${brief(items[differs])}`);
    must("transparent", items.length === truth.length, () => `${brief(items.at(-1))} was added to the history`);
    return undefined;
  }
  const firstReply = truth.findIndex(({ kind }) => kind === "reply");
  const head = firstReply < 0 ? truth.length : firstReply;
  const cut = cutOf(truth, head, items.slice(at + 1));
  const [front, kept] = [items.slice(0, at), items.slice(at, items.length - (truth.length - cut))];
  const between = truth.slice(head, cut);
  const stays = [...truth.slice(0, head), ...between.filter(({ kind }) => kind === "control")];
  const lost = stays.find(({ json }, index) => !same(json, front[index]));
  must("valid", !lost, () => `${brief(lost?.json)} of the head or the control items is not before the checkpoint`);
  must("valid", front.length === stays.length, () => `${brief(front.at(-1))} is before the checkpoint`);
  must("valid", truth[cut]?.starts ?? true, () => `the cut parts the step of ${brief(truth[cut].json)}`);

  const whole = kept.filter((json) => !isRecord(json));
  const speech = between.filter(({ kind }) => kind !== "system" && kind !== "control");
  const stray = whole.find((json) => originsOf(speech, json).length === 0);
  must("exact", !stray, () => `${brief(stray)} follows the checkpoint, and is no tail, request or carrier`);
  checkFrozen(between, whole);
  const newest = truth.findLastIndex(({ kind }) => kind === "user");
  const isThere = newest < head || newest >= cut || whole.some((json) => same(json, requestIn(truth[newest])));
  must("valid", isThere, "the newest user request is not there");

  const blocks = whole.flatMap(resultsIn).flatMap(({ text }) => BLOCK.exec(text)?.[0] ?? []);
  const records = [...kept.filter(isRecord), ...(systemAt < 0 ? [] : [sent[systemAt]])].map(textOf);
  const text = [...records, ...blocks].join("\n");
  const followsHead = sent.slice(0, Math.max(systemAt, 0)).some((json) => same(json, truth[head - 1].json));
  must("ordered", systemAt < 0 || followsHead, "the folded system messages stand before the head's");
  checkOrder(history, kept, cut);
  checkNumbers(history, text);

  const own = whole.map((json) =>
    resultsIn(json)[0] ? resultsIn(json).map(({ text }) => text.replace(BLOCK, "")) : json,
  );
  const shown = marksIn([front, own, items.slice(at + kept.length)]).filter((each) => each !== "zq0mark");
  const visible = new Set(shown);
  const twice = marksIn(text).find((each) => visible.has(each));
  must("valid", !twice && visible.size === shown.length, `${twice ?? "an item"} appears twice`);
  const folded = marksOf(between).filter((each) => each !== "zq0mark" && !visible.has(each));
  return { id: /cmp_[0-9a-f]+/.exec(text)?.[0] ?? "", text, folded };
}
