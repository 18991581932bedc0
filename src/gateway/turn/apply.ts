// What a plan makes of a request: the folded history, the upstream call, and the summary item.
import { asBuffer } from "../../base/json-bytes.ts";
import type { ModelCall } from "../../compaction/checkpoint/compact.ts";
import type { SummaryItem } from "../../dialects/dialect.ts";
import type { Item } from "../../items/item.ts";
import { itemFromBytes } from "../../items/read-items.ts";
import { markKept, splice, unbound } from "../../items/splice.ts";
import { writeItem } from "../../items/summary/write.ts";
import { fieldsFor, toWire } from "../../items/wire.ts";
import { callUpstream } from "../../providers/call.ts";
import { traitsOf } from "../../providers/index.ts";
import { requireUpstream } from "../../providers/upstream.ts";
import { mayDisclose } from "../../tenants/access.ts";
import type { Plan } from "../../threads/folding/plan.ts";
import { mintItemId } from "../../threads/ids.ts";
import type { Edits } from "../failover/foreign.ts";
import type { ModelRequest } from "./read.ts";
import { restoreResults } from "./restore.ts";

/** All that the model is to see, with the checkpoint still as its own kind of item. */
export function applyPlan(
  { transcript, target }: ModelRequest,
  { checkpoint, unbindBefore }: Plan,
  edits?: Edits,
): Item[] {
  const { scope, lead, history, outline } = transcript;
  const item = checkpoint && itemFromBytes(scope, asBuffer(checkpoint.item));
  const items = item ? splice(scope, history, outline, checkpoint.fold, item) : history;
  const unbinds = unbindBefore > 0 && traitsOf(target.upstream, target.model).bindsThinking;
  if (!item && outline.start === outline.head && !unbinds && !edits?.size) return lead.concat(items);
  const stale = unbinds ? items.length - (history.length - unbindBefore) : 0;
  return lead.concat(
    markKept(items, (each, index) => edits?.get(each) ?? (index < stale ? unbound(scope, each) : [each])),
  );
}

export function checkpointIdOf(folded: Item[]): string | null {
  return folded.find(({ facts }) => facts.role === "checkpoint")?.facts.checkpoint?.id ?? null;
}

/** Sends folded items, whose results have been restored, upstream, to `path` under the dialect's own. */
export async function send(request: ModelRequest, folded: Item[], path = "", timeout?: AbortSignal): Promise<Response> {
  const { transcript, target, body, http } = request;
  const { scope, history } = transcript;
  const upstream = requireUpstream(target);
  const query = http.url.includes("?") ? http.url.slice(http.url.indexOf("?")) : "";
  const field = (name: string): unknown => (name in target.changes ? target.changes[name] : body.get(name));
  const changes = { ...target.changes, ...fieldsFor(scope, folded, field) };
  const prompt = body.promptFields.map(({ bytes }) => bytes);
  const call = {
    path: scope.dialect.path + path + query,
    body: body.write(toWire(scope, folded, history, prompt), changes),
  };
  const signal = timeout ? AbortSignal.any([http.signal, timeout]) : http.signal;
  return callUpstream(upstream, { ...call, headers: http.headers, signal });
}

/** `checkpoint` is the id of the one in `folded`, and `calls` are what the request waited for. */
export async function summaryItem(
  request: ModelRequest,
  folded: Item[],
  checkpoint: string,
  calls: ModelCall[],
): Promise<SummaryItem> {
  const { caller, access, transcript } = request;
  const sealed = !(await mayDisclose(caller, { thread: access.key, threadName: access.name, checkpoint }));
  const content = await writeItem(
    caller.tenant.dataKeys,
    transcript,
    (await restoreResults(request, folded)).items,
    sealed,
  );
  const total = (count: "input" | "cached" | "output"): number => calls.reduce((all, call) => all + call[count], 0);
  const usage = { input: total("input"), cached: total("cached"), cacheWrite: 0, output: total("output") };
  return { id: mintItemId(checkpoint), content, sealed, usage };
}
