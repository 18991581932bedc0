// Sends a history through the gateway as its client would, and gives each request in which a new fold reached the upstream.
import { createShell } from "../support/command.ts";
import { ADMIN_TOKEN, createTenant, json, type Send, startUpstream, type TestTenant } from "../support/process.ts";
import type { Seen } from "../support/upstream/index.ts";
import { countTokens } from "../support/upstream/prompt.ts";
import { claudeCode } from "./clients/claude-code.ts";
import { codex } from "./clients/codex.ts";
import type { History } from "./history.ts";
import { Random } from "./random.ts";
import { bodyOf, type Cleared, entryOf } from "./wire.ts";

export interface Fold {
  history: History;
  /** How many of the history's items had happened. */
  length: number;
  /** The entries that the upstream got. */
  entries: any[];
  cleared: Cleared;
  /** The lengths at which the client put a summary item in place of its history. */
  restarts: number[];
}

/** Starts `foldgate serve` from the given build. */
export async function serveBuild(command: string) {
  const shell = createShell({ FOLDGATE_ADMIN_TOKEN: ADMIN_TOKEN }, [process.execPath, command]);
  const { url } = await shell.start();
  const send: Send = (path, init) => fetch(url + path, init);
  return { send, [Symbol.asyncDispose]: shell[Symbol.asyncDispose] };
}

const ASK = "CRITICAL: Respond with TEXT ONLY. Write a <summary>.";

/** Asks for a summary item as the client does, and gives the entries with which the client goes on. */
async function compact(
  tenant: TestTenant,
  history: History,
  entries: any[],
  length: number,
  headers: Record<string, string>,
) {
  const { client, items } = history;
  const post = (to: `/${string}`, more: any[]) => json(tenant.post(to, bodyOf(history, more), headers));
  if (client === claudeCode) {
    const at = entries.findLastIndex(({ role }) => role === "user");
    const asking = entries.with(at, { role: "user", content: [...entries[at].content, { type: "text", text: ASK }] });
    const { content } = await post("/v1/messages", asking);
    const summary = /<summary>(.*)<\/summary>/s.exec(content[0].text)?.[1].trim();
    const text = `This session is being continued from a previous conversation.\n\nSummary:\n${summary}`;
    return [{ role: "user", content: [{ type: "text", text }] }];
  }
  if (client !== codex) return (await post("/v1/responses/compact", entries)).output.slice(-1);
  // Codex keeps what the user typed, and puts its context before the last of those messages.
  const { output } = await post("/v1/responses", [...entries, { type: "compaction_trigger" }]);
  const typed = items.slice(0, length).filter(({ role, words }) => role === "user" && words);
  const kept = typed.toSpliced(-1, 0, items[0]).map((item) => entryOf(item, history, new Map()));
  return [...kept, ...output];
}

/**
 * A request is sent only well below the trigger or well past the ceiling, where the gateway folds while the request
 * waits. No fold is then made in the background, so a seed gives the same folds on each run.
 */
export async function foldsOf(history: History, send: Send): Promise<Fold[]> {
  const { items, calls, client, dialect, trigger, seed } = history;
  const random = new Random(`send ${seed}`);
  const upstream = await startUpstream({ record: false });
  const tenant = await createTenant(send, upstream, upstream.url, {
    summarizers: [],
    trigger_tokens: trigger,
    prepare_ratio: 1,
    ...random.pick([{}, { ledger_tokens: trigger / 2 }, { ledger_tokens: trigger / 2 }]),
    ...random.pick([{}, { tail_tokens: 600 }, { strategy: "handoff" }]),
  });
  const headers = client.headers(`thread-${seed}`);
  const canCompact = client === claudeCode || client === codex || (client.isUnknown && dialect === "responses");
  const compacts = canCompact && random.chance(0.6);
  const clears = random.chance(0.5);
  const cleared: Cleared = new Map();
  const folds: Fold[] = [];
  const restarts: number[] = [];
  let front: any[] = [];
  let sent = { length: 0, tokens: 0, checkpoint: "" };
  const between = (from: number, to: number) => items.slice(from, to).map((item) => entryOf(item, history, cleared));
  const entriesAt = (length: number) => [...front, ...between(restarts.at(-1) ?? 0, length)];

  try {
    for (let length = 1; length <= items.length; length++) {
      const isLast = length === items.length;
      if (!isLast && (items[length].role !== "assistant" || items[length - 1].role === "assistant")) continue;
      const tokens = sent.tokens + countTokens(between(sent.length, length));
      const newest = countTokens(
        between(
          items.findLastIndex(({ role }, i) => i < length && role === "assistant"),
          length,
        ),
      );
      const isDue = tokens > 2.3 * trigger && newest < trigger / 3 && (isLast || random.chance(0.5));
      if (!isDue && !(tokens < trigger / 2 && random.chance(0.1))) continue;
      if (isDue && clears && random.chance(0.5)) {
        for (const call of calls.filter(({ at }) => at >= (restarts.at(-1) ?? 0) && at < length - 6)) {
          const placeholder = call.result.length < 4_000 && random.chance(0.5) && client.placeholder?.(call);
          if (placeholder) cleared.set(call, placeholder);
        }
      }
      if (isDue && compacts && random.chance(0.7)) {
        front = await compact(tenant, history, entriesAt(length), length, headers);
        restarts.push(length);
      }
      let seen = {} as Seen;
      upstream.options.reply = (request) => {
        seen = request;
        const { words, calls = [] } = items[length] ?? { words: "Done." };
        return {
          text: words,
          calls: calls.map(({ id, name, args }) => ({ id, name, args, custom: typeof args === "string" })),
        };
      };
      await json(tenant.post(dialect, bodyOf(history, entriesAt(length)), headers));
      const checkpoint = /<foldgate_checkpoint[^>]*>/.exec(seen.raw)?.[0] ?? "";
      if (checkpoint && checkpoint !== sent.checkpoint)
        folds.push({ history, length, entries: seen.items, cleared: new Map(cleared), restarts: [...restarts] });
      sent = { length, tokens: seen.tokens, checkpoint };
    }
    return folds;
  } finally {
    await tenant.admin("DELETE");
    upstream.close();
  }
}
