// Archived items as text, a page at a time.
import { type Checkpoint, isEmpty } from "../../compaction/checkpoint/checkpoint.ts";
import { renderCheckpoint } from "../../compaction/checkpoint/messages.ts";
import { Numbering, returnedOf } from "../../compaction/checkpoint/numbering.ts";
import { passagesOf } from "../../compaction/passages.ts";
import type { Entry, View } from "../../compaction/view.ts";
import type { Database } from "../db/database.ts";
import { foldedRanges } from "../history/ancestors.ts";
import type { Branch } from "../history/branch.ts";
import type { ShownItem } from "./shapes.ts";

const PAGE_CHARACTERS = 1_000_000;

export interface ItemPage {
  items: ShownItem[];
  /** The number of the first item of the next page. */
  next: number | null;
}

export interface FoldedPage extends ItemPage {
  /** The first of the checkpoint and its ancestors whose items this thread does not hold. */
  previous: string | undefined;
}

/** The items before the first reply, and the checkpoint that the client sent back after them, if it did. */
interface Opening {
  head: number;
  returned?: Checkpoint;
}

export function openingOf(branch: Branch): Opening {
  let head = 0;
  for (const { role } of branch.views()) {
    if (role === "model" || role === "checkpoint") break;
    head++;
  }
  return { head, returned: branch.returned(head) };
}

export function roleOf({ role, parts }: View): string {
  if (parts.length > 0 && parts.every((part) => part.type === "result")) return "tool";
  return role === "model" ? "assistant" : role;
}

/** What is not the item's own speech is labelled, such as `[tool call]`. */
export function textOf(view: View): string {
  const role = roleOf(view);
  const passages = passagesOf(view).map(({ source, text }) => (source === role ? text : `[${source}] ${text}`));
  return passages.join("\n\n");
}

function shown({ number, view }: Entry): ShownItem {
  return { number, role: roleOf(view), text: textOf(view) };
}

function pageOf(entries: Iterable<Entry>, limit: number): ItemPage {
  const items: ShownItem[] = [];
  let characters = 0;
  for (const entry of entries) {
    if (items.length >= limit || characters > PAGE_CHARACTERS) return { items, next: entry.number };
    const item = shown(entry);
    items.push(item);
    characters += item.text.length;
  }
  return { items, next: null };
}

/** What a checkpoint and its ancestors folded, from an item number on. */
export function foldedItems(db: Database, id: string, from: number, limit: number): FoldedPage {
  const { found, missing } = foldedRanges(db, id);
  const entries = found.values().flatMap((one) => one.entries(from));
  return { ...pageOf(entries, limit), previous: missing };
}

export interface ShownOpening {
  head: ShownItem[];
  returned?: { id: string; item: ShownItem };
}

export function openingItems(branch: Branch): ShownOpening {
  const { head, returned } = openingOf(branch);
  const items = [...branch.views(0, head)].map((view, index) => shown({ number: index + 1, view }));
  if (!returned || isEmpty(returned)) return { head: items };
  const item = { number: head + 1, role: "user", text: renderCheckpoint(returned) };
  return { head: items, returned: { id: returned.id, item } };
}

/** What follows the opening, from an item number on. */
export function laterItems(branch: Branch, from: number): ItemPage {
  const { head, returned } = openingOf(branch);
  const start = returned ? head + 1 : head;
  const { offset, firstNew } = new Numbering(start, returned && returnedOf(returned));
  const first = Math.max(from - offset, firstNew);
  const entries = branch.views(first).map((view, index) => ({ number: first + index + offset, view }));
  return pageOf(entries, Infinity);
}
