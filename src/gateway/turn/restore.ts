// Gives a result that only points at a folded one the output that it points at. This depends on nothing but the history
// and the fold, so every request until the next swap gets the same.
import { isRefusal } from "../../base/errors.ts";
import { parseExact } from "../../base/json.ts";
import { ledgerOf } from "../../compaction/checkpoint/checkpoint.ts";
import { mayBeSame, resolve } from "../../compaction/ledger/paths.ts";
import { isClearedNote } from "../../compaction/placeholder.ts";
import { outputOf, withMoreOutput } from "../../dialects/results.ts";
import { checkpointIn, type Item, parseItem } from "../../items/item.ts";
import { type Pointer, pointersIn } from "../../items/pointers.ts";
import { itemFromJson } from "../../items/read-items.ts";
import { recallResult } from "../../threads/recall/recall.ts";
import type { ModelRequest } from "./read.ts";

const REMEDY = "To see it, ask in another way, such as for another range or with another tool.";
const NOTES = {
  restored: "whose result was folded out of the context. That result follows.",
  edited: `whose result was folded out of the context. The file was edited since, so that result is out of date. ${REMEDY}`,
  large: `whose result was folded out of the context, and there is no room to bring it back. ${REMEDY}`,
  gone: `whose result is no longer in the context, and cannot be brought back. ${REMEDY}`,
};

/** `key` is the same for all pointers at one result. */
type Found = { key: string; note: keyof typeof NOTES; output?: unknown };

/** `items` are all that were given, and `restored` those of them that got a result back. */
export type Restored = { items: Item[]; restored: Item[] };

function noteFor(note: keyof typeof NOTES): string {
  return `\n\n[Foldgate: this call repeats an earlier one, ${NOTES[note]}]\n`;
}

/** Undefined when the model still sees what the pointer points at, or when it points at nothing. */
async function find(
  { caller, transcript }: ModelRequest,
  visible: Set<Item>,
  { key, source, edited }: Pointer,
): Promise<Found | undefined> {
  const { history, outline } = transcript;
  const isEdited = (path: string): boolean => edited.some((each) => mayBeSame(resolve("", each), resolve("", path)));
  if (source) {
    const item = history[source.index] as Item;
    if (visible.has(item)) return undefined;
    const [place, output] = [`${source.index} ${source.call}`, outputOf(parseItem(item), source.call)];
    if (typeof output === "string" && isClearedNote(output)) return { key: place, note: "gone" };
    return isEdited(source.path) ? { key: place, note: "edited" } : { key: place, note: "restored", output };
  }
  const returned = history[outline.head];
  const checkpoint = returned?.facts.checkpoint && checkpointIn(parseItem(returned));
  if (!checkpoint) return undefined;
  const shown = ledgerOf(checkpoint).shown.find((each) => each.key === key);
  const output = shown && !isEdited(shown.path) ? await recallResult(caller, shown) : undefined;
  return output ? { key, note: "restored", output: parseExact(output) } : { key, note: "gone" };
}

/** While storage fails, the request goes on with the pointer as it is. */
function unlessRefused(error: unknown): undefined {
  if (!isRefusal(error)) throw error;
}

/** `folded`, with the first pointer at each folded result followed by that result, or by why it cannot be. */
export async function restoreResults(request: ModelRequest, folded: Item[]): Promise<Restored> {
  const { transcript } = request;
  const start = folded.findIndex(({ facts }) => facts.checkpoint);
  const pointers = start < 0 ? [] : pointersIn(transcript, folded.slice(start));
  if (pointers.length === 0) return { items: folded, restored: [] };

  const visible = new Set(folded);
  const given = new Set<string>();
  const amended = new Map<Item, Item>();
  // The size of a request is estimated without these, so together they must fit in what the trigger leaves.
  const { trigger, ceiling } = request.compaction.limits;
  let room = Math.max(ceiling - trigger, trigger / 2);
  for (const pointer of pointers) {
    const found = await find(request, visible, pointer).catch(unlessRefused);
    if (!found || given.has(found.key + found.note)) continue;
    given.add(found.key + found.note);
    const before = amended.get(pointer.item) ?? pointer.item;
    const added = room > 0 || !found.output ? [noteFor(found.note), found.output ?? ""] : [noteFor("large")];
    const after = itemFromJson(transcript.scope, withMoreOutput(parseItem(before), pointer.call, ...added));
    room -= after.facts.tokens - before.facts.tokens;
    amended.set(pointer.item, after);
  }
  return { items: folded.map((item) => amended.get(item) ?? item), restored: [...amended.values()] };
}
