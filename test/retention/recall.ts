import { textOf } from "../../src/cli/replay/retention.ts";
import { DIALECTS } from "../../src/dialects/index.ts";
import { json } from "../support/harness.ts";
import type { Gateway } from "../support/process.ts";
import type { Played } from "./play.ts";

const WORD = /[\p{L}\p{N}]{2}/u;

/** Asks for random folded lines by three or four of their words, picked at random and kept in order. */
export async function probeRecall({ tenant, last }: Pick<Played, "tenant" | "last">, messages: any[], probes: number) {
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const wordsOf = (line: string) => line.split(/\s+/).filter((word) => WORD.test(word));
  const linesOf = (text: string) => text.split("\n").map((line) => line.trim());
  const visible = new Set(linesOf(last.context));
  const all = messages.slice(0, last.at).flatMap((message) => linesOf(textOf(DIALECTS.chat.view(message))));
  const lines = [...new Set(all)].filter(
    (line) => line.length < 500 && wordsOf(line).length >= 4 && !visible.has(line),
  );
  const result = { kept: 0, of: 0, times: [] as number[] };
  while (last.checkpoint && lines.length > 0 && result.of < probes) {
    const line = lines[random(lines.length)];
    const words = wordsOf(line);
    for (const wanted = 3 + random(2); words.length > wanted; ) words.splice(random(words.length), 1);
    const began = performance.now();
    const { results } = await json(tenant.post("/v1/recall", { checkpoint: last.checkpoint, query: words.join(" ") }));
    result.times.push(performance.now() - began);
    result.of++;
    if (results.slice(0, 5).some(({ text }: any) => text.includes(line))) result.kept++;
  }
  return result;
}

/** Sends one request for each reply, as a client that swaps its history for each summary item does. */
export async function growThread(gateway: Gateway, messages: any[]) {
  const tenant = await gateway.setUp({}, { record: false });
  const last = { checkpoint: null as string | null, at: 0, context: "" };
  let history: any[] = [];
  for (const [at, message] of messages.entries()) {
    if (message.role === "assistant") {
      const body = { model: "main", messages: history };
      const response = await tenant.post("chat", body, { "x-foldgate-thread": "long" });
      const { compaction } = await json(response);
      if (compaction) {
        history = [compaction];
        Object.assign(last, { checkpoint: response.headers.get("x-foldgate-checkpoint"), at });
      }
    }
    history.push(message);
  }
  return { tenant, last };
}
