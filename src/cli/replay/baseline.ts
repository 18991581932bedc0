// What the thread costs without the gateway.
import type { View } from "../../compaction/view.ts";
import type { Baseline } from "../../tenants/usage/baseline.ts";
import { Context } from "./context.ts";
import type { Bill } from "./cost.ts";
import type { Sized } from "./requests.ts";
import { textOf } from "./retention.ts";

/** The text of the newest items before `end` that fit in `room` tokens. */
function newest(views: View[], tokens: number[], end: number, room: number): string {
  let from = end;
  for (let left = room; from > 0 && left >= (tokens[from - 1] ?? 0); from--) left -= tokens[from - 1] ?? 0;
  return views.slice(from, end).map(textOf).join("\n");
}

/** A client that compacts at its trigger, and keeps the newest items beside its summary. */
export function billModelled(views: View[], sized: Sized, { trigger, summary, kept }: Baseline): Bill {
  const context = new Context(views, sized);
  const floor = sized.fixed + kept;
  for (const request of sized.requests) {
    context.grow(request);
    if (context.size >= trigger && context.size > floor) {
      context.summarize(summary);
      context.compact(request.end, newest(views, sized.tokens, request.end, kept - summary), floor, sized.fixed);
    }
    context.send(request);
  }
  return context.bill;
}

/** The client as it compacted in the log, where what it then read again already stands. Its summaries' calls do not. */
export function billRecorded(views: View[], sized: Sized, { summary }: Baseline): Bill {
  const context = new Context(views, sized);
  for (const request of sized.requests) {
    const { reading } = request;
    context.grow(request);
    if (reading && reading.compactions > 0 && !reading.continues && request !== sized.requests[0]) {
      context.summarize(summary);
      context.compact(0, "", reading.input, reading.cached);
    }
    context.send(request);
  }
  return context.bill;
}
