// Takes a recorded thread through the gateway's own state machine and compaction, with no storage and no upstream.
import { createHash } from "node:crypto";
import type { Services } from "../../compaction/checkpoint/compact.ts";
import { renderCheckpoint } from "../../compaction/checkpoint/messages.ts";
import { weigh } from "../../compaction/decide/cut.ts";
import type { Limits } from "../../compaction/decide/limits.ts";
import { run } from "../../compaction/decide/machine.ts";
import { type MadeCheckpoint, MemoryHost } from "../../compaction/decide/memory-host.ts";
import { type Outline, outlineOf, sum } from "../../compaction/decide/outline.ts";
import { firstSight, type State } from "../../compaction/decide/state.ts";
import type { Entry, View } from "../../compaction/view.ts";
import { checkpointTokens } from "../../items/item.ts";
import type { Policy } from "../../policy/schema.ts";
import { Context } from "./context.ts";
import type { Bill } from "./cost.ts";
import { total } from "./requests.ts";
import { Retention, textOf } from "./retention.ts";
import type { Thread } from "./thread.ts";

export interface Setup {
  policy: Policy;
  limits: Limits;
  /** False where the policy leaves this model alone. */
  folds: boolean;
  /** The size to count for a summary that no model wrote. */
  assumedTokens: number;
  summarize: Services["summarize"];
  onSwap(folded: Entry[], context: string): Promise<void>;
  onProgress(share: number): void;
}

/** As in a thread, decisions go by the upstream's own count once there is one. */
class ReportedHost extends MemoryHost {
  size = 0;

  override state(): State<MadeCheckpoint> {
    return { ...super.state(), size: this.size };
  }
}

export async function simulate(thread: Thread, setup: Setup): Promise<{ bill: Bill; retention: Retention }> {
  const { limits } = setup;
  const { lead, views, history, estimatedFixed: fixed, sized } = thread;
  const context = new Context(views, sized);
  const retention = new Retention(views);

  let ids = 0;
  const host = new ReportedHost(firstSight({ outline: outlineOf([], fixed), limits, holder: "gateway" }), {
    source: { read: (from, to) => views.slice(from, to), reader: thread.reader },
    policy: setup.policy,
    services: {
      before: async () => ({ veto: false }),
      summarize: setup.summarize,
      async account({ calls }) {
        for (const { input, output } of calls) context.bill.summary(input, output);
      },
    },
    // An id counts towards the size, so every run has the same ones.
    newId: () => `cmp_${createHash("md5").update(String(ids++)).digest("hex")}`,
    tokensOf: (checkpoint) => checkpointTokens(checkpoint) + setup.assumedTokens,
  });

  async function swap(outline: Outline, made: MadeCheckpoint): Promise<void> {
    const { checkpoint, at, controls, requests } = made;
    const end = outline.tokens.length;
    const carried = [...controls, ...requests].map((index) => views[index] as View);
    const said = carried.map((view) => ({ ...view, parts: view.parts.filter((part) => part.type !== "result") }));
    const { items = [], outputs = [] } = checkpoint.carrier ?? {};
    const calls = items.map((number) => views[number - 1] as View).filter(({ role }) => role === "model");
    const before = [...lead, ...views.slice(0, outline.head)].map(textOf);
    const text = [
      ...before,
      renderCheckpoint(checkpoint),
      ...outputs,
      ...[...said, ...calls, ...views.slice(at, end)].map(textOf),
    ].join("\n");
    retention.score(end, text);
    const unchanged = sized.fixed + total(sized.tokens, 0, outline.head);
    const inPlace = weigh(outline, { ...made, at: end }).tokens - fixed - sum(outline.tokens, 0, outline.head);
    context.compact(end, text, unchanged + inPlace * sized.scale + total(sized.tokens, at, end), unchanged);
    const folded = views.map((view, index) => ({ number: index + 1, view })).slice(outline.start, at);
    await setup.onSwap(folded, text);
  }

  let reported: { size: number; estimate: number } | undefined;
  for (const request of sized.requests) {
    const outline = outlineOf(history.slice(0, request.end), fixed);
    host.advance(outline);
    context.grow(request);
    // What is new has only been estimated when the request arrives.
    const estimate = weigh(outline, host.state().active).tokens;
    host.size = reported ? reported.size + estimate - reported.estimate : estimate;
    const decision = setup.folds ? await run(host, { type: "request" }) : undefined;
    if (decision?.type === "swap") await swap(outline, decision.checkpoint);
    context.send(request);
    reported = { size: Math.round(context.size), estimate: weigh(outline, host.state().active).tokens };
    host.size = reported.size;
    const afterReply = setup.folds ? await run(host, { type: "reply" }) : undefined;
    if (afterReply?.type === "prepare") await host.wait(afterReply.job);
    setup.onProgress(request.end / views.length);
  }
  return { bill: context.bill, retention };
}
