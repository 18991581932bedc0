import { hash } from "./prompt.ts";
import { demand } from "./rejection.ts";
import { DONE, deltas, frame } from "./sse.ts";
import type { Wire } from "./types.ts";

const ROLES = ["system", "developer", "user", "assistant", "tool"];
const PARTS = ["text", "image_url", "input_audio", "file", "refusal"];

export const thoughtSignature = (callId: string) => `thought_${hash(callId)}`;

function checkPairs(messages: any[]) {
  const open = new Set<string>();
  for (const message of [...messages, { role: "user" }]) {
    if (message.role === "tool") {
      demand(open.delete(message.tool_call_id), `Tool message ${message.tool_call_id} answers no preceding tool call`);
      continue;
    }
    demand(open.size === 0, `These tool_call_ids did not have response messages: ${[...open]}`);
    for (const call of message.tool_calls ?? []) open.add(call.id);
  }
}

/** Models whose names hold "deepseek" or "gemini" get that provider's rule. */
function checkReasoning(body: any, replies: any[]) {
  if (body.model.includes("deepseek") && body.tools?.length && body.thinking?.type !== "disabled") {
    demand(
      replies.every((reply) => typeof reply.reasoning_content === "string"),
      "The reasoning_content in the thinking mode must be passed back to the API.",
    );
  }
  if (!body.model.includes("gemini")) return;
  for (const call of replies.flatMap((reply) => reply.tool_calls?.slice(0, 1) ?? [])) {
    const valid = [thoughtSignature(call.id), "skip_thought_signature_validator"];
    demand(
      valid.includes(call.extra_content?.google?.thought_signature),
      "Function call is missing a thought_signature",
    );
  }
}

export const chat: Wire = {
  check({ body, items }) {
    demand(Array.isArray(body.messages), "messages must be an array");
    for (const [i, message] of items.entries()) {
      demand(ROLES.includes(message.role), `messages[${i}].role: invalid value ${message.role}`);
      demand([undefined, "message"].includes(message.type), `messages[${i}].type: invalid value ${message.type}`);
      demand(!("compaction" in message), `Unknown parameter: messages[${i}].compaction`);
      demand(message.content != null || message.role === "assistant", `messages[${i}].content is required`);
      for (const part of Array.isArray(message.content) ? message.content : []) {
        demand(PARTS.includes(part?.type), `messages[${i}].content: invalid part type ${part?.type}`);
      }
    }
    checkPairs(items);
    checkReasoning(
      body,
      items.filter(({ role }) => role === "assistant"),
    );
  },

  whole({ serial, text, reasoning, calls, truncated, usage }, { body }) {
    const toolCalls = calls.map(({ id, name, args }, i) => ({
      id,
      type: "function",
      function: { name, arguments: args },
      ...(body.model.includes("gemini") &&
        i === 0 && { extra_content: { google: { thought_signature: thoughtSignature(id) } } }),
    }));
    const message = {
      role: "assistant",
      content: text ?? null,
      reasoning_content: reasoning ?? (body.model.includes("deepseek") ? "" : undefined),
      tool_calls: calls.length ? toolCalls : undefined,
    };
    const finish = truncated ? "length" : calls.length ? "tool_calls" : "stop";
    return {
      id: `chatcmpl-${serial}`,
      object: "chat.completion",
      created: Math.floor(Date.now() / 1000),
      model: body.model,
      choices: [{ index: 0, message, logprobs: null, finish_reason: finish }],
      ...(usage && {
        usage: {
          prompt_tokens: usage.input,
          completion_tokens: usage.output,
          total_tokens: usage.input + usage.output,
          prompt_tokens_details: { cached_tokens: usage.cached },
        },
      }),
    };
  },

  frames({ choices: [{ message, finish_reason }], usage, ...rest }, { body }) {
    const base = { ...rest, object: "chat.completion.chunk" };
    const chunk = (delta: any, finish = null) =>
      frame({ ...base, choices: [{ index: 0, delta, finish_reason: finish }] });
    return [
      chunk({ role: "assistant", content: "", reasoning_content: message.reasoning_content }),
      ...deltas(message.content ?? "").map((content) => chunk({ content })),
      ...(message.tool_calls ?? []).flatMap((call: any, index: number) => [
        chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }),
        ...deltas(call.function.arguments).map((part) =>
          chunk({ tool_calls: [{ index, function: { arguments: part } }] }),
        ),
      ]),
      chunk({}, finish_reason),
      ...(usage && body.stream_options?.include_usage ? [frame({ ...base, choices: [], usage })] : []),
      DONE,
    ];
  },

  errorFrame: (message) =>
    frame({ error: { code: 502, message }, choices: [{ index: 0, delta: {}, finish_reason: "error" }] }),
};
