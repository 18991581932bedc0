// Threads that belong to no dialect, and their request bodies in each.
import { thoughtSignature } from "./upstream/chat.ts";
import { answerOf, type Call, type Dialect } from "./upstream/index.ts";
import { contentBlocks } from "./upstream/messages.ts";
import { blocksOf } from "./upstream/prompt.ts";
import { outputItems } from "./upstream/responses.ts";

export const DIALECTS: Dialect[] = ["chat", "responses", "messages"];
export const PATHS = { chat: "/v1/chat/completions", responses: "/v1/responses", messages: "/v1/messages" };

export type Entry =
  | { role: "system" | "user"; text: string }
  | { role: "assistant"; text?: string; reasoning?: string; calls?: Call[] }
  | { role: "tool"; results: { id: string; text: string }[] };

export const system = (text: string): Entry => ({ role: "system", text });
export const user = (text: string): Entry => ({ role: "user", text });
export const reply = (text: string, reasoning?: string): Entry => ({ role: "assistant", text, reasoning });

/** A reply that calls the shell once for each result, in parallel, and those results. `id` is unique in the thread. */
export function toolStep(id: string | number, results: string[], reasoning?: string): Entry[] {
  const calls = results.map((_, i) => ({
    id: `call_${id}_${i}`,
    name: "shell",
    args: { cmd: `cat src/part_${id}_${i}.ts` },
  }));
  return [
    { role: "assistant", reasoning, calls },
    { role: "tool", results: calls.map((call, i) => ({ id: call.id, text: results[i] })) },
  ];
}

const WORDS =
  "the build reads each module from disk and then checks that every import points down before writing".split(" ");

/** Prose of about `tokens` tokens, by the mock's count and by a tokenizer's, in lines that begin with `label`. */
export function filler(tokens: number, label: string | number = "line") {
  let text = "";
  for (let line = 0; text.length < tokens * 4; line++) {
    text += `${label} ${line}: ${Array.from({ length: 12 }, (_, i) => WORDS[(line * 5 + i) % WORDS.length]).join(" ")}\n`;
  }
  return text.slice(0, tokens * 4);
}

/** A system prompt, a request, and `steps` tool steps of about `tokens` each. */
export function longThread(steps: number, tokens = 500, reasoning?: string): Entry[] {
  const work = Array.from({ length: steps }, (_, i) => toolStep(i, [filler(tokens, `step ${i}`)], reasoning));
  return [system("You are a coding agent."), user("Fix the build."), ...work.flat()];
}

function chatReply(entry: Entry & { role: "assistant" }, body: any, serial: string) {
  const calls = answerOf(entry, serial).calls.map(({ id, name, args }) => ({
    id,
    type: "function",
    function: { name, arguments: args },
    ...(body.model.includes("gemini") && { extra_content: { google: { thought_signature: thoughtSignature(id) } } }),
  }));
  return {
    role: "assistant",
    content: entry.text ?? null,
    ...(entry.reasoning !== undefined && { reasoning_content: entry.reasoning }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

function itemsFor(dialect: Dialect, entry: Entry, body: any): any[] {
  if (entry.role === "tool") {
    const { results } = entry;
    if (dialect === "chat") return results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));
    if (dialect === "responses") {
      return results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text }));
    }
    const content = results.map(({ id, text }) => ({ type: "tool_result", tool_use_id: id, content: text }));
    return [{ role: "user", content }];
  }
  if (entry.role === "assistant") {
    const serial = `t${(body.messages ?? body.input).length}`;
    if (dialect === "chat") return [chatReply(entry, body, serial)];
    const answer = answerOf(entry, serial);
    return dialect === "responses"
      ? outputItems(answer)
      : [{ role: "assistant", content: contentBlocks(answer, body) }];
  }
  if (dialect !== "responses") return [{ role: entry.role, content: entry.text }];
  return [{ type: "message", role: entry.role, content: [{ type: "input_text", text: entry.text }] }];
}

/** Adds entries to a request body, in place. Thinking is signed as if the provider had seen this very body. */
export function append(dialect: Dialect, body: any, ...entries: Entry[]) {
  const items = body.messages ?? body.input;
  for (const entry of entries) {
    if (dialect === "messages" && entry.role === "system" && items.length === 0) {
      body.system = [...blocksOf(body.system), ...blocksOf(entry.text)];
    } else items.push(...itemsFor(dialect, entry, body));
  }
  return body;
}

/** A request for model "main" with one tool. `fields` are laid over it. */
export function requestBody(dialect: Dialect, thread: Entry[], fields: object = {}) {
  const parameters = { type: "object", properties: { cmd: { type: "string" } } };
  const tool = { name: "shell", description: "Runs a command" };
  const blank = {
    chat: { tools: [{ type: "function", function: { ...tool, parameters } }], messages: [] },
    responses: { store: false, tools: [{ type: "function", ...tool, parameters }], input: [] },
    messages: { max_tokens: 1024, tools: [{ ...tool, input_schema: parameters }], messages: [] },
  };
  return append(dialect, { model: "main", ...blank[dialect], ...fields }, ...thread);
}

/** Reads Chat Completions messages as a thread. */
export function fromChat(messages: any[]): Entry[] {
  const thread: Entry[] = [];
  for (const { role, content, tool_calls, tool_call_id, reasoning_content } of messages) {
    const text = blocksOf(content)
      .map((part) => part.text ?? "")
      .join("\n");
    const last = thread.at(-1);
    if (role === "assistant") {
      const calls = tool_calls?.map((call: any) => ({
        id: call.id,
        name: call.function.name,
        args: call.function.arguments,
      }));
      thread.push({ role, text: text || undefined, reasoning: reasoning_content, calls });
    } else if (role !== "tool") thread.push({ role: role === "user" ? "user" : "system", text });
    else if (last?.role === "tool") last.results.push({ id: tool_call_id, text });
    else thread.push({ role, results: [{ id: tool_call_id, text }] });
  }
  return thread;
}

/** The items that a client adds to its history for a reply that was not streamed. */
export function replyItems(dialect: Dialect, answer: any): any[] {
  if (dialect === "responses") return answer.output;
  return [dialect === "chat" ? answer.choices[0].message : { role: "assistant", content: answer.content }];
}
