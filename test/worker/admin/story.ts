import { append, filler, longThread, replyItems, requestBody, toolStep, user } from "../../support/threads.ts";
import type { Dialect } from "../../support/upstream/index.ts";
import { json, setUp, until } from "../../support/worker.ts";

export const RULE = "ОБЕРЕЖНО: never push on a friday";
export const reason = "incident 7";

/** A thread named "work" that read a rule in its second tool result. It is far below its trigger. */
export async function startThread(dialect: Dialect = "chat", policy: object = {}) {
  const t = await setUp({ trigger_tokens: 50_000, tail_tokens: 600, ...policy });
  const body = requestBody(dialect, longThread(1));
  let steps = 0;
  const send = async (headers: Record<string, string> = { "x-foldgate-thread": "work" }) => {
    const response = await t.post(dialect, body, headers);
    await json(response);
    return { checkpoint: response.headers.get("x-foldgate-checkpoint"), sent: t.upstream.requests.at(-1)?.raw ?? "" };
  };
  const show = () => json(t.admin("GET", "/threads/work"));
  /** Sends a request, and waits until the thread has recorded it. */
  const turn = async () => {
    const result = await send();
    const requests = t.upstream.requests.length;
    await until(async () => (await show().catch(() => undefined))?.requests >= requests);
    return result;
  };
  const work = (count: number, extra = "") => {
    for (const end = steps + count; steps < end; steps++) {
      append(dialect, body, ...toolStep(`w${steps}`, [`${filler(200, `work ${steps}`)}\n${extra}\n${filler(200)}`]));
    }
    // The helper numbers items by their place, which repeats once a history is shed.
    for (const item of body.input ?? []) if (item.type === "function_call") item.id = `fc_${item.call_id}`;
    return turn();
  };
  /** The client asks for a summary item, and goes on from that alone. */
  const shed = async () => {
    const compacted = await json(t.post("/v1/responses/compact", body, { "x-foldgate-thread": "work" }));
    body.input = replyItems("responses", compacted);
    return body.input.find((item: any) => item.type === "compaction");
  };
  const say = (text: string) => append(dialect, body, user(text));
  const post = (path: string, fields: object = {}) => t.admin("POST", `/threads/work${path}`, fields);
  await work(1, RULE);
  return { t, body, send, show, turn, work, shed, say, post };
}
