// Who has answered a request's history: what its thread knows, and what this isolate saw that the thread may not know yet.
import { LRUCache } from "lru-cache";
import { History } from "../../threads/history/history.ts";
import type { ServedTurn } from "../../threads/served.ts";
import type { ModelRequest } from "../turn/read.ts";
import type { ThreadClient } from "../turn/thread-client.ts";

/** A lone request has no thread, and a quick client's next request can overtake the record of its last. */
const recent = new LRUCache<string, ServedTurn>({ max: 10_000 });

function keyOf({ caller, transcript }: ModelRequest, end: number): string {
  return `${caller.tenant.id} ${caller.owner} ${new History(transcript.outline).at(end).hash}`;
}

export function noteServed(request: ModelRequest, checkpoint: string | null): void {
  const { model, upstream } = request.target;
  const end = request.transcript.history.length;
  recent.set(keyOf(request, end), { end, upstream: upstream?.name ?? null, model, checkpoint, at: Date.now() });
}

/** In the order of the history. */
export function servedTurns(request: ModelRequest, thread: ThreadClient): ServedTurn[] {
  const { history, outline } = request.transcript;
  const lastOfModel = history.findLastIndex(({ facts }) => facts.role === "model");
  const lastReply = history.findLastIndex(({ facts }, index) => index < lastOfModel && facts.role !== "model") + 1;
  const seen =
    lastOfModel < 0 ? [] : [outline.start, lastReply].flatMap((end) => recent.get(keyOf(request, end)) ?? []);
  // Of two with one end, the thread's counts: another thread may have begun with the same words.
  return [...seen, ...(thread.known?.served ?? [])].sort((a, b) => a.end - b.end);
}
