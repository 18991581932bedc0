// Threads that are folded with no summarizer, and what the model then reads.
import { expect } from "vitest";
import { type Entry, filler } from "../../support/threads.ts";
import type { Dialect } from "../../support/upstream/index.ts";
import { blocksOf } from "../../support/upstream/prompt.ts";
import { setUp, type TestTenant } from "../../support/worker.ts";
import { agent, last } from "../gateway/helpers.ts";
import { step } from "./steps.ts";

const HERMES_TOOLS = { terminal: "command", read_file: "path", clarify: "question", todo: "todos" };

/** Each client's usual dialect, and the headers by which it is known. Hermes is known by its tools. */
const SENDERS = {
  claude: ["messages", { "user-agent": "claude-cli/2.0.0" }],
  codex: ["responses", { originator: "codex_cli_rs" }],
  hermes: ["chat", {}],
  opencode: ["chat", { "x-opencode-session-id": "ses_1" }],
  pi: ["chat", { "user-agent": "pi/1.0.0" }],
  cline: ["chat", { "user-agent": "Cline/3.0.0" }],
  unknown: ["chat", {}],
} satisfies Record<string, [Dialect, object]>;

export type Sender = keyof typeof SENDERS;
export const ALL_SENDERS = Object.keys(SENDERS) as Sender[];

export function agentOf(t: TestTenant, sender: Sender, dialect: Dialect = SENDERS[sender][0], fields: object = {}) {
  const tools = Object.entries(HERMES_TOOLS).map(([name, param]) => {
    const parameters = { type: "object", properties: { [param]: {} } };
    if (dialect === "messages") return { name, input_schema: parameters };
    return { type: "function", ...(dialect === "chat" ? { function: { name, parameters } } : { name, parameters }) };
  });
  const headers = { ...SENDERS[sender][1], "x-foldgate-thread": "work" };
  return Object.assign(agent(t, dialect, { ...(sender === "hermes" && { tools }), ...fields }, headers), { headers });
}

const textOf = (content: any): string[] => blocksOf(content).flatMap((block) => block.text ?? []);

/** The newest request that went upstream, in parts. */
export function sentBy(t: TestTenant) {
  const { items, body } = last(t);
  const [messages, results, all]: string[][] = [[], [], []];
  for (const item of items) {
    const inner = blocksOf(item.content).flatMap((block) => (block.tool_use_id ? textOf(block.content) : []));
    const own = textOf(item.content ?? item.output);
    const isResult = item.role === "tool" || "output" in item;
    results.push(...inner, ...(isResult ? own : []));
    messages.push(...(isResult ? [] : own));
    all.push(...inner, ...own);
  }
  const spoken = messages.join("\n");
  const record = spoken.match(/<foldgate_(checkpoint|record)[ >].*?<\/foldgate_\1>/gs)?.join("\n") ?? "";
  const block = /<foldgate_output checkpoint=.*?<\/foldgate_output>/s.exec(results.join("\n"))?.[0] ?? "";
  return {
    items,
    body,
    /** The text of every message and result, in order. */
    text: all.join("\n"),
    /** The text of user, system, developer and assistant messages. */
    spoken,
    results,
    record,
    block,
    checkpoint: `${record}\n${block}`,
    /** What the record gives as the user's own words. */
    typed: Array.from(record.matchAll(/<user item=\d+>(.*?)<\/user>/gs), ([, words]) => words),
    /** The working set, without item numbers. */
    files: (block.match(/<tool file=.*?<\/tool>/gs) ?? []).join("\n").replace(/^\[item \d+/gm, "[item"),
    /** The entries of a list, by the start of its heading. */
    list: (heading: string) =>
      Array.from(
        new RegExp(`^### ${heading}.*((?:\n- .*)*)`, "m").exec(`${record}\n${block}`)?.[1].matchAll(/\n- (.*)/g) ?? [],
        ([, entry]) => entry,
      ),
  };
}

export type Sent = ReturnType<typeof sentBy>;
export type Entries = (Entry | Entry[])[];

/** A ledger of 8,000 tokens, in a thread that one step of `bulk` takes past its ceiling. */
export const POLICY = {
  trigger_tokens: 17_000,
  ledger_tokens: 8_000,
  tail_tokens: 1_000,
  summarizers: [],
  notify_codex: false,
};
const BULK = filler(42_000, "bulk");
/** A step that says nothing of any file. As the newest folded step, it is the carrier. */
export const bulk = () => step("lookup", { topic: "bulk" }, BULK);
export const latest = () => step("lookup", { topic: "latest" }, "Nothing new.");

interface Options {
  dialect?: Dialect;
  fields?: object;
  policy?: object;
}

/** Each call of the result adds entries, has them folded before `tail`, and returns what went upstream. */
export async function thread(sender: Sender = "claude", { dialect, fields, policy }: Options = {}) {
  const t = await setUp({ ...POLICY, ...policy });
  const work = agentOf(t, sender, dialect, fields);
  const checkpoints = new Set<string | null>([null]);
  /** Sends the history as it is. */
  async function send() {
    const { checkpoint } = await work.send();
    expect(t.upstream.rejections).toEqual([]);
    const isNew = !checkpoints.has(checkpoint);
    checkpoints.add(checkpoint);
    return { ...sentBy(t), isNew };
  }
  async function fold(entries: Entries = [], tail: Entries = []) {
    work.add(...entries.flat(), ...bulk(), ...tail.flat(), ...latest());
    const sent = await send();
    expect(sent.isNew, "a new checkpoint").toBe(true);
    return sent;
  }
  return Object.assign(fold, { t, work, send });
}

/** What goes upstream after one fold of these entries. */
export const folded = async (sender: Sender, ...entries: Entries) => (await thread(sender))(entries);

export function expectInOrder(text: string, ...parts: string[]) {
  let from = 0;
  const missing = parts.filter((part) => {
    const at = text.indexOf(part, from);
    from = at < 0 ? from : at + part.length;
    return at < 0;
  });
  expect(missing, "missing, or out of order").toEqual([]);
}
