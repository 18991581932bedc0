// Plays a recorded thread through the gateway as its client would: one request for each model reply.
import { json, type TestTenant } from "../support/harness.ts";
import { append, type Entry, fromChat, replyItems, requestBody } from "../support/threads.ts";
import type { Dialect, Seen } from "../support/upstream/index.ts";

export interface Turn {
  /** The index in `messages` of the reply. The request holds everything before it. */
  at: number;
  /** What the upstream got. */
  seen: Seen;
  /** The checkpoint that the gateway used. */
  checkpoint: string | null;
  /** The text of the last user message in the request. */
  newestRequest: string;
}

/** Writes a body whose items only grow, encoding each item once. */
function encoder(body: any) {
  const { messages, input, ...fields } = body;
  const items: any[] = messages ?? input;
  const parts: Buffer[] = [];
  const opening = Buffer.from(`${JSON.stringify(fields).slice(0, -1)},"${messages ? "messages" : "input"}":[`);
  return () => {
    for (const item of items.slice(parts.length))
      parts.push(Buffer.from((parts.length ? "," : "") + JSON.stringify(item)));
    return Buffer.concat([opening, ...parts, Buffer.from("]}")]);
  };
}

/** Anthropic takes a later system message only after the user's, so a client of that API sends it there. */
function withSystemLast(thread: Entry[]) {
  const moved = [...thread];
  for (let i = moved.findIndex(({ role }) => role !== "system") + 1; i < moved.length; i++)
    for (let at = i; moved[at].role === "user" && moved[at - 1].role === "system"; at--)
      [moved[at - 1], moved[at]] = [moved[at], moved[at - 1]];
  return moved;
}

/**
 * `messages` are Chat Completions messages. The mock gives each recorded reply, with a line of reasoning so that the
 * providers' rules on reasoning apply, and the history takes in whatever the gateway returns. Throws at the first
 * request that fails.
 */
export async function replay(
  tenant: Pick<TestTenant, "post" | "upstream">,
  messages: any[],
  dialect: Dialect,
  onTurn: (turn: Turn) => unknown,
) {
  const thread = dialect === "messages" ? withSystemLast(fromChat(messages)) : fromChat(messages);
  const first = thread.findIndex(({ role }) => role === "assistant");
  // The mock binds all thinking in Messages, as this model does.
  const model = dialect === "messages" ? "claude-opus-5-5" : "main";
  // With no tools declared, the gateway tells the client from the tools that the thread calls.
  const body = requestBody(dialect, thread.slice(0, first), { model, tools: undefined });
  const encode = encoder(body);
  let at = 0;
  let newestRequest = "";
  for (const [i, entry] of thread.entries()) {
    if (entry.role === "user") newestRequest = entry.text;
    if (entry.role === "assistant") {
      let seen: Seen | undefined;
      tenant.upstream.options.reply = (request) => {
        seen = request;
        return { ...entry, reasoning: "Deciding what to do next." };
      };
      const response = await tenant.post(dialect, encode());
      const answer = await json(response).catch((error) =>
        Promise.reject(new Error(`Message ${at}: ${error.message}`)),
      );
      if (!seen) throw new Error(`Message ${at}: the request did not reach the upstream`);
      (body.messages ?? body.input).push(...replyItems(dialect, answer));
      await onTurn({ at, seen, checkpoint: response.headers.get("x-foldgate-checkpoint"), newestRequest });
    } else if (i > first) append(dialect, body, entry);
    at += entry.role === "tool" ? entry.results.length : 1;
  }
}
