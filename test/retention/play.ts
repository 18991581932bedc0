// Plays one transcript through the gateway, and bills and scores what reaches the upstream.

import { countTokens } from "../../src/cli/inspect/count.ts";
import { billModelled } from "../../src/cli/replay/baseline.ts";
import { Bill, type Client, FIXED_TOKENS, SUMMARY_TOKENS } from "../../src/cli/replay/cost.ts";
import { type Request, total } from "../../src/cli/replay/requests.ts";
import { Retention, textOf } from "../../src/cli/replay/retention.ts";
import { clientWith, toolsCalledIn } from "../../src/clients/identify.ts";
import { DIALECTS } from "../../src/dialects/index.ts";
import { viewOf } from "../../src/items/item.ts";
import { BASELINES } from "../../src/tenants/usage/baseline.ts";
import type { Gateway } from "../support/process.ts";
import { type Seen, SUMMARY } from "../support/upstream/index.ts";
import { replay } from "../transcripts/driver.ts";

const { view } = DIALECTS.chat;

/** The driver adds reasoning to every reply. The transcripts have none, so it is not counted. */
export function exactTokens(message: any) {
  const calls = (message.tool_calls ?? []).flatMap((call: any) => [call.function.name, call.function.arguments]);
  const texts = view({ role: "assistant", content: message.content }).parts.map((part: any) => part.text ?? "");
  return [...texts, ...calls].reduce((sum, text) => sum + countTokens(text), 4);
}

export async function play(gateway: Gateway, messages: any[], policy: object, client: Client, unreported = false) {
  const fixed = FIXED_TOKENS[client];
  const bill = new Bill();
  const summary = (seen: Seen) => {
    bill.summary(total(seen.items.map(exactTokens)), SUMMARY_TOKENS);
    return SUMMARY;
  };
  const tenant = await gateway.setUp(policy, { record: false, summary });
  const replies = messages.filter(({ role }) => role === "assistant").map(view);
  const reading = { dialect: DIALECTS.chat, client: clientWith(replies.flatMap(toolsCalledIn)) };
  const retention = new Retention(messages.map((message) => viewOf(reading, message)));
  const counted = new Map<string, number>();
  const sizesOf = ({ items, hashes }: Seen) =>
    hashes.map((hash, at) => counted.get(hash) ?? (counted.set(hash, exactTokens(items[at])).get(hash) as number));
  const summaryIn = (seen: Seen) => (seen.raw.includes(SUMMARY) ? SUMMARY_TOKENS : 0);
  // The mock reports the count that is billed, as a provider does, in place of its own rough one.
  const options = {
    set reply(script: any) {
      tenant.upstream.options.reply = (seen) => ({
        ...script(seen),
        usage: { input: total(sizesOf(seen)) + (unreported ? 0 : fixed + summaryIn(seen)), cached: 0 },
      });
    },
  };

  const recorded = messages.map(exactTokens);
  const requests: Request[] = [];
  let last = { checkpoint: null as string | null, at: 0, context: "" };
  let previous: string[] = [];
  await replay({ post: tenant.post, upstream: { options } as any }, messages, "chat", ({ at, seen, checkpoint }) => {
    const sizes = sizesOf(seen);
    const swapped = checkpoint !== last.checkpoint;
    const summaryTokens = checkpoint ? SUMMARY_TOKENS : 0;
    const shared = total(sizes.filter((_, index) => seen.hashes[index] === previous[index]));
    const cached = previous.length > 0 ? fixed + shared + (swapped ? 0 : summaryTokens) : 0;
    bill.request(fixed + total(sizes) + summaryTokens, cached);
    requests.push({ end: at, added: total(recorded, requests.at(-1)?.end, at), dropped: 0 });
    previous = seen.hashes;
    if (!swapped) return;
    bill.compactions++;
    last = { checkpoint, at, context: seen.items.map((item) => textOf(view(item))).join("\n") };
    retention.score(at, last.context);
  });
  // Neither side is charged for reading again, so the baseline is given no text.
  const baseline = billModelled([], { requests, tokens: recorded, fixed, scale: 1 }, BASELINES[client]);
  return { tenant, bill, baseline, retention, last };
}

export type Played = Awaited<ReturnType<typeof play>>;
