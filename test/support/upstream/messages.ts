import { blocksOf } from "./prompt.ts";
import { demand } from "./rejection.ts";
import { deltas, frame } from "./sse.ts";
import { checkThinking, signThinking } from "./thinking.ts";
import type { Answer, Wire } from "./types.ts";

/** Consecutive messages of one role are one turn. System entries stand outside the turns. */
function turnsOf(messages: any[]) {
  const turns: { role: string; blocks: any[] }[] = [];
  for (const { role, content } of messages.filter((message) => message.role !== "system")) {
    if (turns.at(-1)?.role !== role) turns.push({ role, blocks: [] });
    turns.at(-1)?.blocks.push(...blocksOf(content));
  }
  return turns;
}

function checkPairs(messages: any[]) {
  const open = new Set<string>();
  const used = new Set<string>();
  for (const block of [...turnsOf(messages).flatMap(({ role, blocks }) => blocks.map((b) => ({ ...b, role }))), {}]) {
    if (block.type === "tool_result") {
      demand(
        open.delete(block.tool_use_id),
        `unexpected tool_use_id found in tool_result blocks: ${block.tool_use_id}`,
      );
    } else if (block.type === "tool_use") {
      demand(!used.has(block.id), `tool_use ids must be unique: ${block.id}`);
      open.add(block.id);
      used.add(block.id);
    } else if (block.role !== "assistant") {
      demand(open.size === 0, `tool_use ids were found without tool_result blocks immediately after: ${[...open]}`);
    }
  }
}

function checkMarkers(body: any, blocks: any[]) {
  const nested = blocks.flatMap((block) => blocksOf(block.content));
  const marked = [body, ...(body.tools ?? []), ...blocksOf(body.system), ...blocks, ...nested];
  const count = marked.filter((holder) => holder.cache_control).length;
  demand(count <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${count}.`);
}

export function contentBlocks({ text, reasoning, calls }: Omit<Answer, "usage">, body: any): any[] {
  return [
    reasoning !== undefined && { type: "thinking", thinking: reasoning, signature: signThinking(body, reasoning) },
    text && { type: "text", text },
    ...calls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: JSON.parse(args) })),
  ].filter(Boolean);
}

/** What a block looks like when it starts, and the deltas that fill it. */
function filling(block: any): [object, object[]] {
  const parts = (type: string, field: string, text: string) => deltas(text).map((part) => ({ type, [field]: part }));
  if (block.type === "text") return [{ text: "" }, parts("text_delta", "text", block.text)];
  if (block.type === "tool_use") {
    return [{ input: {} }, parts("input_json_delta", "partial_json", JSON.stringify(block.input))];
  }
  const signature = { type: "signature_delta", signature: block.signature };
  return [{ thinking: "", signature: "" }, [...parts("thinking_delta", "thinking", block.thinking), signature]];
}

export const messages: Wire = {
  check(seen) {
    const { body, items, url } = seen;
    demand(Array.isArray(body.messages), "messages: Input should be a valid list");
    demand(body.max_tokens > 0 || url.includes("/count_tokens"), "max_tokens: Field required");
    for (const [i, { role, content }] of items.entries()) {
      demand(["user", "assistant", "system"].includes(role), `messages.${i}.role: Unexpected role ${role}`);
      demand(role === "system" || blocksOf(content).length, `messages.${i}: all messages must have non-empty content`);
      for (const block of blocksOf(content)) {
        demand(block?.type && !/^(in|out)put_text$/.test(block.type), `messages.${i}.content: unexpected block type`);
        demand(
          block.type !== "text" || block.text || role === "system",
          `messages.${i}: text blocks must be non-empty`,
        );
      }
    }
    demand(turnsOf(items)[0]?.role === "user", 'messages: first message must use the "user" role');
    checkPairs(items);
    checkMarkers(
      body,
      items.flatMap(({ content }) => blocksOf(content)),
    );
    checkThinking(seen);
  },

  whole(answer, { body }) {
    const { input, cached, output } = answer.usage ?? { input: 0, cached: 0, output: 0 };
    return {
      id: `msg_${answer.serial}`,
      type: "message",
      role: "assistant",
      model: body.model,
      content: contentBlocks(answer, body),
      stop_reason: answer.truncated ? "max_tokens" : answer.calls.length ? "tool_use" : "end_turn",
      stop_sequence: null,
      usage: {
        input_tokens: input - cached,
        cache_read_input_tokens: cached,
        cache_creation_input_tokens: 0,
        output_tokens: output,
      },
    };
  },

  frames(message) {
    const { content, stop_reason, usage } = message;
    const begun = { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
    const events = [
      { type: "message_start", message: begun },
      { type: "ping" },
      ...content.flatMap((block: any, index: number) => {
        const [empty, fill] = filling(block);
        return [
          { type: "content_block_start", index, content_block: { ...block, ...empty } },
          ...fill.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ];
      }),
      {
        type: "message_delta",
        delta: { stop_reason, stop_sequence: null },
        usage: { output_tokens: usage.output_tokens },
      },
      { type: "message_stop" },
    ];
    return events.map((event) => frame(event, event.type));
  },

  errorFrame: (message) => frame({ type: "error", error: { type: "overloaded_error", message } }, "error"),
};
